"""Measure the GPU table in docs/performance.md, and rewrite it. It needs no Neo4j.

python benchmarks/gpu.py YARDSTICK SNAPSHOT

SNAPSHOT holds DailyDialog with ConceptNet; the yardstick gets its dialogues and triples.
"""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from kcmc.benchmarks.report import RESULTS, kcmc, replace_table
from kcmc.benchmarks.yardstick import SPEED, Figures, Runs, compared, line_of, run_yardstick
from kcmc.training.snapshot import read_snapshot

ROUNDS = 3
LARGE_BATCH = 256


def measure(yardstick: Path, snapshot: Path, folder: Path) -> Runs:
    corpus, _ = read_snapshot(snapshot)
    text, triples = folder / "train.txt", folder / "triples.tsv"
    dialogues = (line_of(line.text for line in example) for example in corpus.splits["train"])
    text.write_text("".join(dialogues), encoding="utf-8")
    facts = ("\t".join(triple) + "\n" for triple in corpus.knowledge.triples())
    triples.write_text("".join(facts), encoding="utf-8")
    large = f"--set=batch_size={LARGE_BATCH}", "--steps=24", "--no-decode"
    runs = defaultdict[str, list[Figures]](list)
    for _ in range(ROUNDS):
        runs["paper"].append(kcmc("bench", snapshot))
        runs["yardstick"].append(
            run_yardstick(yardstick, text, triples, "--device=cuda", "--steps=24")
        )
        runs["large"].append(kcmc("bench", snapshot, *large))
    return runs


def rows(runs: Runs) -> list[list[str]]:
    against, replies = partial(compared, runs), ("batch_replies_per_s", "replies/s")
    table = [
        against("Training, `paper`", "paper", SPEED, "tokens/s"),
        against(f"The same with `batch_size` {LARGE_BATCH}; 32", "large", SPEED, "tokens/s"),
        against("Decoding, whole dialogues", "paper", *replies),
        against("Decoding, unrelated contexts", "paper", f"unrelated_{replies[0]}", replies[1]),
        against("One reply", "paper", "single_reply_ms", "ms"),
    ]
    return [[runs["paper"][0]["gpu"], "kcmc", "Yardstick", "Ratio"], *(row[:-1] for row in table)]


def main(yardstick: Path, snapshot: Path) -> None:
    with TemporaryDirectory() as folder:
        runs = measure(yardstick, snapshot, Path(folder))
    (RESULTS / "gpu.json").write_text(json.dumps(runs, indent=1) + "\n")
    replace_table("performance.md", "gpu", rows(runs))


if __name__ == "__main__":
    typer.run(main)
