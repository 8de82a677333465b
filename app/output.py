"""How commands talk: results on stdout, progress on stderr."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
KbOption = Annotated[str, typer.Option("--kb", help="The knowledge base's name.")]


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)


def report(figures: Mapping[str, Any], as_json: bool) -> None:
    """Print a command's result, as one JSON object or a line per key."""
    if as_json:
        print_json(figures)
        return
    width = max(map(len, figures), default=0)
    for name, value in figures.items():
        shown = round(value, 4) if isinstance(value, float) else value
        print(f"{name.replace('_', ' '):{width}}  {shown}")


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
