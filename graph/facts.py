"""Distinct weighted triples on their way into the graph, and the limits on what a KB holds."""

import re
from collections.abc import Iterable
from typing import Self

from kcmc.errors import InputError

MAX_NAME_LENGTH = 1000  # At four bytes a character, this still fits Neo4j's 8 kB index keys.
MAX_RELATIONS = 5000  # A database has 65,535 relationship types in all, and never frees one.
MAX_TRIPLES = 5_000_000

CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def name_problem(name: str) -> str | None:
    """Why `name` cannot be an entity's, a relation's or a KB's, if it cannot."""
    if not name:
        return "is empty"
    if len(name) > MAX_NAME_LENGTH:
        return f"is longer than {MAX_NAME_LENGTH:,} characters"
    if CONTROL_CHARACTER.search(name):
        return "holds a tab, a line break or another control character"
    return None


class Facts:
    """Triples in order of first appearance. A duplicate keeps the highest weight given."""

    def __init__(self) -> None:
        self.weights: dict[tuple[str, str, str], float | None] = {}
        # Each name maps to itself, so that millions of triples share their strings.
        self.entities: dict[str, str] = {}
        self.relations: dict[str, str] = {}

    @classmethod
    def of(cls, triples: Iterable[tuple[str, str, str]]) -> Self:
        facts = cls()
        for triple in triples:
            facts.add(*triple)
        return facts

    def __len__(self) -> int:
        return len(self.weights)

    def add(self, head: str, relation: str, tail: str, weight: float | None = None) -> bool:
        """Returns whether the triple is new."""
        triple = (
            self.entities.get(head) or _admit(self.entities, head, "head"),
            self.relations.get(relation) or self._admit_relation(relation),
            self.entities.get(tail) or _admit(self.entities, tail, "tail"),
        )
        if triple in self.weights:
            earlier = self.weights[triple]
            if weight is not None and (earlier is None or weight > earlier):
                self.weights[triple] = weight
            return False
        if len(self.weights) == MAX_TRIPLES:
            raise InputError(f"one load holds at most {MAX_TRIPLES:,} triples")
        self.weights[triple] = weight
        return True

    def subjects(self) -> list[str]:
        return list(dict.fromkeys(head for head, _, _ in self.weights))

    def _admit_relation(self, relation: str) -> str:
        if len(self.relations) == MAX_RELATIONS:
            raise InputError(
                f"one load holds at most {MAX_RELATIONS:,} different relations; "
                "are the columns in the order head, relation, tail?"
            )
        return _admit(self.relations, relation, "relation")


def _admit(names: dict[str, str], name: str, role: str) -> str:
    if problem := name_problem(name):
        raise InputError(f"the {role} {problem}")
    names[name] = name
    return name
