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
        """The attention on the offers where `wanted` holds: [rows, 1]."""
        return group_sum(self.weight * wanted, self.row, rows)[:, None]

    def spread(self, rows: int, words: int) -> Tensor:
        """The attention on each word: [rows, words]."""
        places = self.row * words + self.word.clamp(min=0)
        weights = self.weight * (self.word != NO_WORD)
        return group_sum(weights, places, rows * words).view(rows, words)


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


class Shares(NamedTuple):
    """The three terms of P(y), and the gates (γ1, γ2) that weighted them."""

    vocabulary: Tensor
    context: Tensor
    graph: Tensor
    gates: Tensor

    def total(self) -> Tensor:
        return self.vocabulary + self.context + self.graph


class Mixture(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.w_1 = nn.Linear(sizes.hidden + sizes.read, sizes.vocabulary)
        self._design = sizes.design
        self._sources = self._design.copies_context + self._design.copies_triples
        if self._sources:
            self.gates = nn.Linear(sizes.hidden + sizes.read, self._sources)  # W_2 and W_3
        self.dropout = Dropout(sizes.dropout)

    def of_words(
        self, features: Tensor, copies: tuple[Offers, Offers], words: Tensor, products: Products
    ) -> Shares:
        """The shares [rows, 1] of one word a row."""
        features, rows = self.dropout(features), len(words)
        known = words < self.w_1.out_features
        generated = self._generate(features, products).gather(1, words.where(known, UNK)[:, None])
        context, graph = (part.total(part.word == words[part.row], rows) for part in copies)
        return self._mix(features, generated * known[:, None], context, graph, copies[1])

    def of_all(
        self, features: Tensor, copies: tuple[Offers, Offers], words: int, products: Products
    ) -> Shares:
        """The shares [rows, words] of the vocabulary and the extra words."""
        generated = self._generate(features, products)
        generated = nn.functional.pad(generated, (0, words - generated.shape[1]))
        context, graph = (part.spread(len(features), words) for part in copies)
        return self._mix(features, generated, context, graph, copies[1])

    def _generate(self, features: Tensor, products: Products) -> Tensor:
        """Equation 15."""
        return products(self.w_1, features).softmax(1)

    def _mix(
        self, features: Tensor, generated: Tensor, context: Tensor, graph: Tensor, triples: Offers
    ) -> Shares:
        gates = self._gates(features)
        from_graph, generate = gates.split(1, 1)
        # Not-A-Fact is never a word: the attention that it takes falls to the context, or to the
        # vocabulary in a network that cannot copy from there.
        on_facts = triples.total(triples.word != NO_WORD, len(features)).clamp(max=1)
        rest = (1 - generate) * (1 - from_graph * on_facts)
        to_context = self._design.copies_context
        # Equations 19 and 21.
        return Shares(
            vocabulary=(generate if to_context else generate + rest) * generated,
            context=rest * to_context * context,
            graph=(1 - generate) * from_graph * graph,
            gates=gates,
        )

    def _gates(self, features: Tensor) -> Tensor:
        """Equations 18 and 20. A gate with only one way to go is fixed."""
        if self._sources == 2:
            return self.gates(features).sigmoid()
        fixed = features.new_ones(len(features), 1)
        generate = self.gates(features).sigmoid() if self._sources else fixed
        return torch.cat([fixed * self._design.copies_triples, generate], 1)
