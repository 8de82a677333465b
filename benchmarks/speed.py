"""Measure every row of the table in docs/performance.md, and rewrite the table.

python benchmarks/speed.py YARDSTICK DATA

YARDSTICK is the plain implementation to compare with, and DATA the folder of public data.
Nothing else should be running.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import typer

from kcmc.benchmarks import ingest as ingest_benchmark
from kcmc.benchmarks.report import KCMC, RESULTS, kcmc, replace_table
from kcmc.graph.connection import Database, connect
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.loaders.dialogues import read_dialogues
from kcmc.loaders.ingest import ingest
from kcmc.training import Settings
from kcmc.training.collate import Collator
from kcmc.training.corpus import Corpus
from kcmc.training.learner import Learner, make_accelerator
from kcmc.training.loader import DialogueLoader
from kcmc.training.sources import open_live, open_snapshot
from kcmc.training.vectors import GraphVectors

SPEED = "train_target_tokens_per_s"
ROUNDS, STEPS_PER_ROUND = 6, 5


def seconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def live_against_snapshot(db: Database, text: Path, snapshot: Path, kb: str) -> dict[str, float]:
    """The first batches of an epoch from each source in turns, so that drift hits all alike."""
    frozen, settings = open_snapshot(snapshot, {})
    vectors = GraphVectors.train(frozen.knowledge.triples(), Settings.of("paper", transe_epochs=1))
    learnt = frozen.preprocessing

    def loader_of(corpus: Corpus) -> DialogueLoader:
        collator = Collator(corpus.knowledge, learnt.vocabulary, vectors, settings)
        return DialogueLoader(corpus.splits["train"], collator)

    with ExitStack() as stack:
        loaders = {"snapshot": loader_of(frozen)}
        for name, cache in {"live": True, "no_cache": False}.items():
            live = open_live({"train": text}, kb, settings, learnt, cache=cache)
            loaders[name] = loader_of(stack.enter_context(live))
        learner = Learner(settings, len(learnt.vocabulary), make_accelerator())

        def learn(source: str, jobs: list) -> None:
            for collated in loaders[source].training_batches(jobs):
                learner.step(collated.batch)

        epoch, names, spent = loaders["snapshot"].epoch(0), list(loaders), Counter[str]()
        learn("snapshot", epoch[-10:])
        for turn in range(ROUNDS):
            jobs = epoch[turn * STEPS_PER_ROUND : (turn + 1) * STEPS_PER_ROUND]
            for name in names[turn % 3 :] + names[: turn % 3]:
                spent[name] += round(1000 * seconds(learn, name, jobs))
    figures = {f"{name}_step_ms": total / ROUNDS / STEPS_PER_ROUND for name, total in spent.items()}

    def batched(entities: list[str]) -> None:
        base.subgraphs(entities)

    def one_by_one(entities: list[str]) -> None:
        for entity in entities:
            db.read("subgraphs", kb=kb, entities=[entity], cap=20, frequency=None)

    # Both rank by degree: sending a run's frequencies with every token would flatter the batch.
    base, examples = KnowledgeBase(db, kb, cache=False), frozen.splits["train"]
    batches = [
        [
            t.entity or t.word
            for share in shares
            for line in examples[share.example]
            for t in line.said
        ]
        for shares, _ in epoch[:8]
    ]
    times = [(seconds(batched, tokens), seconds(one_by_one, tokens)) for tokens in batches][2:]
    together, apart = (1000 * median(column) for column in zip(*times, strict=True))
    return figures | {"batch_retrieval_ms": together, "token_retrieval_ms": apart}


def measure(yardstick: Path, data: Path, folder: Path) -> dict[str, Any]:
    triples, valid = data / "conceptnet/ccm_triples.tsv.gz", data / "dailydialog/validation.zip"
    text, tenfold, snapshot = folder / "train.txt", folder / "tenfold.txt", folder / "train.kcmc"
    dialogues = read_dialogues(data / "dailydialog/train.zip")
    lines = "".join(" ".join(f"{turn.text} __eou__" for turn in d) + "\n" for d in dialogues)
    text.write_text(lines, encoding="utf-8")
    tenfold.write_text(lines * 10, encoding="utf-8")
    figures: dict[str, Any] = {}
    with connect() as db, ingest_benchmark.scratch_kb(db) as kb:
        figures["ingest"] = ingest_benchmark.against_merge(db, triples)
        ingest(triples, kb, db=db)

        def freeze(file: Path) -> None:
            options = "--valid", valid, "--kb", kb, "--preset=paper", "--overwrite"
            kcmc("snapshot", file, *options, "--out", snapshot)

        figures["tenfold_dialogues_seconds"] = seconds(freeze, tenfold)
        figures["dialogues_seconds"] = seconds(freeze, text)
        figures["snapshot_mb"] = snapshot.stat().st_size / 1e6
        figures["sources"] = live_against_snapshot(db, text, snapshot, kb)
        figures["paper"] = kcmc("bench", text, "--kb", kb)
        printed = subprocess.check_output([sys.executable, yardstick, text, triples], text=True)
        figures["yardstick"] = json.loads(printed.splitlines()[-1])
        figures["small"] = kcmc("bench", text, "--kb", kb, "--preset=small", "--no-decode")
        fp32 = "--set=precision=fp32", "--no-decode", "--steps=16"
        figures["fp32"] = kcmc("bench", text, "--kb", kb, *fp32)
        figures["triples"] = ingest_benchmark.scaling(db, triples)
    helps = (seconds(subprocess.check_output, [KCMC, "--help"]) for _ in range(5))
    return figures | {"help_seconds": median(helps)}


def rows(figures: dict[str, Any]) -> list[list[str]]:
    base, paper, sources = figures["yardstick"], figures["paper"], figures["sources"]

    def row(
        what: str, ours: float, theirs: float, unit: str, aim: str, invert: bool = False
    ) -> list[str]:
        values = (f"{value:,.{0 if value >= 100 else 1}f} {unit}" for value in (ours, theirs))
        return [what, *values, f"{theirs / ours if invert else ours / theirs:.2f}×", aim]

    replies, memory, single = "batch_replies_per_s", "peak_rss_mb", "single_reply_ms"
    loading, triples, frozen = figures["ingest"], figures["triples"], sources["snapshot_step_ms"]
    return [
        row(
            f"Training, `paper`, {paper['precision']}", paper[SPEED], base[SPEED], "tokens/s", "15×"
        ),
        row("Training, `paper`, float32", figures["fp32"][SPEED], base[SPEED], "tokens/s", ""),
        row("Peak memory, `paper`", paper[memory], base[memory], "MB", "at most 0.5×"),
        row("Training, `small`", figures["small"][SPEED], base[SPEED], "tokens/s", "30×"),
        row("Decoding, whole dialogues", paper[replies], base[replies], "replies/s", "5×"),
        row(
            "Decoding, unrelated contexts",
            paper[f"unrelated_{replies}"],
            base[replies],
            "replies/s",
            "",
        ),
        row("One reply", paper[single], base[single], "ms", "4×", invert=True),
        row(
            "A step on live Neo4j, cache cold; snapshot",
            sources["live_step_ms"],
            frozen,
            "ms",
            "0.9×",
            True,
        ),
        row(
            "A step with `--no-cache`; snapshot",
            sources["no_cache_step_ms"],
            frozen,
            "ms",
            "0.75×",
            True,
        ),
        row(
            "Retrieving a batch; a query per token",
            sources["batch_retrieval_ms"],
            sources["token_retrieval_ms"],
            "ms",
            "10×",
            True,
        ),
        row(
            "Ingest; `UNWIND … MERGE`",
            loading["ingest_seconds"],
            loading["merge_seconds"],
            "s",
            "2×",
            True,
        ),
        row(
            "Ingesting ten times the triples; once",
            triples["scaled_seconds"],
            triples["usual_seconds"],
            "s",
            "at most 12×",
        ),
        row(
            "Snapshot of ten times the dialogues; once",
            figures["tenfold_dialogues_seconds"],
            figures["dialogues_seconds"],
            "s",
            "at most 12×",
        ),
        ["Snapshot of DailyDialog", f"{figures['snapshot_mb']:.1f} MB", "", "", "under 25 MB"],
        ["`kcmc --help`", f"{figures['help_seconds']:.2f} s", "", "", "under 0.5 s"],
    ]


def main(yardstick: Path, data: Path) -> None:
    with TemporaryDirectory() as folder:
        figures = measure(yardstick, data, Path(folder))
    (RESULTS / "speed.json").write_text(json.dumps(figures, indent=1) + "\n")
    header = ["What; against the yardstick unless named", "kcmc", "Against", "Ratio", "Aim"]
    replace_table("performance.md", "speed", [header, *rows(figures)])


if __name__ == "__main__":
    typer.run(main)
