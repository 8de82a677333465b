"""The attention behind each word of a response, with the turns, tokens and triples it fell on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from kcmc.graph.triple import Triple
from kcmc.training.examples import Line, Token
from kcmc.training.responding import Response, Word


class ContextToken(NamedTuple):
    turn: int
    token: Token
    is_appended: bool
    """Whether KB integration added it to what was said."""


@dataclass(frozen=True)
class Readout:
    """Each matrix has a row per word. A row of weights sums to 1, less what Not-A-Fact took."""

    words: list[Word]
    turns: list[Line]
    tokens: list[ContextToken]
    triples: list[Triple]
    turn_weights: np.ndarray
    token_weights: np.ndarray
    triple_weights: np.ndarray
    gates: np.ndarray
    """γ1 (graph rather than context) and γ2 (generate rather than copy)."""

    @classmethod
    def of(cls, response: Response) -> Self:
        collated, choices = response.collated, response.choices
        batch, row = collated.batch, response.row
        turns = batch.context_turn[batch.context_ptr[row] : batch.context_ptr[row + 1]].tolist()
        tokens = []
        for number, turn in enumerate(turns):
            own = collated.tokens[batch.turn_ptr[turn] : batch.turn_ptr[turn + 1]]
            said = len(own) - len(collated.lines[turn].appended)
            tokens += [ContextToken(number, token, at >= said) for at, token in enumerate(own)]
        triples, triple_weights = _distinct_triples(response)
        return cls(
            words=response.words,
            turns=[collated.lines[turn] for turn in turns],
            tokens=tokens,
            triples=triples,
            turn_weights=_matrix([choice.turn_weights() for choice in choices]),
            token_weights=_matrix([choice.token_weights()[1] for choice in choices]),
            triple_weights=triple_weights,
            gates=np.array([choice.gates for choice in choices]),
        )

    def strongest_tokens(self, count: int) -> list[int]:
        return _strongest(self.token_weights, count, [])

    def strongest_triples(self, count: int) -> list[int]:
        """Those that words were copied from are always among them."""
        copied = [self.triples.index(word.triple) for word in self.words if word.triple]
        return _strongest(self.triple_weights, count, copied)


def _distinct_triples(response: Response) -> tuple[list[Triple], np.ndarray]:
    """A triple is in the graph of each of its ends, and gets the sum of its attention there."""
    attended = [choice.triple_weights() for choice in response.choices]
    found = [response.collated.triple(index) for index in attended[0][0].tolist()]
    places: dict[Triple, int] = {}
    columns = [places.setdefault(triple, len(places)) for triple in found if triple]
    is_fact = [triple is not None for triple in found]
    of_facts = _matrix([weights for _, weights in attended])[:, is_fact]
    summed = np.zeros((len(attended), len(places)))
    np.add.at(summed.T, np.array(columns, dtype=int), of_facts.T)
    return list(places), summed


def _strongest(weights: np.ndarray, count: int, always: list[int]) -> list[int]:
    """The `count` columns with the highest peaks, in their own order."""
    by_peak = np.argsort(-weights.max(0), kind="stable")
    kept = list(dict.fromkeys([*always, *by_peak[:count].tolist()]))
    return sorted(kept[: max(count, len(set(always)))])


def _matrix(rows: Sequence[torch.Tensor]) -> np.ndarray:
    return torch.stack(list(rows)).cpu().double().numpy()
