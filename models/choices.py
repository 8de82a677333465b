"""What decoding chose at each step, and the attention behind each word."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from kcmc.models.batch import END
from kcmc.models.mixture import Copies
from kcmc.models.reader import Attention
from kcmc.models.reading import Reading

Source = Literal["vocabulary", "context", "graph"]
_SOURCES: tuple[Source, ...] = ("vocabulary", "context", "graph")


class Chosen(NamedTuple):
    words: Tensor  # [hypotheses]
    parents: Tensor | None  # the hypotheses that they continue, if there are beams
    generated: Tensor  # [hypotheses, 1], the vocabulary's share of their probabilities


@dataclass(frozen=True)
class Moment:
    """One step of the whole batch."""

    reading: Reading
    attention: Attention
    gates: Tensor  # [hypotheses, 2], before the step's choice
    copies: Copies
    chosen: Chosen
    responses: list[int]  # the batch's rows that were still going

    @cached_property
    def sources(self) -> list[int]:
        words, parents, generated = self.chosen
        if parents is None:
            copied = self.copies.shares(words)
        else:
            # Any hypothesis of a response may be the parent of any of its new words.
            beams = len(words) // len(self.responses)
            by_rank = words.view(-1, beams).repeat_interleave(beams, 0).unbind(1)
            rank = torch.arange(len(words), device=words.device) % beams
            copied = torch.stack(list(map(self.copies.shares, by_rank)), 1)[parents, rank]
        return torch.cat([generated, copied], 1).argmax(1).tolist()


@dataclass(slots=True)
class Choice:
    """One generated word. Its source and attention are looked up only when asked for."""

    word: int
    _moment: Moment
    _place: int  # among the moment's words
    _row: int  # the hypothesis that it continues

    @property
    def source(self) -> Source:
        return _SOURCES[self._moment.sources[self._place]]

    @property
    def gates(self) -> tuple[float, float]:
        """γ1 (graph rather than context) and γ2 (generate rather than copy)."""
        from_graph, generate = self._moment.gates[self._row].tolist()
        return from_graph, generate

    def turn_weights(self) -> Tensor:
        """The attention on each turn of the context, oldest first."""
        reading = self._moment.reading
        return self._moment.attention.turns[reading.packed_row == self._row]

    def token_weights(self) -> tuple[Tensor, Tensor, Tensor]:
        """The context's tokens in the batch, their word attention and their graph attention."""
        tokens, attention = self._moment.reading.row_tokens, self._moment.attention
        own = tokens.owner == self._row
        return tokens.item[own], attention.words[own], attention.graphs[own]

    def triple_weights(self) -> tuple[Tensor, Tensor]:
        """The context's triples in the batch, and the attention on each."""
        triples = self._moment.reading.row_triples
        own = triples.owner == self._row
        return triples.item[own], self._moment.attention.triples[own]

    def copied_from(self) -> int:
        """The batch's token or triple, by `source`, that gave this word the most weight."""
        reading, (_, term, word, weight) = self._moment.reading, self._moment.copies.offers
        offered = (term == 2 * self._row + (self.source == "graph")) & (word == self.word)
        return int(reading.offer_item[int(weight.where(offered, -1.0).argmax())])


def trace_back(moments: list[Moment], rows: int, beams: int) -> list[list[Choice]]:
    """Each row's best response, without its END."""
    responses: list[list[Choice]] = [[] for _ in range(rows)]
    beam = [0] * rows
    for moment in reversed(moments):
        chosen, words = moment.chosen, moment.chosen.words.tolist()
        parents = range(len(words)) if chosen.parents is None else chosen.parents.tolist()
        for place, row in enumerate(moment.responses):
            at = place * beams + beam[row]
            beam[row] = parents[at] % beams
            if words[at] != END:
                responses[row].append(Choice(words[at], moment, at, parents[at]))
    return [response[::-1] for response in responses]
