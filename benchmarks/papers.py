"""Rewrite the tables of the two papers in docs/results.md from the files in `results/`.

python benchmarks/papers.py
"""

import json
from statistics import fmean
from typing import Any

from kcmc.benchmarks.report import RESULTS, replace_table
from kcmc.training.experiments.comparison import HEADLINES, VARIANTS
from kcmc.training.experiments.grid import cells_of, histories_of, mean_and_spread
from kcmc.training.experiments.trials import Summary

# Table II of Chen and Li (2020): perplexity, BLEU and entity score.
PUBLISHED = {
    "dailydialog": {
        "seq2seq": (48.19, 2.18, 0.717),
        "hred": (45.43, 2.76, 0.839),
        "memnet": (43.78, 3.07, 0.913),
        "copynet": (39.54, 3.61, 1.181),
        "kcmc": (38.35, 3.92, 1.270),
    },
    "convai2": {
        "seq2seq": (48.23, 2.21, 0.738),
        "hred": (45.32, 2.80, 0.847),
        "memnet": (42.19, 3.23, 0.994),
        "copynet": (40.06, 3.56, 1.138),
        "kcmc": (39.14, 3.89, 1.172),
    },
}

Table = list[list[str]]


def summary_of(experiment: str) -> Summary:
    return Summary.model_validate_json((RESULTS / experiment / "results.json").read_text())


def headlines(figures: dict[str, Any]) -> list[str]:
    return [f"{figures[key]:.2f}" for key in HEADLINES]


def models(corpus: str) -> Table:
    results = summary_of(corpus).results
    table = [["Model", *HEADLINES.values(), "Distinct-2", "Unseen pairs", "Paper", "Minutes"]]
    for name in filter(results.__contains__, VARIANTS):
        test, unseen = (results[name].figures[split] for split in ("test", "unseen"))
        published = " / ".join(f"{value:.2f}" for value in PUBLISHED[corpus].get(name, ()))
        beside = f"{test['distinct_2']:.3f}", " / ".join(headlines(unseen)), published
        minutes = f"{results[name].training_seconds / 60:.0f}"
        table.append([f"`{name}`", *headlines(test), *beside, minutes])
    return table


def paper_size() -> Table:
    figures = json.loads((RESULTS / "dailydialog-paper.json").read_text())
    intervals = ("{:.2f} to {:.2f}".format(*figures["intervals"][key]) for key in HEADLINES)
    return [
        ["", *HEADLINES.values()],
        ["Here", *headlines(figures)],
        ["95% interval", *intervals],
        ["Paper", *(f"{value:.2f}" for value in PUBLISHED["dailydialog"]["kcmc"])],
        ["The references", "", "", f"{figures['reference_entity_score']:.2f}"],
    ]


def grid(experiment: str) -> Table:
    summary = summary_of(experiment)
    cells = cells_of(summary)

    def row(history: int) -> list[str]:
        own = [by_history[history] for by_history in cells.values()]
        return [
            f"{history}%",
            *(mean_and_spread(folds, "accuracy", summary.plan.folds) for folds in own),
            *(
                " / ".join(f"{fmean(fold[column] for fold in folds):.0f}" for folds in own)
                for column in ("seconds", "tokens")
            ),
        ]

    header = ["History", *(f"`{mode}`" for mode in cells), "Seconds", "Tokens an input"]
    return [header, *map(row, histories_of(cells))]


if __name__ == "__main__":
    tables = {corpus: models(corpus) for corpus in PUBLISHED}
    tables |= {name: grid(name) for name in ("kbi-dstc2", "kbi-task5")}
    for marker, rows in (tables | {"paper": paper_size()}).items():
        replace_table("results.md", marker, rows)
