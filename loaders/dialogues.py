"""Read a file of dialogues in any supported format."""

from collections.abc import Callable, Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.loaders.dailydialog import END_OF_TURN, read_dailydialog
from kcmc.loaders.dialogue import Dialogue
from kcmc.loaders.parlai import read_numbered
from kcmc.loaders.text import format_suffix, read_lines

READERS: dict[str, Callable[[Path], Iterator[Dialogue]]] = {
    "dailydialog": read_dailydialog,
    "parlai": read_numbered,
    "convai2": read_numbered,
    "babi": read_numbered,
}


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
    if format_suffix(path) == ".zip":
        return "dailydialog"
    first = next((line for _, line in read_lines(path) if line.strip()), "")
    return "dailydialog" if END_OF_TURN in first else "parlai"
