"""Files of `alias,entity` rows."""

from collections import defaultdict
from pathlib import Path

from kcmc.errors import InputError
from kcmc.graph.aliases import UnknownEntityError, add_aliases
from kcmc.graph.connection import Database
from kcmc.graph.facts import name_problem
from kcmc.loaders.table import read_table
from kcmc.loaders.text import bad_line

HEADERS = {"alias": ("alias", "aliases", "synonym"), "entity": ("entity", "name", "canonical")}
MAX_ALIASES = 250_000  # They are written in one transaction.


def load_aliases(db: Database, kb: str, path: Path) -> dict[str, int]:
    """Add the file's aliases to the KB, all or nothing."""
    table = read_table(path, HEADERS)
    positions = table.positions or {"alias": 0, "entity": 1}
    aliases: dict[str, list[str]] = defaultdict(list)
    line_of: dict[str, int] = {}
    for count, (number, cells) in enumerate(table.rows):
        if count == MAX_ALIASES:
            raise bad_line(path, number, f"a file holds at most {MAX_ALIASES:,} aliases")
        if table.positions is None and (len(cells) < 2 or any(cells[2:])):
            raise bad_line(path, number, "expected two cells: an alias, then its entity")
        alias, entity = cells[positions["alias"]], cells[positions["entity"]]
        if problem := name_problem(alias):
            raise bad_line(path, number, f"the alias {problem}")
        aliases[entity].append(alias)
        line_of.setdefault(entity, number)
    if not aliases:
        raise InputError(f"{path} holds no aliases")
    try:
        added = add_aliases(db, kb, aliases)
    except UnknownEntityError as error:
        raise bad_line(path, line_of[error.entity], f"{error}; rows are alias, entity") from error
    return {"aliases": sum(len(set(names)) for names in aliases.values()), "added": added}
