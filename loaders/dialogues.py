"""Read a file of dialogues in any supported format."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.loaders.dailydialog import END_OF_TURN, read_dailydialog
from kcmc.loaders.dialogue import Dialogue
from kcmc.loaders.messages import read_message_lines
from kcmc.loaders.parlai import read_parlai
from kcmc.loaders.text import first_line, format_suffix
from kcmc.loaders.turn_table import read_turn_table

READERS: dict[str, Callable[[Path], Iterator[Dialogue]]] = {
    "dailydialog": read_dailydialog,
    "parlai": read_parlai,
    "convai2": read_parlai,
    "babi": read_parlai,
    "jsonl": read_message_lines,
    "csv": read_turn_table,
    "tsv": read_turn_table,
}
FORMAT_BY_SUFFIX = {".zip": "dailydialog", ".jsonl": "jsonl", ".json": "jsonl", ".csv": "csv"}


def read_dialogues(path: Path, format: str | None = None) -> list[Dialogue]:
    """Every dialogue in the file. Without `format`, the name and the first line decide."""
    reader = READERS.get((format or _guess_format(path)).lower())
    if reader is None:
        raise InputError(f"unknown dialogue format {format!r}; use one of {', '.join(READERS)}")
    dialogues = [dialogue for dialogue in reader(path) if dialogue]
    if not dialogues:
        raise InputError(f"{path} holds no dialogues")
    return dialogues


def _guess_format(path: Path) -> str:
    if format := FORMAT_BY_SUFFIX.get(format_suffix(path)):
        return format
    line = first_line(path)
    if line.startswith("{"):
        return "jsonl"
    if END_OF_TURN in line:
        return "dailydialog"
    return "parlai" if not line or re.match(r"\d+\s|text:|id:", line) else "csv"
