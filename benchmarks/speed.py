"""Measure every row of the table in docs/performance.md, and rewrite the table.

python benchmarks/speed.py YARDSTICK DATA [PART...]

YARDSTICK is the plain implementation to compare with, and DATA the folder of public data.
Naming some of `PARTS` measures only those again. Nothing else should be running.
"""

import json
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from kcmc.benchmarks import ingest as ingest_benchmark
from kcmc.benchmarks.report import KCMC, RESULTS, kcmc, replace_table
from kcmc.benchmarks.yardstick import SPEED, Figures, Runs, compared, line_of, row, run_yardstick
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

MODEL_ROUNDS = 5
ROUNDS, STEPS_PER_ROUND = 12, 4
PARTS = ("help", "models", "sources", "dialogues", "ingest")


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


class Bench:
    """Each public method measures one part of the table."""

    def __init__(self, db: Database, kb: str, yardstick: Path, data: Path, folder: Path) -> None:
        self._db, self._kb, self._yardstick, self._folder = db, kb, yardstick, folder
        self._triples = data / "conceptnet/ccm_triples.tsv.gz"
        self._valid, self._text = data / "dailydialog/validation.zip", folder / "train.txt"
        self._snapshot = folder / "train.kcmc"
        dialogues = read_dialogues(data / "dailydialog/train.zip")
        self._lines = "".join(line_of(turn.text for turn in dialogue) for dialogue in dialogues)
        self._text.write_text(self._lines, encoding="utf-8")
        ingest(self._triples, kb, db=db)

    def models(self) -> Figures:
        """In turns and several times over, since a machine's speed drifts by the minute."""
        bench = "bench", self._text, "--kb", self._kb
        runs = defaultdict[str, list[Figures]](list)
        for _ in range(MODEL_ROUNDS):
            runs["paper"].append(kcmc(*bench))
            runs["yardstick"].append(run_yardstick(self._yardstick, self._text, self._triples))
            runs["small"].append(kcmc(*bench, "--preset=small", "--no-decode"))
            if runs["paper"][0]["precision"] != "float32":
                runs["fp32"].append(kcmc(*bench, "--set=precision=fp32", "--no-decode"))
        return {"models": runs}

    def sources(self) -> Figures:
        self._freeze(self._text)
        figures = live_against_snapshot(self._db, self._text, self._snapshot, self._kb)
        return {"sources": figures, "snapshot_mb": self._snapshot.stat().st_size / 1e6}

    def dialogues(self) -> Figures:
        (tenfold := self._folder / "tenfold.txt").write_text(self._lines * 10, encoding="utf-8")
        return {
            "dialogues_seconds": seconds(self._freeze, self._text),
            "tenfold_dialogues_seconds": seconds(self._freeze, tenfold),
        }

    def ingest(self) -> Figures:
        return {
            "ingest": ingest_benchmark.against_merge(self._db, self._triples),
            "triples": ingest_benchmark.scaling(self._db, self._triples),
        }

    def help(self) -> Figures:
        helps = (seconds(subprocess.check_output, [KCMC, "--help"]) for _ in range(5))
        return {"help_seconds": median(helps)}

    def _freeze(self, file: Path) -> None:
        options = "--valid", self._valid, "--kb", self._kb, "--preset=paper", "--overwrite"
        kcmc("snapshot", file, *options, "--out", self._snapshot)


def model_rows(runs: Runs) -> list[list[str]]:
    against = partial(compared, runs)
    replies = "batch_replies_per_s", "replies/s"
    return [
        *(
            against(f"Training, `paper`, {own[0]['precision']}", name, SPEED, "tokens/s", aim)
            for name, aim in {"paper": "15×", "fp32": ""}.items()
            if (own := runs.get(name))
        ),
        against("Peak memory, `paper`", "paper", "peak_rss_mb", "MB", "at most 0.5×"),
        against("Training, `small`", "small", SPEED, "tokens/s", "30×"),
        against("Decoding, whole dialogues", "paper", *replies, "5×"),
        against("Decoding, unrelated contexts", "paper", f"unrelated_{replies[0]}", replies[1]),
        against("One reply", "paper", "single_reply_ms", "ms", "4×"),
    ]


def rows(figures: Figures) -> list[list[str]]:
    sources = figures["sources"]
    loading, triples, frozen = figures["ingest"], figures["triples"], sources["snapshot_step_ms"]
    return [
        *model_rows(figures["models"]),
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


def main(
    yardstick: Path, data: Path, parts: Annotated[list[str] | None, typer.Argument()] = None
) -> None:
    path = RESULTS / "speed.json"
    figures = json.loads(path.read_text()) if parts and path.exists() else {}
    with TemporaryDirectory() as folder, connect() as db, ingest_benchmark.scratch_kb(db) as kb:
        bench = Bench(db, kb, yardstick, data, Path(folder))
        for part in parts or PARTS:
            figures |= getattr(bench, part)()
            path.write_text(json.dumps(figures, indent=1) + "\n")
    header = ["What; against the yardstick unless named", "kcmc", "Against", "Ratio", "Aim"]
    replace_table("performance.md", "speed", [header, *rows(figures)])


if __name__ == "__main__":
    typer.run(main)
