"""The task-oriented runs of docs/results.md. Each resumes where it stopped.

python benchmarks/tasks.py DATA [NAME...]

With no name it runs all that have no result yet. It rewrites the page's tables from the results.
"""

import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

import typer

from kcmc.benchmarks import altered
from kcmc.benchmarks.report import RESULTS, kcmc, replace_table

Figures = dict[str, Any]
Change = Callable[[str], str | None]

SEEDS = range(3)
SHORT = ("--set=epochs=1", "--set=min_steps=500")
ABLATIONS = {
    "nothing": (),
    "knowledge": ("--kbi=none", "--set=copy_only_names=false"),
    "true-knowledge": (),
    "intersection": ("--kbi=none",),
    "track_state": ("--set=track_state=false", "--history=100"),
    "marks": ("--set=marks=false",),
    "order_results": ("--set=order_results=false",),
    "copy_only_names": ("--set=copy_only_names=false",),
    "role_vectors": ("--set=role_vectors=false",),
    "hide_values": ("--set=hide_values=0",),
    "hide_facts": ("--set=hide_facts=0",),
    "learn_aliases": ("--set=learn_aliases=false",),
}


class Experiment:
    def __init__(self, data: Path, runs: Path, name: str, task: int) -> None:
        self.folder, self.kb = runs / name, f"results-{name}"
        prefix = f"{data}/babi/dialog-babi-"
        self.triples = Path(prefix + ("task6-dstc2-kb.txt" if task == 6 else "kb-all.txt"))
        self.train, self.valid, self.test, self.oov = (
            Path(f"{prefix}task{task}{split}.txt.gz") for split in ("trn", "dev", "tst", "tst-OOV")
        )

    def alter(self, path: Path, change: Change) -> Path:
        return altered.copy(path, self.folder / "altered", change)

    def load(self, triples: Path) -> None:
        kcmc("ingest", triples, "--kb", self.kb, "--replace")

    def fit(self, *options: str) -> Figures:
        files = self.train, "--valid", self.valid, "--kb", self.kb, "--out", self.folder / "run"
        progress = kcmc("train", *files, "--preset=task", *options, "--resume")
        threads = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)
        kept = ("steps", "seconds", "validation", "device")
        return {"options": options, "threads": threads, **{key: progress[key] for key in kept}}

    def score(self, file: Path) -> Figures:
        return kcmc("eval", self.folder / "run", file)


def dstc2(run: Experiment, seed: int) -> Figures:
    run.load(run.triples)
    figures = {"training": run.fit(f"--seed={seed}"), "test": run.score(run.test)}
    rename = altered.renaming(run.triples, run.test)
    run.load(run.alter(run.triples, rename))
    return figures | {"renamed": run.score(run.alter(run.test, rename))}


def task5(run: Experiment, late: bool) -> Figures:
    """With `late`, the restaurants of the OOV set enter the KB only after training."""
    run.load(run.alter(run.triples, altered.known_from(run.train)) if late else run.triples)
    figures = {"training": run.fit("--set=epochs=1"), "test": run.score(run.test)}
    added = kcmc("ingest", run.triples, "--kb", run.kb)["added"]
    return figures | {"triples_added": added, "oov": run.score(run.oov)}


def ablation(run: Experiment, without: str) -> Figures:
    change: Change | None = None
    if without == "knowledge":
        # A KB cannot be empty, so it keeps one fact that no dialogue mentions.
        change, run.triples = altered.without_results, run.folder / "nothing.tsv"
        run.folder.mkdir(parents=True, exist_ok=True)
        run.triples.write_text("no_subject\tno_predicate\tno_object\n")
    elif without == "true-knowledge":
        change = altered.shuffling(run.triples)
        run.triples = run.alter(run.triples, change)
    if change:
        run.train, run.valid, run.test = (
            run.alter(f, change) for f in (run.train, run.valid, run.test)
        )
    run.load(run.triples)
    return {"training": run.fit(*SHORT, *ABLATIONS[without]), "test": run.score(run.test)}


EXPERIMENTS: dict[str, tuple[int, Callable[[Experiment], Figures]]] = {
    **{f"dstc2-{seed}": (6, partial(dstc2, seed=seed)) for seed in SEEDS},
    "task5": (5, partial(task5, late=False)),
    "task5-late": (5, partial(task5, late=True)),
    **{f"without-{part}": (6, partial(ablation, without=part)) for part in ABLATIONS},
}


def write_tables() -> None:
    paths = {name: RESULTS / f"{name}.json" for name in EXPERIMENTS}
    results = {name: json.loads(path.read_text()) for name, path in paths.items() if path.exists()}
    columns: dict[str, Callable[[Figures], float]] = {
        "Accuracy": lambda figures: 100 * figures["test"]["accuracy"],
        "Per dialogue": lambda figures: 100 * figures["test"]["dialogue_accuracy"],
        "BLEU": lambda figures: figures["test"]["bleu"],
        "Entity F1": lambda figures: 100 * figures["test"]["entity_f1"],
        "Per response": lambda figures: 100 * figures["test"]["entity_f1_per_response"],
        "Renamed": lambda figures: 100 * figures["renamed"]["accuracy"],
        "OOV": lambda figures: 100 * figures["oov"]["accuracy"],
        "Validation": lambda figures: 100 * figures["training"]["validation"]["accuracy"],
        "Minutes": lambda figures: figures["training"]["seconds"] / 60,
    }
    tables = {
        "dstc2": [name for name in columns if name != "OOV"],
        "task5": ["Accuracy", "Per dialogue", "OOV", "Minutes"],
        "without": ["Accuracy", "BLEU", "Entity F1", "Validation"],
    }
    for table, shown in tables.items():
        rows = {
            f"`{name}`": [columns[column](figures) for column in shown]
            for name, figures in results.items()
            if name.startswith(table)
        }
        if table == "dstc2" and rows:
            rows["Mean"] = list(map(mean, zip(*rows.values(), strict=True)))
        cells = ([name, *(f"{value:.1f}" for value in row)] for name, row in rows.items())
        replace_table("results.md", table, [["Run", *shown], *cells])


def main(
    data: Path,
    names: Annotated[list[str] | None, typer.Argument()] = None,
    runs: Path = Path("runs"),
) -> None:
    for name in names or [name for name in EXPERIMENTS if not (RESULTS / f"{name}.json").exists()]:
        task, experiment = EXPERIMENTS[name]
        figures = experiment(Experiment(data, runs, name, task))
        (RESULTS / f"{name}.json").write_text(json.dumps(figures, indent=1) + "\n")
    write_tables()


if __name__ == "__main__":
    typer.run(main)
