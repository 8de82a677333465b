"""Other names for entities, kept in their `aliases` property."""

from collections.abc import Mapping, Sequence

from kcmc.errors import InputError
from kcmc.graph.connection import Database
from kcmc.graph.locking import lock_kb
from kcmc.graph.store import current_load


class UnknownEntityError(InputError):
    def __init__(self, kb: str, entity: str) -> None:
        super().__init__(f"KB {kb!r} has no entity named exactly {entity!r}")
        self.entity = entity


def add_aliases(db: Database, kb: str, aliases: Mapping[str, Sequence[str]]) -> int:
    """Give each entity its aliases, all or nothing. Returns how many were new."""
    rows = [[entity, list(dict.fromkeys(names))] for entity, names in aliases.items()]
    with lock_kb(db, kb) as locked:
        (record,) = locked.run("set_aliases", kb=kb, load=current_load(db, kb), rows=rows)
        found = set(record["found"])
        for entity in aliases:
            if entity not in found:
                raise UnknownEntityError(kb, entity)
    return record["added"]
