"""The facts that a dialogue's own API results have stated so far."""

from collections import defaultdict
from collections.abc import Iterable

from kcmc.graph.triple import Subgraph, Triple


def subjects_of(results: Iterable[Triple]) -> list[str]:
    return list(dict.fromkeys(triple.head for triple in results))


class DialogueFacts:
    """They override the KB, and earlier results, per subject and predicate."""

    def __init__(self) -> None:
        self._objects: dict[tuple[str, str], list[str]] = {}
        self._about: defaultdict[str, dict[Triple, None]] = defaultdict(dict)

    def add(self, results: Iterable[Triple]) -> None:
        stated: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for triple in results:
            stated[triple.head, triple.relation].append(triple.tail)
            self._about[triple.head][triple] = self._about[triple.tail][triple] = None
        self._objects.update(stated)

    def objects(self, subject: str, predicate: str) -> list[str]:
        return self._objects.get((subject, predicate), [])

    def about(self, entity: str) -> list[Triple]:
        return [
            triple
            for triple in self._about.get(entity, ())
            if triple.tail in self._objects[triple.head, triple.relation]
        ]

    def over(self, entity: str, from_kb: Subgraph, cap: int) -> Subgraph:
        """The subgraph of `entity`: these facts first, then what they leave of the KB's."""
        if not self._objects:
            return from_kb
        standing = [triple for triple in from_kb if triple[:2] not in self._objects]
        return tuple((self.about(entity) + standing)[: cap or None])
