"""What every KB format is read into."""

import math
import re
from functools import lru_cache

from kcmc.errors import InputError
from kcmc.loaders.table import find_columns

KbRow = tuple[int, str, str, str, float | None]
"""The number of the line or row, then head, relation, tail and weight."""
Skipped = str
"""Stands for a row that is left out on purpose, and says why."""

HEADERS = {
    "head": ("head", "subject", "headentity", "start", "from", "source", "entity1", "h", "s"),
    "relation": ("relation", "predicate", "relationship", "rel", "property", "type", "r", "p"),
    "tail": ("tail", "object", "tailentity", "end", "to", "target", "entity2", "value", "t", "o"),
}
WEIGHT_HEADERS = {"weight": ("weight", "score", "confidence")}

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def parse_weight(value: object, decimal_comma: bool = False) -> float | None:
    """`decimal_comma` says that `1,234` is a little over one."""
    text = "" if value is None else str(value).strip()
    if not text:
        return None
    if not decimal_comma and MAYBE_THOUSANDS.fullmatch(text):
        raise InputError(
            f"the weight {text!r} is ambiguous; "
            f"write {text.replace(',', '.')} or {text.replace(',', '')}"
        )
    if NUMBER.fullmatch(text) and math.isfinite(weight := float(text.replace(",", "."))):
        return weight
    raise InputError(f"the weight {text[:40]!r} is not a number")


def parse_record(record: object) -> tuple[str, str, str, float | None]:
    """From `[head, relation, tail]`, perhaps with a weight, or from a mapping with those keys."""
    values: list[object] = []
    if isinstance(record, list):
        values = record
    elif isinstance(record, dict):
        values = [record[key] for key in _keys_of_columns(tuple(record))]
    if len(values) not in (3, 4):
        raise InputError("expected a head, a relation, a tail and perhaps a weight")
    head, relation, tail, weight = (*values, None)[:4]
    return _name(head), _name(relation), _name(tail), parse_weight(weight)


@lru_cache
def _keys_of_columns(keys: tuple[str, ...]) -> list[str]:
    positions = find_columns(keys, HEADERS | WEIGHT_HEADERS)
    return [keys[at] for at in positions.values()] if HEADERS.keys() <= positions.keys() else []


def _name(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or isinstance(value, str | int | float):
        return "" if value is None else str(value).strip()
    raise InputError(f"expected a name as text or a number, but found a {type(value).__name__}")
