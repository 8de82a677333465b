"""Read a KB file in any supported format."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.graph.connection import Database
from kcmc.graph.facts import Facts
from kcmc.loaders.conceptnet import read_conceptnet
from kcmc.loaders.kb_records import read_cypher, read_kb_json_lines
from kcmc.loaders.kb_row import KbRow, Skipped
from kcmc.loaders.kb_tables import HEAD_FIRST, RELATION_FIRST, read_babi_kb, read_kb_table
from kcmc.loaders.text import first_line, format_suffix

FORMAT_BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".nt": "ntriples",
    ".ttl": "turtle",
    ".cypher": "cypher",
}
FORMAT_BY_FIRST_LINE = {r"/a/\[": "conceptnet", r"\d+ +\S+ +R_\S+\s": "babi", r'\{\s*"': "jsonl"}
WORD_BREAK = re.compile(r"[\s_]")
ROWS_PER_NOTE = 2_000_000

logger = logging.getLogger(__name__)


def read_kb(
    path: Path,
    format: str | None = None,
    language: str | None = None,
    single_word: bool = False,
    db: Database | None = None,
) -> tuple[Facts, Counter[Skipped]]:
    """The file's distinct triples, and how many rows were left out for each reason."""
    format = (format or _guess_format(path)).lower()
    facts, skipped = Facts(), Counter[Skipped]()
    for count, row in enumerate(_rows(path, format, language, db), 1):
        if count % ROWS_PER_NOTE == 0:
            logger.info("Read %s rows and kept %s triples", f"{count:,}", f"{len(facts):,}")
        if isinstance(row, Skipped):
            skipped[row] += 1
            continue
        number, head, relation, tail, weight = row
        if single_word and (WORD_BREAK.search(head) or WORD_BREAK.search(tail)):
            skipped["more than one word"] += 1
            continue
        try:
            if not facts.add(head, relation, tail, weight):
                skipped["duplicate"] += 1
        except InputError as error:
            unit = "triple" if format in ("ntriples", "turtle", "cypher") else "line"
            raise InputError(f"{path}, {unit} {number}: {error}") from error
    if not facts:
        reasons = "".join(f"; skipped {count:,}: {reason}" for reason, count in skipped.items())
        raise InputError(f"{path} holds no triples to load{reasons}")
    return facts, skipped


def _guess_format(path: Path) -> str:
    if format := FORMAT_BY_SUFFIX.get(format_suffix(path)):
        return format
    line = first_line(path)
    return next((f for start, f in FORMAT_BY_FIRST_LINE.items() if re.match(start, line)), "csv")


def _rows(
    path: Path, format: str, language: str | None, db: Database | None
) -> Iterator[KbRow | Skipped]:
    if language and format not in ("conceptnet", "ntriples", "turtle"):
        raise InputError(f"--language is for ConceptNet's dump and RDF, and {path} is {format}")
    match format:
        case "csv" | "tsv":
            return read_kb_table(path)
        case "head-first":
            return read_kb_table(path, HEAD_FIRST)
        case "relation-first":
            return read_kb_table(path, RELATION_FIRST)
        case "babi":
            return read_babi_kb(path)
        case "conceptnet":
            return read_conceptnet(path, language or "en")
        case "jsonl":
            return read_kb_json_lines(path)
        case "ntriples" | "turtle":
            from kcmc.loaders.rdf import read_rdf

            return read_rdf(path, format, language or "en")
        case "cypher":
            return read_cypher(path, db)
    raise InputError(f"unknown KB format {format!r}; `kcmc ingest --help` lists the formats")
