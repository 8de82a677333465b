"""Lines of a UTF-8 text file, gzipped or not."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kcmc.errors import InputError

Line = tuple[int, str]
"""A line's number, from 1, and its text with the line end."""


def bad_line(path: Path, number: int, problem: str) -> InputError:
    return InputError(f"{path}, line {number}: {problem}")


def check_is_file(path: Path) -> None:
    # A pipe would not do: the format is told from a first look at the file.
    if not path.is_file():
        raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")


def read_lines(path: Path) -> Iterator[Line]:
    check_is_file(path)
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


def first_line(path: Path) -> str:
    """The first line that is not blank."""
    return next((line.strip() for _, line in read_lines(path) if line.strip()), "")


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Numbers come back as they were written, as text, so that `1.10` can be a name."""
    for number, line in read_lines(path):
        if line.strip():
            try:
                yield number, json.loads(line, parse_int=str, parse_float=str)
            except (json.JSONDecodeError, RecursionError) as error:
                problem = f"expected one JSON value a line: {getattr(error, 'msg', error)}"
                raise bad_line(path, number, problem) from error
