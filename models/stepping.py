"""Taking a decoder step: plainly, or from drafts that were worked out ahead."""

from collections import deque
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.batch import END
from kcmc.models.decoder import State
from kcmc.models.mixture import Distribution, offers
from kcmc.models.network import Network, Step
from kcmc.models.products import Products
from kcmc.models.reading import Reading
from kcmc.models.search import Hypotheses
from kcmc.models.word_gates import WordGates

_MOST_DRAFTS = 16


@dataclass(frozen=True)
class Stepper:
    """One batch's way from a state and the last words to the next state and P(y)."""

    model: Network
    memory: Any
    word_gates: WordGates
    products: Products

    def __call__(
        self,
        state: State,
        hypotheses: Hypotheses,
        reading: Reading,
        output: nn.Linear | None = None,
    ) -> tuple[Step, Distribution]:
        model, gates = self.model, self.word_gates.of(hypotheses.words)
        step = model.step(state, gates, self.memory, reading, self.products)
        offered = offers(reading, step.attention)
        return step, model.mixture(step.features, offered, self.products, output)


class _Draft(NamedTuple):
    after: Tensor  # the word that it follows
    step: Step
    mixed: Distribution


class Lookahead:
    """`Stepper`'s steps for one greedy response, with one read of the output layer for many words.

    That layer is most of what a step reads from memory. So the decoder runs ahead on guesses made
    with `shortlist`, its first few rows, and the whole layer then gives all those steps their P(y)
    in one product. A draft is used only if the word before it turns out to be the guessed one.
    """

    def __init__(self, stepper: Stepper, shortlist: nn.Linear) -> None:
        self._stepper, self._shortlist = stepper, shortlist
        self._drafts, self._most = deque[_Draft](), _MOST_DRAFTS

    def __call__(
        self, state: State, hypotheses: Hypotheses, reading: Reading
    ) -> tuple[Step, Distribution]:
        if self._drafts and not self._drafts[0].after.equal(hypotheses.words):
            # Halving bounds what a model of many rare words can waste.
            self._drafts, self._most = deque(), max(1, self._most // 2)
        if not self._drafts:
            self._drafts = self._completed(self._run_ahead(state, copy(hypotheses), reading))
        return self._drafts.popleft()[1:]

    def _run_ahead(self, state: State, guesses: Hypotheses, reading: Reading) -> list[_Draft]:
        drafts, words = [], self._stepper.word_gates.words
        for _ in range(min(guesses.steps_left, self._most)):
            step, mixed = self._stepper(state, guesses, reading, self._shortlist)
            drafts.append(_Draft(guesses.words, step, mixed))
            guesses.extend(mixed.copies.added_to(mixed.generated_over(words)))
            if guesses.words.item() == END:
                break
            state = step.state
        return drafts

    def _completed(self, drafts: list[_Draft]) -> deque[_Draft]:
        features = torch.cat([draft.step.features for draft in drafts])
        softmaxes = self._stepper.model.mixture.softmax(features, self._stepper.products).split(1)
        return deque(
            _Draft(after, step, mixed._replace(softmax=softmax))
            for (after, step, mixed), softmax in zip(drafts, softmaxes, strict=True)
        )
