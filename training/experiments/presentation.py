"""An experiment's table and plots as files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from kcmc.training.files import replacing


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    ruled = (rows[0], ["---"] * len(rows[0]), *rows[1:])
    return "".join(f"| {' | '.join(row)} |\n" for row in ruled)


def write_page(out: Path, parts: Iterable[str]) -> None:
    with replacing(out / "results.md") as partial:
        partial.write_text("\n\n".join(map(str.strip, parts)) + "\n", encoding="utf-8")


def write_plot(path: Path, figure: Figure) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    with replacing(path) as partial:
        figure.savefig(partial, format="png", dpi=110)
