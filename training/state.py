"""Following one task-oriented dialogue: its constraints, what matches them, what was offered."""

import math
from collections.abc import Sequence

from kcmc.graph.retrieval import Matches, Order
from kcmc.graph.triple import Triple
from kcmc.training import vocabulary
from kcmc.training.constraints import asked_by, stated_by_call, stated_by_user
from kcmc.training.examples import MARK_RUN, Mark, Token
from kcmc.training.facts import subjects_of
from kcmc.training.tagging import Tagger

# The most subjects that one search or API call brings back.
MAX_RESULTS = 100


def number_of(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


class DialogueState:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger, self._task = tagger, tagger.domain.task
        self._order = Order(*self._task.order) if self._task.order else None
        self._wanted: dict[str, str | None] = {}
        self.changed: set[str] = set()
        """The predicates that the user's last turn set, changed or dropped."""
        self._called: dict[str, str] | None = None
        self._results: list[str] | None = None
        self._results_are_new = False
        self._asked: str | None = None
        self.offered: list[str] = []
        """The subjects named so far, the latest last."""

    @property
    def constraints(self) -> dict[str, str]:
        return {predicate: value for predicate, value in self._wanted.items() if value}

    def receive(self, results: Sequence[Triple]) -> None:
        self._results, self._results_are_new = subjects_of(results), True

    def hear_user(self, tokens: Sequence[Token]) -> None:
        before = self.constraints
        stated = stated_by_user(tokens, self._asked, self._tagger)
        self.changed = {p for p, value in stated.items() if self._wanted.get(p, "") != value}
        self._wanted |= stated
        if self.constraints != before:
            self._results = None
        self._note_subjects(tokens)

    def hear_system(self, tokens: Sequence[Token], is_api_call: bool) -> None:
        self._results_are_new = False
        self._asked = None if is_api_call else asked_by(tokens, self._task)
        if is_api_call:
            self._called, self._results = stated_by_call(tokens, self._tagger), None
            self._wanted = dict.fromkeys(self._wanted) | self._called
        self._note_subjects(tokens)

    def search(self) -> Matches:
        """What the KB has for the constraints now."""
        return self._tagger.domain.kb.intersect(self.constraints, self._order, MAX_RESULTS)

    def matches(self) -> Matches | None:
        """The results of the last API call while they stand, and else the intersection."""
        if self._results is not None:
            found = Matches(tuple(self._results), len(self._results))
        elif self.constraints:
            found = self.search()
        else:
            return None
        return found._replace(subjects=tuple(sorted(found.subjects, key=self._stated_place)))

    def is_on_offer(self, name: str) -> bool:
        """Whether `name` is a subject that has come up, or one of its attributes."""
        found = self.matches()
        subjects = [*self.offered, *(found.subjects if found else ())]
        if name in subjects or self._tagger.facts.about(name):
            return True
        subgraph = self._tagger.domain.kb.subgraphs([name])[name]
        return any(triple.head in subjects for triple in subgraph)

    def subjects_in(self, tokens: Sequence[Token]) -> list[str]:
        names = (token.entity for token in tokens if token.kind != "value")
        return [name for name in names if name and self._tagger.is_subject(name)]

    def summary(self, max_subjects: int) -> tuple[tuple[Token, ...], int]:
        """The tokens that follow a user's turn, and how many subjects the limit left out.

        They are: each constraint, a word for how the search went, the subject under discussion
        and the next ones to offer.
        """
        tokens = [self._slot(number, p) for number, p in enumerate(self._task.constraints)]
        found = self.matches()
        subjects = found.subjects if found else ()
        fresh = [subject for subject in subjects if subject not in self.offered]
        if found:
            tokens.append(self._outcome(found, bool(fresh)))
        for current in self.offered[-1:]:
            marks = (Mark.CURRENT, Mark.STILL_MATCHES if current in subjects else Mark.NONE)
            tokens.append(self._tagger.token_of(current)._replace(marks=marks))
        for rank, subject in enumerate(fresh[:max_subjects]):
            place = Mark.RANK + min(rank, MARK_RUN - 1)
            tokens.append(self._tagger.token_of(subject)._replace(marks=(place,)))
        unseen = found.total - len(subjects) if found else 0
        return tuple(tokens), unseen + len(fresh[max_subjects:])

    def _slot(self, number: int, predicate: str) -> Token:
        word = vocabulary.ANY if predicate in self._wanted else vocabulary.UNSET
        value = self._wanted.get(predicate)
        token = self._tagger.token_of(value)._replace(kind="value") if value else Token(word, word)
        changed = Mark.CHANGED if predicate in self.changed else Mark.NONE
        return token._replace(marks=(Mark.SLOT + min(number, MARK_RUN - 1), changed))

    def _outcome(self, found: Matches, any_fresh: bool) -> Token:
        if not any_fresh:
            word = vocabulary.ALL_OFFERED if found.total else vocabulary.NO_MATCH
        else:
            word = vocabulary.ONE_MATCH if found.total == 1 else vocabulary.MATCHES
        marks = (
            Mark.FROM_CALL if self._results is not None else Mark.NONE,
            Mark.NEW_RESULTS if self._results_are_new else Mark.NONE,
            Mark.CALLED if self._called == self.constraints else Mark.NONE,
        )
        return Token(word, word, marks=marks)

    def _stated_place(self, subject: str) -> float:
        """Where the dialogue's own facts put a subject. Those that they do not rank come last."""
        if self._order is None:
            return math.inf
        numbers = map(number_of, self._tagger.facts.objects(subject, self._order.predicate))
        sign = -1 if self._order.descending else 1
        return min((sign * number for number in numbers if number is not None), default=math.inf)

    def _note_subjects(self, tokens: Sequence[Token]) -> None:
        for subject in self.subjects_in(tokens):
            self.offered = [*(name for name in self.offered if name != subject), subject]
