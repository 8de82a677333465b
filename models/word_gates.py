"""What the decoder takes from w(y), worked out ahead for every word that it could say."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from kcmc.models.batch import Subgraphs
from kcmc.models.network import Network
from kcmc.models.products import Products


class WordGates(NamedTuple):
    """Two tables, so that batches share the large one. A row of zeros stands for the other's."""

    known: Tensor  # [vocabulary + 1, 4 * hidden], the zeros last
    extra: Tensor  # [1 + extra words, 4 * hidden], the zeros first

    @classmethod
    def of_vocabulary(
        cls, model: Network, chunks: Iterable[tuple[Subgraphs, Tensor]], products: Products
    ) -> "WordGates":
        """Each chunk is some graphs, and which of them the next run of words has."""
        gates: list[Tensor] = []
        for graphs, index in chunks:
            vectors = model.fusion.encode_graphs(graphs.on(model.device))[1][index.to(model.device)]
            gates.append(_gates_of(model, sum(map(len, gates)), vectors, products))
        zeros = torch.zeros_like(gates[0][:1])
        return cls(torch.cat([*gates, zeros]), zeros)

    def with_extra_words(
        self, model: Network, graph_vectors: Tensor, products: Products
    ) -> "WordGates":
        if not len(graph_vectors):
            return self
        gates = _gates_of(model, self.words, graph_vectors, products)
        return WordGates(self.known, torch.cat([self.extra, gates]))

    @property
    def words(self) -> int:
        return self.known.shape[0] + self.extra.shape[0] - 2

    def of(self, words: Tensor) -> Tensor:
        vocabulary = self.known.shape[0] - 1
        extra = self.extra.index_select(0, (words - (vocabulary - 1)).clamp_min_(0))
        return self.known.index_select(0, words.clamp_max(vocabulary)).add_(extra)


def _gates_of(model: Network, first: int, graph_vectors: Tensor, products: Products) -> Tensor:
    """The gates of the words from `first` on."""
    words = torch.arange(first, first + len(graph_vectors), device=graph_vectors.device)
    return model.decoder.word_gates(model.fusion(words, graph_vectors), products).to(products.dtype)
