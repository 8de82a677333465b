"""Load a KB into Neo4j. `python loaders/ingest.py` takes the same arguments as `kcmc ingest`."""

import sys
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from kcmc.graph.connection import Database, use_or_connect
from kcmc.graph.store import kb_stats
from kcmc.graph.writer import write_kb
from kcmc.loaders.kbs import read_kb


@dataclass(frozen=True)
class IngestReport:
    """The first three are the KB's size after the load."""

    triples: int
    entities: int
    relations: int
    added: int
    reweighted: int
    skipped: int
    skipped_by_reason: dict[str, int]


def ingest(
    path: Path | str,
    kb: str,
    *,
    format: str | None = None,
    replace: bool = False,
    language: str | None = None,
    single_word: bool = False,
    db: Database | None = None,
) -> IngestReport:
    """Create the KB, add to it or replace it. The whole file is checked before any write."""
    facts, skipped = read_kb(Path(path), format, language, single_word, db)
    with use_or_connect(db) as database:
        change = write_kb(database, kb, facts, replace=replace)
        size = len(facts), len(facts.entities), len(facts.relations)
        if not change.is_whole_kb:
            stats = kb_stats(database, kb)
            size = stats.triples, stats.entities, stats.relations
    return IngestReport(*size, change.added, change.reweighted, skipped.total(), dict(skipped))


if __name__ == "__main__":
    # Hands over to the installed command, so that the arguments are defined once.
    kcmc_command = distribution("kcmc").entry_points["kcmc"].load()
    kcmc_command(["ingest", *sys.argv[1:]])
