"""How fast KBs load, on the server that `connect()` reaches.

python benchmarks/ingest.py TRIPLES   against UNWIND … MERGE, and at ten times the size
python benchmarks/ingest.py --dump    a generated ConceptNet dump of 10 million rows
"""

import gzip
import json
import os
import random
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from kcmc.errors import InputError
from kcmc.graph.connection import Database, connect
from kcmc.graph.locking import ensure_schema
from kcmc.graph.triple import Triple
from kcmc.graph.writer import drop_kb
from kcmc.loaders.export import export
from kcmc.loaders.ingest import ingest
from kcmc.loaders.kbs import read_kb

MERGE_BATCH = 10_000
HUB = "hub"


def ingest_seconds(db: Database, path: Path) -> float:
    """From the file to a KB that readers see."""
    with scratch_kb(db) as kb:
        return _seconds(lambda: ingest(path, kb, db=db))


def merge_seconds(db: Database, path: Path) -> float:
    """The same file through the same reader, then `UNWIND … MERGE` in batches, with an index."""

    def merge() -> None:
        rows = list(read_kb(path)[0].weights)
        for start in range(0, len(rows), MERGE_BATCH):
            db.write("benchmark_merge", kb=kb, load=1, rows=rows[start : start + MERGE_BATCH])

    ensure_schema(db)
    with scratch_kb(db) as kb:
        return _seconds(merge)


def against_merge(db: Database, path: Path, rounds: int = 3) -> dict[str, float]:
    """Medians of alternating runs, after a round that warms the server up for both."""
    timers = partial(ingest_seconds, db, path), partial(merge_seconds, db, path)
    _medians_in_turns(timers, 1)
    ours, baseline = _medians_in_turns(timers, rounds)
    return {"ingest_seconds": ours, "merge_seconds": baseline, "speedup": baseline / ours}


def scaling(db: Database, path: Path, factor: int = 10, rounds: int = 5) -> dict[str, float]:
    """The file against `factor` renamed copies of it, which keeps its degrees; in turns."""
    triples = read_kb(path)[0].weights
    with TemporaryDirectory() as folder:
        large = Path(folder) / "generated.tsv"
        copies = (
            Triple(f"{head}_{copy}", relation, f"{tail}_{copy}")
            for copy in range(factor)
            for head, relation, tail in triples
        )
        export(dict.fromkeys(copies, 1.0), large, "tsv")
        timers = [partial(ingest_seconds, db, file) for file in (path, large)]
        usual, scaled = _medians_in_turns(timers, rounds)
    return {"usual_seconds": usual, "scaled_seconds": scaled, "ratio": scaled / usual}


def generate_dump(path: Path, rows: int, kept: int, hub_degree: int) -> None:
    """Made-up rows in the format of ConceptNet's dump. `kept` are English and distinct."""
    chance = random.Random(0)
    words = max(kept // 2, hub_degree)
    with gzip.open(path, "wt", encoding="utf-8", compresslevel=1) as file:
        for row in range(rows):
            english = row * kept // rows
            is_kept = (row + 1) * kept // rows > english
            language = "en" if is_kept else "fr"
            # Squaring gives a few words many neighbours, as in ConceptNet.
            tail = f"word_{int(chance.random() ** 2 * words)}"
            start = f"/c/{language}/word_{english % words}/n"
            end = f"/c/{language}/{HUB if english < hub_degree else tail}"
            relation = f"/r/Generated{english // words}x{chance.randrange(12)}"
            details = f'{{"dataset": "/d/generated", "weight": {chance.randrange(1, 40) / 4}}}'
            file.write(f"/a/[{relation}/,{start}/,{end}/]\t{relation}\t{start}\t{end}\t{details}\n")


def large_dump(
    db: Database, rows: int = 10_000_000, kept: int = 1_200_000, hub_degree: int = 100_000
) -> dict[str, float]:
    """Load a generated dump with the real command, load it again, and retrieve its hub."""
    with TemporaryDirectory() as folder, scratch_kb(db) as kb:
        dump = Path(folder) / "generated.csv.gz"
        generate_dump(dump, rows, kept, hub_degree)
        figures = {}
        for step, options in {"load": [], "again": [], "replace": ["--replace"]}.items():
            report, seconds, megabytes = _run_ingest(str(dump), "--kb", kb, *options)
            figures[f"{step}_seconds"], figures[f"{step}_peak_mb"] = seconds, megabytes
            figures[f"{step}_added"] = report["added"]
        figures["entities"] = report["entities"]
        figures["hub_seconds"] = median(
            _seconds(lambda: db.read("subgraphs", kb=kb, entities=[HUB], cap=20, frequency=None))
            for _ in range(3)
        )
    return figures


@contextmanager
def scratch_kb(db: Database) -> Iterator[str]:
    name = f"benchmark-{uuid.uuid4().hex[:12]}"
    try:
        yield name
    finally:
        with suppress(InputError):  # The baseline's entities were never a KB, but are cleared too.
            drop_kb(db, name)


def _run_ingest(*arguments: str) -> tuple[dict[str, float], float, float]:
    """The command's report, its seconds and its peak memory in MB."""
    command = [sys.executable, "-m", "kcmc.loaders.ingest", *arguments, "--json"]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return json.loads(process.communicate()[0]), seconds, peak_bytes / 1e6


def _medians_in_turns(timers: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    runs = [[timer() for timer in timers] for _ in range(rounds)]
    return [median(times) for times in zip(*runs, strict=True)]


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(triples: Annotated[Path | None, typer.Argument()] = None, dump: bool = False) -> None:
    with connect() as db:
        if triples:
            print(json.dumps(against_merge(db, triples) | scaling(db, triples)))
        if dump:
            print(json.dumps(large_dump(db)))


if __name__ == "__main__":
    typer.run(main)
