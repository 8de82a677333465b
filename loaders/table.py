"""CSV and TSV as people save them: any usual separator, title rows, headers in any order."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from kcmc.errors import InputError
from kcmc.loaders.text import Line, bad_line, read_lines

SEPARATORS = "\t;,|"
SAMPLE_LINES = 200
QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
# A spreadsheet would run these as formulas. A leading apostrophe keeps them text.
FORMULA = re.compile(r"'*(?:[=@]|[+-](?![\d.]*$))")

Row = tuple[int, list[str]]
"""The number of the line that a row starts on, and its cells."""
Columns = Mapping[str, Sequence[str]]
"""For each column, the headers that may name it, the likeliest first."""


@dataclass(frozen=True)
class Table:
    separator: str
    positions: dict[str, int] | None
    """Where each column is, or None if there is no header."""
    sample: list[Row]
    """The first of `rows`."""
    rows: Iterator[Row]
    """Without empty rows. Under a header, each is as long as the header."""


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Table:
    lines = read_lines(path)
    start = list(islice(lines, SAMPLE_LINES))
    samples = {separator: _sample(path, start, separator) for separator in SEPARATORS}
    for separator, sample in samples.items():
        if found := _find_header(path, sample, required, optional or {}):
            (number, header), positions = found
            rows = _rows(path, chain(start[number:], lines), separator)
            below = [row for row in sample if row[0] > number]
            return Table(separator, positions, below, _fit(path, rows, header))
    separator = _likeliest_separator(path, samples, len(required))
    return Table(separator, None, samples[separator], _rows(path, chain(start, lines), separator))


def header_key(cell: str) -> str:
    """`Weight (0-1)` and `weight` are the same header."""
    return re.sub(r"\(.*\)|[\W_]", "", cell).casefold()


def find_columns(header: Sequence[str], columns: Columns) -> dict[str, int]:
    """The positions of those `columns` that the header names."""
    keys = [header_key(cell) for cell in header]
    positions = {}
    for column, names in columns.items():
        if name := next((name for name in names if name in keys), None):
            positions[column] = keys.index(name)
    return positions


def as_spreadsheet_text(name: str) -> str:
    """`read_table` undoes this."""
    return f"'{name}" if FORMULA.match(name) else name


def _rows(path: Path, lines: Iterable[Line], separator: str) -> Iterator[Row]:
    for number, cells in _split_tabs(lines) if separator == "\t" else _csv(path, lines, separator):
        if any(cells):
            yield number, cells


def _clean(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _split_tabs(lines: Iterable[Line]) -> Iterator[Row]:
    # Most TSV is written without quoting, so a quote is text unless it encloses a whole cell.
    for number, line in lines:
        cells = list(map(str.strip, line.split("\t")))
        if '"' in line or "'" in line:
            cells = [
                _clean(quoted[1].replace('""', '"') if (quoted := QUOTED_CELL.fullmatch(c)) else c)
                for c in cells
            ]
        yield number, cells


def _csv(path: Path, lines: Iterable[Line], separator: str) -> Iterator[Row]:
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            numbers.append(number)
            yield text

    try:
        for cells in csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True):
            yield numbers[0], list(map(_clean, cells))
            numbers.clear()
    except csv.Error as error:
        problem = f'{error}; enclose a cell that holds quotes in quotes, and double its own ("")'
        raise bad_line(path, numbers[0], problem) from error


def _sample(path: Path, lines: list[Line], separator: str) -> list[Row]:
    rows = []
    try:
        for row in _rows(path, lines, separator):
            rows.append(row)
    except InputError:
        pass  # Either the wrong separator, or a fault that reading the whole file will report.
    return rows


def _find_header(
    path: Path, sample: list[Row], required: Columns, optional: Columns
) -> tuple[Row, dict[str, int]] | None:
    for index, (number, cells) in enumerate(sample):
        positions = find_columns(cells, {**required, **optional})
        if not required.keys() <= positions.keys():
            continue
        for above, title in sample[:index]:
            if sum(map(bool, title)) >= max(len(required), sum(map(bool, cells))):
                raise bad_line(path, above, f"a full row above the header on line {number}")
        keys = [header_key(cell) for cell in cells]
        for position in positions.values():
            if keys.count(keys[position]) > 1:
                raise bad_line(path, number, f"two columns are named {cells[position]!r}")
        return (number, cells), positions
    return None


def _likeliest_separator(path: Path, samples: dict[str, list[Row]], width: int) -> str:
    fits = {
        separator: (sum(len(c) >= width for _, c in rows), sum(len(c) > 1 for _, c in rows))
        for separator, rows in samples.items()
    }
    best, *as_good = (separator for separator in fits if fits[separator] == max(fits.values()))
    if as_good and best != "\t":
        raise InputError(
            f"{path}: either {best!r} or {as_good[0]!r} could separate the columns; add a header"
        )
    return best


def _fit(path: Path, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    width = len(header)
    for number, cells in rows:
        if len(cells) != width:
            if any(cells[width:]):
                raise bad_line(
                    path,
                    number,
                    f"{len(cells)} cells under a header of {width}; "
                    "put quotes around a cell that holds the separator",
                )
            cells = (cells + [""] * width)[:width]
        if cells != header:  # Joined files repeat their header.
            yield number, cells
