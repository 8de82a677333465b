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
    term: Tensor  # 2 * row, plus 1 for a triple
    word: Tensor
    weight: Tensor


def offers(reading: Reading, attention: Attention) -> Offers:
    """Equations 16 and 17, before the sum per word. Not-A-Fact is never a word."""
    weight = torch.cat([attention.words, attention.triples * reading.is_fact])
    return Offers(reading.offer_row, reading.offer_term, reading.offer_word, weight)


def in_sequence(steps: Sequence[Offers], rows: Sequence[int]) -> Offers:
    """The offers of several steps, with each step's rows after those of the step before."""
    starts = accumulate(rows[:-1], initial=0)
    term = torch.cat([step.term + 2 * start for step, start in zip(steps, starts, strict=True)])
    words, weights = zip(*((step.word, step.weight) for step in steps), strict=True)
    return Offers(term >> 1, term, torch.cat(words), torch.cat(weights))


class Copies(NamedTuple):
    """P(y)'s terms for copying from the context and from the graph."""

    offers: Offers
    factors: Tensor  # [rows, 2]

    def shares(self, words: Tensor) -> Tensor:
        """Both terms for one word of each row: [rows] -> [rows, 2]."""
        row, term, word, weight = self.offers
        wanted = word == words.index_select(0, row)
        return group_sum(weight * wanted, term, self.factors.numel()).view(-1, 2) * self.factors

    def added_to(self, generated: Tensor) -> Tensor:
        """P(y) of every word, from the term for generating it: [rows, words]."""
        row, term, word, weight = self.offers
        places = word.add(row, alpha=generated.shape[1])
        weight = weight * self.factors.view(-1).index_select(0, term)
        return generated.view(-1).index_add(0, places, weight).view_as(generated)


class Distribution(NamedTuple):
    """P(y) of each row, as three terms that are summed only where they are needed."""

    softmax: Tensor  # [rows, vocabulary]
    generate: Tensor  # [rows, 1], its factor
    copies: Copies
    gates: Tensor  # [rows, 2], γ1 and γ2

    def of(self, words: Tensor) -> Tensor:
        """P(y) of one word of each row: [rows] -> [rows]."""
        known = (words < self.softmax.shape[1])[:, None]
        generated = self.softmax.gather(1, words[:, None] * known) * known * self.generate
        return generated.squeeze(1) + self.copies.shares(words).sum(1)

    def generated_over(self, words: int) -> Tensor:
        """The term for generating, of the vocabulary and the extra words: [rows, words]."""
        padding = 0, words - self.softmax.shape[1]
        return torch.constant_pad_nd(self.softmax, padding).mul_(self.generate)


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
        self, features: Tensor, offered: Offers, products: Products, output: nn.Linear | None = None
    ) -> Distribution:
        """With a `shortlist` as `output`, only its words are generated."""
        features = self.dropout(features)
        gates = self._gates(features)
        from_graph, generate = gates.chunk(2, 1)
        # The attention that Not-A-Fact takes falls to the context, or to the vocabulary in a
        # network that cannot copy from there.
        attended = group_sum(offered.weight, offered.term, 2 * features.shape[0])
        on_facts = attended[1::2, None].clamp(max=1)
        copy = 1 - generate
        to_graph = copy * from_graph
        rest = copy.addcmul(to_graph, on_facts, value=-1)
        # Equations 19 and 21.
        if not self._design.copies_context:
            generate, rest = generate + rest, torch.zeros_like(rest)
        copies = Copies(offered, torch.cat([rest, to_graph], 1))
        return Distribution(self.softmax(features, products, output), generate, copies, gates)

    def softmax(
        self, features: Tensor, products: Products, output: nn.Linear | None = None
    ) -> Tensor:
        """Equation 15."""
        return products(output or self.w_1, features).softmax(1)

    def shortlist(self, words: int) -> nn.Linear:
        """The output layer of the first words alone, which a vocabulary has as its commonest."""
        layer = nn.Linear(self.w_1.in_features, words, device="meta")
        rows = {name: values[:words] for name, values in self.w_1.state_dict().items()}
        layer.load_state_dict(rows, assign=True)
        return layer

    def _gates(self, features: Tensor) -> Tensor:
        """Equations 18 and 20. A gate with only one way to go is fixed."""
        if self._sources == 2:
            return self._learnt_gates(features)
        fixed = features.new_ones(len(features), 1)
        generate = self._learnt_gates(features) if self._sources else fixed
        return torch.cat([fixed * self._design.copies_triples, generate], 1)

    def _learnt_gates(self, features: Tensor) -> Tensor:
        # Called as a layer, it would go to BLAS, whose start costs more than two outputs do.
        gates = self.gates
        return torch.linalg.vecdot(features.unsqueeze(1), gates.weight).add_(gates.bias).sigmoid_()
