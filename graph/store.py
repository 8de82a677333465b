"""Read the named KBs that share a database.

A KB is a `KcmcKb` node and the `KcmcEntity` nodes of its current load. Any other load is either
being written or waiting to be deleted.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from sys import intern
from typing import TypeVar

from kcmc.cypher import query
from kcmc.errors import InputError, KcmcError
from kcmc.graph.connection import Database
from kcmc.graph.triple import Triple

FORMAT_VERSION = 1

Result = TypeVar("Result")


@dataclass(frozen=True)
class KbStats:
    triples: int
    entities: int
    relations: int
    triples_by_relation: dict[str, int]


def kb_names(db: Database) -> list[str]:
    return [record["name"] for record in db.read("kbs")]


def current_load(db: Database, kb: str) -> int:
    """The `load` of the entities that make up the KB now."""
    records = {record["name"]: record for record in db.read("kbs")}
    if kb not in records:
        known = ", ".join(map(repr, records))
        hint = f"the known ones are {known}" if known else "load one with `kcmc ingest`"
        raise InputError(f"there is no KB named {kb!r}; {hint}")
    check_format(kb, records[kb]["format_version"])
    return records[kb]["load"]


def check_format(kb: str, version: int | None) -> None:
    if version != FORMAT_VERSION:
        raise KcmcError(
            f"KB {kb!r} is stored in format {version}, and this kcmc knows format "
            f"{FORMAT_VERSION}; use the kcmc that wrote it, or ingest it again with --replace"
        )


def read_consistently(db: Database, kb: str, read: Callable[[int], Result]) -> Result:
    """`read(load)`, repeated if the load was replaced meanwhile and so may have been deleted."""
    load = current_load(db, kb)
    while True:
        try:
            result = read(load)
        except KcmcError:
            if current_load(db, kb) == load:
                raise
        else:
            if current_load(db, kb) == load:
                return result
        load = current_load(db, kb)


def stream_triples(db: Database, kb: str, load: int) -> Iterator[tuple[Triple, float]]:
    """Each triple of a load with its weight, subjects in the order of ingest."""
    for *columns, weights in db.stream(query("triples"), kb=kb, load=load):
        shared = (map(intern, column) for column in columns)
        yield from zip(map(Triple, *shared), weights, strict=True)


def read_weights(db: Database, kb: str) -> dict[Triple, float]:
    return read_consistently(db, kb, lambda load: dict(stream_triples(db, kb, load)))


def read_triples(db: Database, kb: str) -> list[Triple]:
    """The KB's distinct triples, subjects in the order of ingest."""
    return list(read_weights(db, kb))


def kb_stats(db: Database, kb: str) -> KbStats:
    (record,) = read_consistently(db, kb, lambda load: db.read("kb_stats", kb=kb, load=load))
    relations = dict(record["relations"])
    return KbStats(sum(relations.values()), record["entities"], len(relations), relations)


def all_kb_stats(db: Database) -> dict[str, KbStats]:
    stats = {}
    for kb in kb_names(db):
        with suppress(InputError):  # It was dropped meanwhile.
            stats[kb] = kb_stats(db, kb)
    return stats
