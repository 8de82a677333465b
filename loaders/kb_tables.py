"""KBs with a triple a line: CSV and TSV, ConceptNet 100k and the two KBs of dialog bAbI."""

import re
from collections.abc import Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.loaders.conceptnet import CORE_RELATIONS
from kcmc.loaders.kb_row import HEADERS, WEIGHT_HEADERS, KbRow, parse_weight
from kcmc.loaders.table import Row, header_key, read_table
from kcmc.loaders.text import bad_line, read_lines

BABI_LINE = re.compile(r"\s*\d+ +(\S+) +(\S+)[ \t]+([^\t]*\S)\s*")
HEAD_FIRST = {"head": 0, "relation": 1, "tail": 2, "weight": 3}
RELATION_FIRST = {"relation": 0, "head": 1, "tail": 2, "weight": 3}
RELATION_LAST = {"head": 0, "tail": 1, "relation": 2, "weight": 3}


def read_kb_table(path: Path, order: dict[str, int] | None = None) -> Iterator[KbRow]:
    """`order` places the columns of a file that has no header."""
    table = read_table(path, HEADERS, WEIGHT_HEADERS)
    positions = table.positions or order or _guess_order(path, table.sample)
    head, relation, tail = (positions[column] for column in HEADERS)
    weight_at = positions.get("weight")
    for number, cells in table.rows:
        if table.positions is None and (not any(cells[2:]) or any(cells[4:])):
            hint = ". A title needs a header below it" if number == table.sample[0][0] else ""
            raise bad_line(
                path,
                number,
                "expected head, relation, tail and perhaps a weight, between tabs, commas or "
                f"semicolons, but found {sum(map(bool, cells))} cell(s){hint}",
            )
        weight = None
        if weight_at is not None and weight_at < len(cells):
            try:
                weight = parse_weight(cells[weight_at], decimal_comma=table.separator == ";")
            except InputError as error:
                raise bad_line(path, number, str(error)) from error
        yield number, cells[head], cells[relation], cells[tail], weight


def read_babi_kb(path: Path) -> Iterator[KbRow]:
    for number, line in read_lines(path):
        if match := BABI_LINE.fullmatch(line):
            yield number, match[1], match[2], match[3], None
        elif line.strip():
            raise bad_line(path, number, "expected a number, a subject, a relation and an object")


def _guess_order(path: Path, sample: list[Row]) -> dict[str, int]:
    rows = [cells for _, cells in sample if len(cells) >= 3]
    if not rows:
        return HEAD_FIRST
    for order in (HEAD_FIRST, RELATION_FIRST, RELATION_LAST):
        if all(cells[order["relation"]] in CORE_RELATIONS for cells in rows):
            return order
    header_words = {word for words in HEADERS.values() for word in words if len(word) > 1}
    first, *others = rows
    looks_like_header = sum(header_key(cell) in header_words for cell in first[:3]) >= 2
    if looks_like_header and all(cells[1] != first[1] for cells in others):
        raise bad_line(
            path,
            next(number for number, cells in sample if cells is first),
            "this looks like a header, but it lacks one of head, relation and tail; "
            "rename the columns, or pass --format head-first if it is a triple",
        )
    return HEAD_FIRST
