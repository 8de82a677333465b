"""KB integration (Maziad et al.): appending matching subjects and history to a user's turn."""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, Literal, TypeVar

from kcmc.graph.retrieval import KnowledgeBase

Mode = Literal["none", "all", "intersect"]
Item = TypeVar("Item")


def take(percent: int, items: Sequence[Item]) -> list[Item]:
    """The first `percent` of `items`, with halves rounded to even."""
    return list(items[: round(percent * len(items) / 100)])


class Integrator(Generic[Item]):
    """One dialogue's way through the paper's rules. `as_item` makes a token of a subject."""

    def __init__(
        self,
        kb: KnowledgeBase,
        mode: Mode,
        history: int,
        as_item: Callable[[str], Item],
        max_subjects: int | None = None,
    ) -> None:
        self._kb, self._mode, self._history, self._as_item = kb, mode, history, as_item
        self._max_subjects = max_subjects
        self._carried: list[Item] = []
        self.constraints: dict[str, str] = {}
        self.subjects: Sequence[str] = ()
        """What matched when the constraints last changed, or what an API call returned."""
        self.cut = 0
        """How many subjects the limit left out of the last turn."""

    def appended(
        self,
        said: Sequence[Item],
        entities: Iterable[str | None],
        results: Sequence[str] | None = None,
    ) -> list[Item]:
        """What follows the user's tokens. An API call's `results` replace the intersection."""
        found = None if self._mode == "none" else self._find(entities, results)
        subjects = [self._as_item(name) for name in (found or ())[: self._max_subjects]]
        self.cut = len(found or ()) - len(subjects)
        remembered = take(self._history, self._carried)
        if self._mode == "intersect":
            self._carried = remembered if found is None else subjects
            return self._carried
        self._carried = [*said, *subjects, *remembered]
        return subjects + remembered

    def _find(
        self, entities: Iterable[str | None], results: Sequence[str] | None
    ) -> Sequence[str] | None:
        predicates = self._kb.catalogue.predicates
        named = {predicates(name)[0]: name for name in entities if name and predicates(name)}
        self.constraints = self.constraints | named if self._mode == "intersect" else named
        if results is None and not named:
            return None
        self.subjects = (
            self._kb.intersect(self.constraints).subjects if results is None else results
        )
        return self.subjects
