"""The output distribution: generate a word, or copy one from the context or from a triple."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.dropout import Dropout
from kcmc.models.products import Products
from kcmc.models.ragged import group_sum
from kcmc.models.reader import Attention
from kcmc.models.reading import Reading
from kcmc.models.sizes import Sizes


class Offers(NamedTuple):
    """The words that could be copied, each with its row and its attention."""

    row: Tensor
    word: Tensor
    weight: Tensor

    def on(self, words: Tensor) -> Tensor:
        """The attention on the offers of each row's word: [rows] -> [rows]."""
        wanted = self.word == words.index_select(0, self.row)
        return group_sum(self.weight * wanted, self.row, words.shape[0])


def offers(reading: Reading, attention: Attention) -> tuple[Offers, Offers]:
    """Equations 16 and 17, before the sum per word. Not-A-Fact is never a word."""
    return (
        Offers(reading.row_tokens.owner, reading.token_word, attention.words),
        Offers(reading.row_triples.owner, reading.triple_word, attention.triples * reading.is_fact),
    )


def in_sequence(steps: Sequence[Offers], rows: Sequence[int]) -> Offers:
    """The offers of several steps, with each step's rows after those of the step before."""
    starts = accumulate(rows[:-1], initial=0)
    moved = (step._replace(row=step.row + start) for step, start in zip(steps, starts, strict=True))
    return Offers(*map(torch.cat, zip(*moved, strict=True)))


class Distribution(NamedTuple):
    """P(y) of each row, as three terms that are summed only where they are needed."""

    generated: Tensor  # [rows, vocabulary]
    copies: tuple[Offers, Offers]  # from the context and from the graph
    factors: tuple[Tensor, Tensor, Tensor]  # [rows] each, of those three
    gates: Tensor  # [rows, 2], γ1 and γ2

    def shares(self, words: Tensor) -> Tensor:
        """The three terms for one word of each row: [rows] -> [rows, 3]."""
        known = words < self.generated.shape[1]
        generated = self.generated.gather(1, (words * known)[:, None]).squeeze(1) * known
        terms = [generated, *(part.on(words) for part in self.copies)]
        return torch.stack(terms, 1) * torch.stack(self.factors, 1)

    def over(self, words: int) -> Tensor:
        """P(y) of the vocabulary and the extra words: [rows, words]."""
        factor, *copy_factors = self.factors
        padding = 0, words - self.generated.shape[1]
        total = nn.functional.pad(self.generated, padding).mul_(factor[:, None])
        flat = total.view(-1)
        for part, factor in zip(self.copies, copy_factors, strict=True):
            weights = part.weight * factor.index_select(0, part.row)
            flat.index_add_(0, part.word.add(part.row, alpha=words), weights)
        return total


class Mixture(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.w_1 = nn.Linear(sizes.hidden + sizes.read, sizes.vocabulary)
        self._design = sizes.design
        self._sources = self._design.copies_context + self._design.copies_triples
        if self._sources:
            self.gates = nn.Linear(sizes.hidden + sizes.read, self._sources)  # W_2 and W_3
        self.dropout = Dropout(sizes.dropout)

    def forward(
        self, features: Tensor, copies: tuple[Offers, Offers], products: Products
    ) -> Distribution:
        features, triples = self.dropout(features), copies[1]
        generated = products(self.w_1, features).softmax(1)  # Equation 15
        gates = self._gates(features)
        from_graph, generate = gates.unbind(1)
        # The attention that Not-A-Fact takes falls to the context, or to the vocabulary in a
        # network that cannot copy from there.
        on_facts = group_sum(triples.weight, triples.row, features.shape[0]).clamp(max=1)
        copy = 1 - generate
        to_graph = copy * from_graph
        rest = copy - to_graph * on_facts
        # Equations 19 and 21.
        if self._design.copies_context:
            return Distribution(generated, copies, (generate, rest, to_graph), gates)
        factors = generate + rest, torch.zeros_like(rest), to_graph
        return Distribution(generated, copies, factors, gates)

    def _gates(self, features: Tensor) -> Tensor:
        """Equations 18 and 20. A gate with only one way to go is fixed."""
        if self._sources == 2:
            return self.gates(features).sigmoid()
        fixed = features.new_ones(len(features), 1)
        generate = self.gates(features).sigmoid() if self._sources else fixed
        return torch.cat([fixed * self._design.copies_triples, generate], 1)
