"""Batches of whole dialogues, fetched ahead of the step that needs them."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from threading import Lock
from typing import NamedTuple, TypeVar

from kcmc.training.collate import Collated, Collator
from kcmc.training.examples import Example, Part, targets_of
from kcmc.training.threads import prefetched

# An edit to the KB reaches the batches after at most this long, plus those already fetched.
_MAX_AGE_SECONDS = 2.0
# Dialogues are sorted by length within pools of this many batches, which keeps epochs random.
_POOL = 50

Result = TypeVar("Result")


class Share(NamedTuple):
    """Some responses of one dialogue, and about how many words the longest has."""

    example: int
    responses: tuple[int, ...]
    longest: int


Plan = list[list[Share]]


class Fetched(NamedTuple):
    """One batch of a plan, with the dialogues behind it."""

    shares: list[Share]
    parts: list[Part]
    collated: Collated


def shares_of(examples: Sequence[Example], batch_size: int) -> list[Share]:
    """Each dialogue's responses, split evenly where they would overfill a batch."""
    shares = []
    for number, example in enumerate(examples):
        targets = targets_of(example)
        count = -(-len(targets) // batch_size)
        for part in range(count):
            own = targets[part * len(targets) // count : (part + 1) * len(targets) // count]
            shares.append(Share(number, own, max(len(example[at].text.split()) for at in own)))
    return shares


def plan_batches(shares: Sequence[Share], batch_size: int, seed: str | None = None) -> Plan:
    """Batches of `batch_size` responses on average; shuffled if there is a `seed`.

    A batch takes as many decoder steps as its longest response, so like lengths go together.
    """
    chance, order = random.Random(seed), list(shares)
    if seed is not None:
        chance.shuffle(order)
    responses = sum(len(share.responses) for share in order)
    pool = max(1, round(_POOL * batch_size * len(order) / max(responses, 1)))
    plan: Plan = []
    room = 0
    for start in range(0, len(order), pool):
        for share in sorted(order[start : start + pool], key=lambda share: share.longest):
            # What a batch lacks or has too many is made up for by the next.
            if not plan or room < len(share.responses) / 2:
                plan.append([])
                room += batch_size
            plan[-1].append(share)
            room -= len(share.responses)
    if seed is not None:
        chance.shuffle(plan)
    return plan


class DialogueLoader:
    """PyG batches of one split. Iterating gives one shuffled epoch, for a model of your own."""

    # Loaders of different splits share a KB's caches, each from a thread of its own.
    _lock = Lock()

    def __init__(self, examples: Sequence[Example], collator: Collator) -> None:
        self.examples, self.collator = examples, collator
        self.shares = shares_of(examples, collator.settings.batch_size)
        self._epochs = 0

    def __iter__(self) -> Iterator[Collated]:
        self._epochs += 1
        return self.training_batches(self.epoch(self._epochs - 1))

    def epoch(self, number: int) -> list[tuple[list[Share], str]]:
        """An epoch's batches, each with its seed. They depend on nothing that came before."""
        settings = self.collator.settings
        seed = f"{settings.seed}/{number}"
        plan = plan_batches(self.shares, settings.batch_size, seed)
        return [(shares, f"{seed}/{place}") for place, shares in enumerate(plan)]

    def training_batches(self, jobs: Iterable[tuple[list[Share], str]]) -> Iterator[Collated]:
        def collate(job: tuple[list[Share], str]) -> Collated:
            return self._collate(job[0], lambda parts: self.collator.for_training(parts, job[1]))[1]

        return prefetched(collate, jobs)

    def batches(
        self, plan: Plan, collate: Callable[[Sequence[Part]], Collated]
    ) -> Iterator[Fetched]:
        return prefetched(lambda shares: Fetched(shares, *self._collate(shares, collate)), plan)

    def read_ahead(self, plan: Plan) -> None:
        self._collate([share for shares in plan for share in shares], self.collator.read_ahead)

    def _collate(
        self, shares: list[Share], collate: Callable[[Sequence[Part]], Result]
    ) -> tuple[list[Part], Result]:
        with self._lock:
            self.collator.knowledge.refresh(_MAX_AGE_SECONDS)
            parts = [Part(self.examples[share.example], share.responses) for share in shares]
            return parts, collate(parts)
