"""The part that each entity plays: subject, or object of which predicates."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from kcmc.graph.triple import Triple


class Catalogue:
    def __init__(self, triples: Iterable[Triple]) -> None:
        self.subjects: set[str] = set()
        uses: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for head, relation, tail in triples:
            self.subjects.add(head)
            uses[tail][relation] += 1
        self._predicates = {
            entity: tuple(sorted(counts, key=lambda relation: (-counts[relation], relation)))
            for entity, counts in uses.items()
        }

    def predicates(self, entity: str | None) -> tuple[str, ...]:
        """The predicates that `entity` is an object of, the commonest first."""
        return self._predicates.get(entity or "", ())
