"""Writing a file whole or not at all, and reading one back with a clear error."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from kcmc.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write that takes the place of `path` once the block has ended."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_model(path: Path, model: BaseModel, indent: int | None = None) -> None:
    with replacing(path) as partial:
        partial.write_text(model.model_dump_json(indent=indent), encoding="utf-8")


class _Versioned(BaseModel):
    format_version: int


def parse_model(kind: type[Model], content: bytes, path: Path, version: int | None = None) -> Model:
    try:
        if version and (found := _Versioned.model_validate_json(content).format_version) != version:
            raise InputError(f"{path} has format {found}; this kcmc reads format {version}")
        return kind.model_validate_json(content)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise InputError(f"{path} is damaged: {where} {problem['msg']}") from error
