"""What the benchmarks share: running the command, and writing tables into the docs."""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kcmc.training.experiments.presentation import markdown_table

KCMC = str(Path(sys.executable).with_name("kcmc"))
RESULTS = Path(__file__).with_name("results")
DOCS = Path(__file__).parents[1] / "docs"


def kcmc(*arguments: object) -> dict[str, Any]:
    return json.loads(subprocess.check_output([KCMC, *map(str, arguments), "--json"]))


def replace_table(page: str, name: str, rows: Sequence[Sequence[str]]) -> None:
    """Rewrites the table below the line `<!-- NAME -->`. The first row is its header."""
    marked = f"<!-- {name} -->\n{markdown_table(rows)}"
    path = DOCS / page
    text = re.sub(
        rf"<!-- {name} -->\n(\|.*\n)*", lambda _: marked, path.read_text(encoding="utf-8")
    )
    path.write_text(text, encoding="utf-8")
