"""Running the yardstick, and the table rows that compare kcmc with it."""

import json
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import median
from typing import Any

SPEED = "train_target_tokens_per_s"

Figures = dict[str, Any]
Runs = dict[str, list[Figures]]
"""Each program's figures, round by round."""


def line_of(turns: Iterable[str]) -> str:
    """A dialogue as the yardstick reads it."""
    return " ".join(f"{text} __eou__" for text in turns) + "\n"


def run_yardstick(*arguments: str | Path) -> Figures:
    printed = subprocess.check_output([sys.executable, *arguments], text=True)
    return json.loads(printed.splitlines()[-1])


def _ratio(ours: float, theirs: float, invert: bool) -> float:
    return theirs / ours if invert else ours / theirs


def row(
    what: str, ours: float, theirs: float, unit: str, aim: str, invert: bool = False
) -> list[str]:
    values = (f"{value:,.{0 if value >= 100 else 1}f} {unit}" for value in (ours, theirs))
    return [what, *values, f"{_ratio(ours, theirs, invert):.2f}×", aim]


def compared(runs: Runs, what: str, name: str, key: str, unit: str, aim: str = "") -> list[str]:
    """The medians of the rounds, and the range of their ratios."""
    ours = [run[key] for run in runs[name]]
    theirs = [run[key.removeprefix("unrelated_")] for run in runs["yardstick"]]
    invert = unit == "ms"
    ratios = [_ratio(*pair, invert) for pair in zip(ours, theirs, strict=True)]
    *cells, middle, aim = row(what, median(ours), median(theirs), unit, aim, invert)
    return [*cells, f"{middle} ({min(ratios):.2f} to {max(ratios):.2f})", aim]
