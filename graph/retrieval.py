"""A live view of one KB: its names, each entity's subgraph, and predicate intersections."""

import hashlib
import json
import logging
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property, lru_cache
from sys import intern
from typing import NamedTuple, TypeVar

from kcmc.errors import GraphUnavailableError
from kcmc.graph.catalogue import Catalogue
from kcmc.graph.connection import Database
from kcmc.graph.linking import Lexicon
from kcmc.graph.store import current_load, read_weights
from kcmc.graph.tokens import detokenize, lemma, tokenize
from kcmc.graph.triple import Subgraph, Triple

log = logging.getLogger(__name__)

DEFAULT_MAX_TRIPLES = 20
_NO_LIMIT = 2**31 - 1

Result = TypeVar("Result")


class Order(NamedTuple):
    """Subjects sorted by the number that a predicate gives them."""

    predicate: str
    descending: bool = True


class Matches(NamedTuple):
    subjects: tuple[str, ...]
    total: int
    """How many match, which is more than `subjects` holds if a limit cut them."""


class TokenGraph(NamedTuple):
    token: str
    entity: str | None
    triples: Subgraph
    """Empty for Not-A-Fact."""


class KnowledgeBase:
    """Answers are cached until `refresh` finds that someone has committed an edit.

    `max_triples` caps each subgraph (0 lifts the cap), and `frequency` ranks its far ends.
    `patience` is how many seconds a query waits for a server that has gone away.
    Use it from one thread at a time.
    """

    def __init__(
        self,
        db: Database,
        name: str,
        *,
        max_triples: int = DEFAULT_MAX_TRIPLES,
        frequency: Mapping[str, int] | None = None,
        cache: bool = True,
        patience: float = 0.0,
    ) -> None:
        self.db, self.name, self.cache = db, name, cache
        self.edition = 0
        """Goes up whenever what was read before may be out of date."""
        self._max_triples, self._frequency, self._patience = max_triples, frequency, patience
        self._version: Hashable = None
        self._checked = 0.0
        self.refresh()

    def refresh(self, max_age: float = 0.0) -> None:
        """Notice edits, unless the last look was under `max_age` seconds ago."""
        if self.edition and time.monotonic() - self._checked < max_age:
            return
        version = self._patiently(self.db.version)
        if version != self._version:
            self._forget()
        self._version, self._checked = version, time.monotonic()

    def rank_by(self, frequency: Mapping[str, int]) -> None:
        self._frequency = frequency
        self._subgraphs.clear()

    @property
    def entities(self) -> list[str]:
        return self._names[0]

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon(*self._names, lemma=lemma)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.weights)

    @cached_property
    def weights(self) -> dict[Triple, float]:
        """The whole KB."""
        return self._patiently(lambda: read_weights(self.db, self.name))

    def fingerprint(self) -> str:
        """A digest of everything that linking, retrieval and intersection depend on."""
        names, aliases = self._names
        content = json.dumps([names, sorted(aliases), sorted(self.weights.items())])
        return hashlib.sha256(content.encode()).hexdigest()

    def subgraphs(self, entities: Iterable[str]) -> dict[str, Subgraph]:
        """Each entity's ranked triples. All that are not cached go to Neo4j in one query."""
        wanted = list(dict.fromkeys(entities))
        known = self._subgraphs if self.cache else {}
        found = {entity: known[entity] for entity in wanted if entity in known}
        if missing := [entity for entity in wanted if entity not in found]:
            cap = self._max_triples or _NO_LIMIT
            (graphs,) = self._read(
                "subgraphs", entities=missing, cap=cap, frequency=self._frequency
            )
            for near, far_ends, relations, directions in graphs:
                # The driver makes a string of its own for every mention of a name.
                columns = map(intern, far_ends), map(intern, relations), directions
                found[near] = tuple(
                    {
                        Triple(near, relation, far) if outgoing else Triple(far, relation, near): 0
                        for far, relation, outgoing in zip(*columns, strict=True)
                    }
                )
                # Names that the KB lacks come from users, without end, so they are not kept.
                if found[near]:
                    known[near] = found[near]
        return found

    def mentions(self, text: str) -> list[tuple[str, str | None]]:
        """Each token of `text` with the entity that it names. A linked phrase is one token."""
        pieces = tokenize(text)
        spans = self.lexicon.link([piece.text for piece in pieces])
        return [(detokenize(pieces[span.start : span.end]).lstrip(), span.entity) for span in spans]

    def retrieve(self, text: str) -> list[TokenGraph]:
        mentions = self.mentions(text)
        found = self.subgraphs(entity for _, entity in mentions if entity)
        return [TokenGraph(token, name, found[name] if name else ()) for token, name in mentions]

    def intersect(
        self, constraints: Mapping[str, str], order: Order | None = None, limit: int = _NO_LIMIT
    ) -> Matches:
        """The subjects that have, for each predicate of `constraints`, its object."""
        intersect = self._cached_intersect if self.cache else self._intersect
        return intersect(tuple(sorted(constraints.items())), order, limit)

    def _intersect(
        self, constraints: tuple[tuple[str, str], ...], order: Order | None, limit: int
    ) -> Matches:
        subjects, total = self._read(
            "intersect",
            constraints=list(map(list, constraints)),
            orderBy=order and order.predicate,
            sign=1 if order is None or order.descending else -1,
            limit=limit,
        )
        return Matches(tuple(subjects), total)

    @cached_property
    def _names(self) -> tuple[list[str], list[tuple[str, str]]]:
        names, aliases = self._read("lexicon")
        return names, [(alias, name) for group in aliases for alias, name in group]

    def _forget(self) -> None:
        self._load = self._patiently(lambda: current_load(self.db, self.name))
        self.edition += 1
        self._subgraphs: dict[str, Subgraph] = {}
        self._cached_intersect = lru_cache(maxsize=8192)(self._intersect)
        for name in ("lexicon", "catalogue", "weights", "_names"):
            vars(self).pop(name, None)

    def _read(self, query: str, **parameters: object) -> tuple:
        """A query's one record. If the KB was replaced under it, it may have seen half of each."""
        while True:
            records = self._patiently(lambda: self.db.read(query, kb=self.name, **parameters))
            if self._patiently(lambda: current_load(self.db, self.name)) == self._load:
                return tuple(records[0])
            self._forget()

    def _patiently(self, action: Callable[[], Result]) -> Result:
        deadline = None
        while True:
            try:
                return action()
            except GraphUnavailableError as error:
                if deadline is None and self._patience:
                    log.warning("%s; waiting up to %d s for it", error, self._patience)
                    deadline = time.monotonic() + self._patience
                if deadline is None or time.monotonic() > deadline:
                    raise
                time.sleep(1.0)
