"""KBs whose rows are records with named fields: JSON Lines, and the result of a Cypher query."""

from collections.abc import Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.graph.connection import Database, use_or_connect
from kcmc.loaders.kb_row import KbRow, Skipped, parse_record
from kcmc.loaders.text import bad_line, read_json_lines, read_lines


def read_kb_json_lines(path: Path) -> Iterator[KbRow]:
    for number, record in read_json_lines(path):
        try:
            yield number, *parse_record(record)
        except InputError as error:
            raise bad_line(path, number, str(error)) from error


def read_cypher(path: Path, db: Database | None) -> Iterator[KbRow | Skipped]:
    """Run the query in the file, read-only, on the database that will hold the KB."""
    cypher = "".join(line for _, line in read_lines(path))
    with use_or_connect(db) as database:
        for number, record in enumerate(database.stream(cypher), 1):
            try:
                head, relation, tail, weight = parse_record(dict(record))
            except InputError as error:
                raise InputError(f"{path}, row {number} of its result: {error}") from error
            # Graphs are sparse: a node without the property asked for is no mistake.
            yield (
                (number, head, relation, tail, weight) if head and relation and tail else "no name"
            )
