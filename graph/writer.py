"""Write KBs so that readers see the old one whole or the new one whole."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeVar

from kcmc.errors import InputError, KcmcError
from kcmc.graph.connection import Database, RunQuery
from kcmc.graph.facts import Facts
from kcmc.graph.locking import lock_kb
from kcmc.graph.store import FORMAT_VERSION, check_format, current_load, stream_triples

BATCH_SIZE = 30_000  # The server's collector would have to copy a larger transaction's state.
MAX_ADDED = 250_000  # An addition is one transaction, which must fit the server's heap.
NO_LOAD = 0
_BATCHES_PER_NOTE = 5

Item = TypeVar("Item")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    added: int
    reweighted: int = 0
    is_whole_kb: bool = False
    """Whether the KB is now just what was written."""


def write_kb(db: Database, kb: str, facts: Facts, *, replace: bool = False) -> Change:
    """Create the KB, add to it or replace it; all or nothing."""
    with lock_kb(db, kb) as locked:
        if locked.load is not None and not replace:
            check_format(kb, locked.format_version)
            _sweep(db, kb, keep=locked.load)
            return _add(db, locked.run, kb, locked.load, facts)
        _sweep(db, kb, keep=locked.load)
        load = time.time_ns() // 1000  # Never that of an earlier load, even of a dropped KB.
        _create(db.write, kb, load, facts, _number(facts, first=0), ids={})
        locked.run("publish_load", kb=kb, load=load, format_version=FORMAT_VERSION)
    tidy_kb(db, kb)
    return Change(len(facts), is_whole_kb=True)


def drop_kb(db: Database, kb: str) -> None:
    """Delete the KB. For a name that is no KB, clear what a killed load left, and raise."""
    with lock_kb(db, kb) as locked:
        locked.run("unpublish_kb", kb=kb)
    tidy_kb(db, kb)
    if locked.load is None:
        current_load(db, kb)


def tidy_kb(db: Database, kb: str) -> None:
    """Delete every load that readers do not see."""
    # Under the lock again, or this could delete a load that someone has begun meanwhile.
    with lock_kb(db, kb) as locked:
        _sweep(db, kb, keep=locked.load)


def _sweep(db: Database, kb: str, keep: int | None) -> None:
    db.write("sweep_triples", kb=kb, keep=keep or NO_LOAD)
    db.write("sweep_entities", kb=kb, keep=keep or NO_LOAD)


def _add(db: Database, run: RunQuery, kb: str, load: int, facts: Facts) -> Change:
    missing = dict(facts.weights)
    reweighted = {}
    for triple, stored_weight in stream_triples(db, kb, load):
        weight = missing.pop(triple, None)
        if weight is not None and weight != stored_weight:
            reweighted[triple] = weight
    if len(missing) + len(reweighted) > MAX_ADDED:
        raise InputError(
            f"this would change {len(missing) + len(reweighted):,} triples of KB {kb!r}, and one "
            f"addition holds at most {MAX_ADDED:,}; split the file, or load it all with --replace"
        )
    if reweighted:
        by_head: dict[str, dict[str, float]] = defaultdict(dict)
        for (head, relation, tail), weight in reweighted.items():
            by_head[head][f"{relation}\t{tail}"] = weight
        run("set_weights", kb=kb, load=load, rows=list(by_head.items()))
    if missing:
        new = Facts()
        for names, weight in missing.items():
            new.add(*names, weight)
        _extend(run, kb, load, new)
    return Change(len(missing), len(reweighted))


def _extend(run: RunQuery, kb: str, load: int, facts: Facts) -> None:
    (found,) = run("entities", kb=kb, load=load, names=list(facts.entities))
    ids = {name: id_ for name, id_, _ in found["entities"]}
    old_subjects = {name for name, _, is_subject in found["entities"] if is_subject}
    seqs = _number(facts, first=run("last_seq", kb=kb, load=load)[0]["seq"] + 1)
    # New subjects follow the old ones, also those that were known as a tail before.
    promoted = [name for name in facts.subjects() if name in ids and name not in old_subjects]
    run("set_seq", rows=[[ids[name], seqs[name]] for name in promoted])
    _create(run, kb, load, facts, seqs, ids)


def _number(facts: Facts, first: int) -> dict[str, int]:
    """Each entity's `seq`: subjects first, in the order in which they became one."""
    names = dict.fromkeys(chain(facts.subjects(), facts.entities))
    return {name: seq for seq, name in enumerate(names, first)}


def _create(
    run: RunQuery, kb: str, load: int, facts: Facts, seqs: dict[str, int], ids: dict[str, str]
) -> None:
    """Create the triples, and the entities that `ids` lacks, which it then gains."""
    relation_numbers = {name: number for number, name in enumerate(facts.relations)}
    for number, batch in enumerate(_batches(facts.weights.items())):
        if number and number % _BATCHES_PER_NOTE == 0:
            logger.info("Wrote %s of %s triples", f"{number * BATCH_SIZE:,}", f"{len(facts):,}")
        heads, relations, tails = ([triple[part] for triple, _ in batch] for part in range(3))
        names = dict.fromkeys(heads + tails)
        old = [name for name in names if name in ids]
        new = [name for name in names if name not in ids]
        positions = {name: position for position, name in enumerate(old + new)}
        (record,) = run(
            "create_triples",
            kb=kb,
            load=load,
            ids=[ids[name] for name in old],
            names=new,
            seqs=[seqs[name] for name in new],
            heads=[positions[name] for name in heads],
            tails=[positions[name] for name in tails],
            relation_names=list(relation_numbers),
            relations=[relation_numbers[name] for name in relations],
            weights=[weight for _, weight in batch],
        )
        if record["created"] != len(batch):
            raise KcmcError("entities were deleted during the load; nothing has changed, try again")
        ids.update(zip(new, record["ids"], strict=True))


def _batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_SIZE)):
        yield batch
