"""One writer per KB at a time, across processes and machines."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from kcmc.errors import InputError, KcmcError
from kcmc.graph.connection import Database, RunQuery
from kcmc.graph.facts import name_problem

SCHEMA = {
    "kcmc_kb_name": "create_kb_constraint",
    "kcmc_entity_name": "create_entity_index",
    "kcmc_lock_kb": "create_lock_constraint",
}
SCHEMA_RETRIES = 8


@dataclass(frozen=True)
class LockedKb:
    run: RunQuery
    """Runs a query in the transaction that holds the lock, so it commits only if that held."""
    load: int | None = None
    """None if readers know no such KB."""
    format_version: int | None = None


@contextmanager
def lock_kb(db: Database, kb: str) -> Iterator[LockedKb]:
    """The lock is an open transaction, which Neo4j ends by itself if this process dies."""
    if problem := name_problem(kb.strip() and kb):
        raise InputError(f"the KB's name {problem}")
    ensure_schema(db)
    with db.transaction() as run:
        run("lock_kb", kb=kb)
        found = {name: rest for name, *rest in run("kbs")}
        yield LockedKb(run, *found.get(kb, []))


def ensure_schema(db: Database) -> None:
    # Despite IF NOT EXISTS, the losers of a race get an error, and may lose again while the
    # winner is at work.
    for attempt in range(SCHEMA_RETRIES):
        with suppress(KcmcError):
            return _create_schema(db)
        time.sleep(random.uniform(0, 0.2 * attempt))
    _create_schema(db)


def _create_schema(db: Database) -> None:
    states: dict[str, str] = dict(db.read("schema_status"))
    for index, creation in SCHEMA.items():
        if index not in states:
            db.write(creation)
        if states.get(index) != "ONLINE":
            db.write("await_index", index=index)
