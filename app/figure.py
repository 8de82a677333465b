"""The KCMC paper's Figure 3 for any reply: three levels of attention, and the two gates."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kcmc.app.attention import Readout
from kcmc.app.reply import Reply
from kcmc.app.terminal import printable
from kcmc.errors import InputError
from kcmc.training.files import replacing

FORMATS = ("png", "svg")
_SOURCE_COLOURS = {"vocabulary": "#1f2328", "context": "#0b62c4", "graph": "#0a7d4f"}
_LEGEND = "Words are generated (black), copied from the context (blue) or from a triple (green)."
_LABEL_CHARACTERS = 56
_ROW_INCHES, _COLUMN_INCHES = 0.21, 0.46
# Weights below this are left unprinted, so that the others stand out.
_NOTABLE = 0.1


class _Panel(NamedTuple):
    title: str
    colours: str
    labels: list[str]
    weights: np.ndarray  # [words, labels]


def format_of(path: Path) -> str:
    if (format := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"{path}: the name of a figure must end in .png or .svg")
    return format


# `$x$` is not a formula, and an SVG's text can be searched and shown in any font.
@rc_context(
    {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none", "font.size": 9}
)
def explain(reply: Reply, out: Path | str | None = None, *, rows: int = 12) -> Figure:
    """Draws `reply` with its `rows` most attended words and triples, and saves it to any `out`."""
    readouts = [Readout.of(response) for response in reply.responses]
    panels = [_panels(readout, rows) for readout in readouts]
    # In rows: a gap above each panel, and room for the words above the first.
    heights = [
        height
        for own in panels
        for number, panel in enumerate(own)
        for height in (0.8 if number else 6, len(panel.labels))
    ]
    width = _COLUMN_INCHES * max(len(readout.words) for readout in readouts)
    figure = Figure(figsize=(width, _ROW_INCHES * sum(heights)), dpi=130)
    figure.subplots_adjust(left=0, bottom=0, right=1, top=1, hspace=0)
    grid = figure.add_gridspec(len(heights), height_ratios=heights)
    places = iter(range(1, len(heights), 2))
    for readout, own in zip(readouts, panels, strict=True):
        all_axes = [figure.add_subplot(grid[next(places)]) for _ in own]
        for axes, panel in zip(all_axes, own, strict=True):
            _draw(axes, panel)
        _name_words(all_axes[0], readout)
    figure.axes[-1].set_xlabel(_LEGEND, loc="right", labelpad=10, color="dimgrey")
    with warnings.catch_warnings():
        # The picture itself shows which letters the font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        _make_room_for_labels(figure)
        if out is not None:
            _save(figure, Path(out))
    return figure


def _panels(readout: Readout, rows: int) -> list[_Panel]:
    turns = [f"{n}. {line.speaker}: {line.text}" for n, line in enumerate(readout.turns, 1)]
    tokens = {
        at: f"{_short(token.text, 36)}  ({'added to ' if is_appended else ''}turn {turn + 1})"
        for at in readout.strongest_tokens(rows)
        for turn, token, is_appended in [readout.tokens[at]]
    }
    triples = {
        at: ", ".join(_short(name, 22) for name in readout.triples[at])
        for at in readout.strongest_triples(rows)
    }
    facts, on_facts = _with_the_rest(triples, readout.triple_weights, "triples")
    on_none = (1 - on_facts.sum(1)).clip(min=0)
    gates = ["γ1: graph rather than context", "γ2: generate rather than copy"]
    return [
        _Panel("Utterances", "Oranges", list(map(_short, turns)), readout.turn_weights),
        _Panel("Words", "Blues", *_with_the_rest(tokens, readout.token_weights, "words")),
        _Panel("Triples", "Greens", [*facts, "Not-A-Fact"], np.c_[on_facts, on_none]),
        _Panel("Gates", "Purples", gates, readout.gates),
    ]


def _with_the_rest(
    labels: dict[int, str], weights: np.ndarray, kind: str
) -> tuple[list[str], np.ndarray]:
    """The labelled columns, and one for the sum of all others."""
    shown, rest = weights[:, list(labels)], np.delete(weights, list(labels), axis=1)
    if not rest.size:
        return list(labels.values()), shown
    return [*labels.values(), f"other {kind} ({rest.shape[1]:,})"], np.c_[shown, rest.sum(1)]


def _draw(axes: Axes, panel: _Panel) -> None:
    weights = panel.weights.T
    axes.pcolormesh(weights, cmap=panel.colours, vmin=0, vmax=1, edgecolor="white", linewidth=0.5)
    axes.invert_yaxis()
    axes.set_xticks([])
    axes.set_yticks(np.arange(len(weights)) + 0.5, panel.labels)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.annotate(
        panel.title, (1, 0.5), (6, 0), "axes fraction", "offset points", va="center", weight="bold"
    )
    for row, column in np.argwhere(weights >= _NOTABLE):
        weight = weights[row, column]
        colour = "white" if weight > 0.55 else "black"
        place = (column + 0.5, row + 0.55)
        axes.text(*place, f"{weight:.2f}", ha="center", va="center", size=7, color=colour)


def _name_words(axes: Axes, readout: Readout) -> None:
    axes.xaxis.tick_top()
    texts = [_short(word.text, 22) for word in readout.words]
    axes.set_xticks(
        np.arange(len(texts)) + 0.5, texts, rotation=45, ha="left", rotation_mode="anchor", size=10
    )
    for label, word in zip(axes.get_xticklabels(), readout.words, strict=True):
        weight = "normal" if word.source == "vocabulary" else "bold"
        label.set(color=_SOURCE_COLOURS[word.source], fontweight=weight)


def _make_room_for_labels(figure: Figure) -> None:
    """Grows the figure around its cells, which a layout engine would shrink instead."""
    whole = figure.get_tightbbox().padded(0.2)
    (left, bottom), (right, top) = (figure.bbox_inches.get_points() - whole.p0) / whole.size
    figure.set_size_inches(*whole.size)
    figure.subplots_adjust(left, bottom, right, top)


def _short(text: str, limit: int = _LABEL_CHARACTERS) -> str:
    text = printable(text)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def _save(figure: Figure, path: Path) -> None:
    format = format_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as partial:
        figure.savefig(partial, format=format)
