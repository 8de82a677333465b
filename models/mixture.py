"""The output distribution: generate a word, or copy one from the context or from a triple."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.batch import NO_WORD, UNK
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

    def total(self, wanted: Tensor, rows: int) -> Tensor:
        """The attention on the offers where `wanted` [offers, n] holds: [rows, n]."""
        weights = self.weight[:, None] * wanted
        # On the CPU, `index_add_` takes a matrix one row at a time.
        return torch.stack([group_sum(column, self.row, rows) for column in weights.unbind(1)], 1)


def offers(steps: list[tuple[Reading, Attention]]) -> tuple[Offers, Offers]:
    """Equations 16 and 17, before the sum per word, with the rows of all steps in sequence."""
    context, graph, seen = [], [], 0
    for reading, attention in steps:
        context.append((reading.row_tokens.owner + seen, reading.token_word, attention.words))
        graph.append((reading.row_triples.owner + seen, reading.triple_word, attention.triples))
        seen += reading.rows
    return (
        Offers(*map(torch.cat, zip(*context, strict=True))),
        Offers(*map(torch.cat, zip(*graph, strict=True))),
    )


class Distribution(NamedTuple):
    """P(y) of each row, as three terms that are summed only where they are needed."""

    generated: Tensor  # [rows, vocabulary]
    copies: tuple[Offers, Offers]  # from the context and from the graph
    factors: Tensor  # [rows, 3], of those three
    gates: Tensor  # [rows, 2], γ1 and γ2

    def shares(self, words: Tensor) -> Tensor:
        """The three terms for a few words of each row: [rows, n] -> [rows, n, 3]."""
        rows, vocabulary = self.generated.shape
        known = words < vocabulary
        terms = [self.generated.gather(1, words.where(known, UNK)) * known]
        for part in self.copies:
            terms.append(part.total(part.word[:, None] == words.index_select(0, part.row), rows))
        return torch.stack(terms, 2) * self.factors[:, None]

    def over(self, words: int) -> Tensor:
        """P(y) of the vocabulary and the extra words: [rows, words]."""
        factor, *copy_factors = self.factors.unbind(1)
        padding = 0, words - self.generated.shape[1]
        total = nn.functional.pad(self.generated, padding).mul_(factor[:, None])
        for part, factor in zip(self.copies, copy_factors, strict=True):
            weights = part.weight * (part.word != NO_WORD) * factor.index_select(0, part.row)
            total.view(-1).index_add_(0, part.row * words + part.word.clamp(min=0), weights)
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
        from_graph, generate = gates.split(1, 1)
        # Not-A-Fact is never a word: the attention that it takes falls to the context, or to the
        # vocabulary in a network that cannot copy from there.
        on_facts = triples.total((triples.word != NO_WORD)[:, None], len(features)).clamp(max=1)
        rest = (1 - generate) * (1 - from_graph * on_facts)
        to_context = self._design.copies_context
        # Equations 19 and 21.
        factors = [
            generate if to_context else generate + rest,
            rest * to_context,
            (1 - generate) * from_graph,
        ]
        return Distribution(generated, copies, torch.cat(factors, 1), gates)

    def _gates(self, features: Tensor) -> Tensor:
        """Equations 18 and 20. A gate with only one way to go is fixed."""
        if self._sources == 2:
            return self.gates(features).sigmoid()
        fixed = features.new_ones(len(features), 1)
        generate = self.gates(features).sigmoid() if self._sources else fixed
        return torch.cat([fixed * self._design.copies_triples, generate], 1)
