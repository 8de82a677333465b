"""Learning a `Task` from training dialogues and their KB, by counting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import TypeVar

from kcmc.errors import InputError
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.graph.tokens import is_stop_word
from kcmc.graph.triple import Triple
from kcmc.graph.words import link_key
from kcmc.loaders.dialogue import SILENCE, Dialogue, Turn
from kcmc.training.constraints import wording
from kcmc.training.examples import Token
from kcmc.training.offers import learn_from_offers
from kcmc.training.settings import Settings
from kcmc.training.tagging import Domain, Tagger
from kcmc.training.task import Task, frame_keys

Key = TypeVar("Key")
Tagged = list[tuple[Turn, tuple[Token, ...]]]
Votes = defaultdict[Key, Counter[str | None]]


def learn_task(dialogues: Sequence[Dialogue], kb: KnowledgeBase, settings: Settings) -> Task:
    stated = (fact for turns in dialogues for turn in turns for fact in turn.results or ())
    learner = _Learner(dialogues, kb, {*kb.weights, *stated})
    learner.learn_calls()
    learner.learn_constraints(settings.constraints)
    if settings.learn_aliases:
        learner.learn_aliases()
    learner.learn_phrasing()
    learner.learn_ordinary_words(settings.min_count)
    task = learner.task
    order, everyday_names, task.refusals = learn_from_offers(dialogues, Domain(kb, task), settings)
    task.ordinary = sorted({*task.ordinary, *everyday_names})
    if settings.order_by:
        predicate = settings.order_by.removeprefix("-")
        learner.require_predicates([predicate], "order_by")
        task.order = predicate, settings.order_by.startswith("-")
    elif settings.order_results:
        task.order = order
    return task


def _agreed(votes: Votes[Key], share: float, least: int) -> dict[Key, str]:
    """The keys whose votes mostly name one thing. None is a vote against everything."""
    agreed = {}
    for key, counts in votes.items():
        winner, count = counts.most_common(1)[0]
        if winner and count >= max(least, share * counts.total()):
            agreed[key] = winner
    return agreed


class _Learner:
    def __init__(self, dialogues: Sequence[Dialogue], kb: KnowledgeBase, facts: set[Triple]):
        self._dialogues, self._kb, self._facts = dialogues, kb, facts
        self._predicates: defaultdict[str | None, set[str]] = defaultdict(set)
        self._objects: defaultdict[str, list[str]] = defaultdict(list)
        for _, relation, tail in facts:
            self._predicates[tail].add(relation)
            self._objects[relation].append(tail)
        self.task = Task()
        self._retag()

    def learn_calls(self) -> None:
        """Each argument's predicate; and, of those that are no value, which constrain nothing."""
        calls, uses, answered, said = [], Counter[str](), Counter[str](), Counter[str]()
        for tagged in self._tagged:
            heard = " "
            for (turn, tokens), (after, _) in pairwise([*tagged, (Turn("user", ""), ())]):
                if turn.is_api_call:
                    calls.append(tokens[1:])
                    unknown = [token.word for token in tokens[1:] if token.entity is None]
                    uses.update(unknown)
                    answered.update(unknown if after.results else ())
                    said.update(word for word in unknown if f" {link_key(word)} " in heard)
                elif turn.speaker == "user":
                    heard += link_key(turn.text) + " "
        self.task.fillers = sorted(
            word
            for word, count in uses.items()
            if answered[word] >= count / 2 or (count >= 20 and said[word] < count / 10)
        )
        for length, _ in Counter(map(len, calls)).most_common(1):
            for column in zip(*(call for call in calls if len(call) == length), strict=True):
                votes = Counter(
                    p for token in column for p in sorted(self._predicates[token.entity])
                )
                self.task.slots.append(slot := self._slot(votes))
                for token in column:
                    if slot and token.entity is None and token.word not in self.task.fillers:
                        self.task.absent[token.word] = slot

    def learn_constraints(self, declared: Sequence[str] | None) -> None:
        """A predicate constrains if the system goes on to honour the values that users name."""
        named, honoured = Counter[str](), Counter[str]()
        for tagged in self._tagged:
            latest: dict[str, str] = {}
            for turn, tokens in tagged:
                entities = [token.entity for token in tokens if token.entity]
                if turn.speaker == "user":
                    latest |= {p: entity for entity in entities for p in self._predicates[entity]}
                    continue
                subjects = [entity for entity in entities if entity in self._subjects]
                if turn.is_api_call or subjects:
                    for predicate, value in latest.items():
                        named[predicate] += 1
                        honoured[predicate] += (turn.is_api_call and value in entities) or any(
                            (subject, predicate, value) in self._facts for subject in subjects
                        )
                    latest = {}
        found = sorted(p for p in named if honoured[p] >= max(3, named[p] / 2))
        slots = [slot for slot in self.task.slots if slot]
        self.require_predicates(declared or (), "constraints")
        self.task.constraints = list(dict.fromkeys(slots + found if declared is None else declared))
        self.task.absent = {w: p for w, p in self.task.absent.items() if p in self.task.constraints}
        self.task.identifying = sorted(
            predicate
            for predicate, objects in self._objects.items()
            if predicate not in self.task.constraints and len(set(objects)) > len(objects) / 2
        )
        self._retag()

    def learn_aliases(self) -> None:
        """A word stands for a value that it resembles, if the system then takes that value up."""
        uses, followed = Counter[str](), Counter[tuple[str, str]]()
        for tagged in self._tagged:
            named = {token.entity for _, tokens in _said_by("user", tagged) for token in tokens}
            later: set[str] = set()
            words: dict[str, set[str]] = {}
            for turn, tokens in reversed(tagged):
                if turn.speaker == "user":
                    words |= dict.fromkeys(_unlinked(tokens), later - named)
                else:
                    later |= {t.entity for t in tokens if t.kind == "value" and t.entity}
            for word, values in words.items():
                uses[word] += 1
                followed.update((word, value) for value in values)
        for (word, value), count in sorted(followed.items(), key=lambda item: item[::-1]):
            alike = count >= max(2, uses[word] / 3) and SequenceMatcher(None, word, link_key(value))
            if alike and alike.ratio() >= 0.75:
                self.task.aliases[word] = value
        self._retag()

    def learn_phrasing(self) -> None:
        """How users speak of each predicate, how the system asks for it, and when it goes on."""
        cues: Votes[str] = defaultdict(Counter)
        frames: Votes[str] = defaultdict(Counter)
        questions: Votes[str] = defaultdict(Counter)
        silences: Votes[str] = defaultdict(Counter)
        for tagged in self._tagged:
            for (before, prompt), (turn, tokens) in pairwise([(Turn("user", ""), ()), *tagged]):
                if turn.speaker != "user":
                    continue
                words = [token.word for token in tokens]
                predicates = [self._constraint_of(token) for token in tokens]
                for at, predicate in enumerate(predicates):
                    if predicate or not is_stop_word(words[at]):
                        for key in frame_keys(words, at):
                            frames[key][predicate] += 1
                named = set(filter(None, predicates))
                # What follows "any" is about another predicate than the values named.
                about_values = tokens[: words.index("any")] if "any" in words else tokens
                for word in _unlinked(about_values, pairs=False):
                    cues[word].update(named if len(named) == 1 else ())
                if before.speaker == "system" and not before.is_api_call:
                    questions[wording(prompt)].update(sorted(named))
                    silences[wording(prompt)][SILENCE if turn.text == SILENCE else None] += 1
        self.task.frames = _agreed(frames, 0.75, 10)
        self.task.questions = _agreed(_cast(questions), 0.7, 5)
        self.task.continues = sorted(_agreed(silences, 0.9, 5))
        self.task.cues = _agreed(_cast(cues), 0.85, 5) | _agreed(self._own_names(), 1.0, 1)

    def learn_ordinary_words(self, min_count: int) -> None:
        """All that is common enough, apart from names, which `learn_from_offers` looks into."""
        owned = {tail for p in self.task.identifying for tail in self._objects[p]}
        names = set(map(link_key, self._subjects | owned))
        counts = Counter(
            part.word
            for tagged in self._tagged
            for _, tokens in tagged
            for token in tokens
            for part in ((token,) if token.kind == "name" else (token, *token.parts))
        )
        self.task.ordinary = sorted(
            word
            for word, count in counts.items()
            if is_stop_word(word) or (count >= min_count and link_key(word) not in names)
        )

    def require_predicates(self, predicates: Iterable[str], setting: str) -> None:
        for predicate in predicates:
            if predicate not in self._objects:
                known = ", ".join(sorted(self._objects))
                raise InputError(f"{setting}: there is no predicate {predicate!r}, only {known}")

    def _retag(self) -> None:
        self._subjects = {fact.head for fact in self._facts}
        domain = Domain(self._kb, self.task)
        self._tagged: list[Tagged] = []
        for dialogue in self._dialogues:
            tagger, tagged = Tagger(domain, marks_names=True), []
            for turn in dialogue:
                if turn.results:
                    tagger.add_results(turn.results)
                tagged.append((turn, tagger.tag(turn.text, lambda _: True)))
            self._tagged.append(tagged)

    def _slot(self, votes: Counter[str]) -> str | None:
        """The commonest predicate; of two that share their values, the one not yet taken."""
        free = [
            predicate for predicate, _ in votes.most_common() if predicate not in self.task.slots
        ]
        return free[0] if free else None

    def _constraint_of(self, token: Token) -> str | None:
        if token.kind != "value" or token.entity is None:
            return None
        own = self._predicates[token.entity] or {self.task.absent.get(token.entity, "")}
        return next((predicate for predicate in self.task.constraints if predicate in own), None)

    def _own_names(self) -> Votes[str]:
        """The words of each constraint's own name, such as "price" of hasPrice."""
        votes: Votes[str] = defaultdict(Counter)
        for predicate in self.task.constraints:
            spaced = "".join(f" {letter}" if letter.isupper() else letter for letter in predicate)
            for word in link_key(predicate if predicate.isupper() else spaced).split():
                if len(word) > 2 and not is_stop_word(word):
                    votes[word][predicate] += 1
        return votes


def _cast(votes: Votes[Key]) -> Votes[Key]:
    return defaultdict(Counter, {key: counts for key, counts in votes.items() if counts})


def _said_by(speaker: str, tagged: Tagged) -> Iterator[tuple[Turn, tuple[Token, ...]]]:
    return (pair for pair in tagged if pair[0].speaker == speaker)


def _unlinked(tokens: Sequence[Token], pairs: bool = True) -> list[str]:
    """The content words that name nothing and, with `pairs`, those side by side as well."""
    words = [
        token.word if token.entity is None and token.word.isalpha() else "" for token in tokens
    ]
    words = ["" if is_stop_word(word) else word for word in words]
    both = [f"{first} {second}" for first, second in pairwise(words) if pairs and first and second]
    return [*filter(None, words), *both]
