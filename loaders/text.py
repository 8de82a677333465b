"""Lines of a UTF-8 text file, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from kcmc.errors import InputError

Line = tuple[int, str]
"""A line's number, from 1, and its text with the line end."""


def bad_line(path: Path, number: int, problem: str) -> InputError:
    return InputError(f"{path}, line {number}: {problem}")


def read_lines(path: Path) -> Iterator[Line]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        yield from number_lines(path, file)


def number_lines(path: Path, file: Iterable[str]) -> Iterator[Line]:
    number = 0
    try:
        for number, text in enumerate(file, 1):
            yield number, text
    except UnicodeDecodeError as error:
        number += 1 + error.object[: error.start].count(b"\n")
        raise bad_line(path, number, "not UTF-8 text; save the file as UTF-8") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise bad_line(path, number + 1, f"the gzip file is damaged: {error}") from error


def format_suffix(path: Path) -> str:
    """`.csv` for both `kb.csv` and `KB.CSV.GZ`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
