"""KCMC (Chen and Li, 2020) and its baselines: embedding, encoder, reader, decoder and mixture."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.attention import HierarchicalReader
from kcmc.models.batch import START, UNK, DialogueBatch
from kcmc.models.decoder import Decoder, State
from kcmc.models.encoder import WordEncoder
from kcmc.models.flat import FlatReader
from kcmc.models.fusion import KnowledgeFusion
from kcmc.models.hred import HredReader
from kcmc.models.mixture import Mixture, in_sequence, offers
from kcmc.models.packing import Packing
from kcmc.models.products import Products
from kcmc.models.ragged import Pairs
from kcmc.models.reader import Attention, Context, Reader
from kcmc.models.reading import Reading, Readings
from kcmc.models.sizes import Sizes

# Keeps the loss and its gradient finite when a probability underflows.
SMALLEST_PROBABILITY = 1e-20
_READERS: dict[str, Callable[[Sizes], Reader[Any]]] = {
    "hierarchical": HierarchicalReader,
    "flat": FlatReader,
    "hred": HredReader,
}


class Encoded(NamedTuple):
    memory: Any  # the reader's own
    graph_vectors: Tensor  # [graphs, 2 * entity]
    state: State  # s_0 of every row


class Step(NamedTuple):
    state: State
    features: Tensor  # [s; c; c^g; c^k]
    attention: Attention


class Network(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.fusion = KnowledgeFusion(sizes)
        self.encoder = WordEncoder(sizes)
        self.reader = _READERS[sizes.design.reader](sizes)
        self.decoder = Decoder(sizes)
        self.mixture = Mixture(sizes)

    @property
    def device(self) -> torch.device:
        return self.fusion.words.weight.device

    def encode(self, batch: DialogueBatch, products: Products) -> Encoded:
        device = self.device
        triples, graphs = self.fusion.encode_graphs(batch.graphs.on(device))
        token_graphs = graphs.index_select(0, batch.token_graph.to(device))
        fused = self.fusion(batch.token_word.to(device), token_graphs)
        fused, ptr, last = self.reader.sequences(batch, fused)
        words = self.encoder(fused, ptr, products)
        forwards, backwards = words.chunk(2, 1)
        first, final = ptr[:-1].to(device), (ptr[1:] - 1).to(device)
        ends = torch.cat([forwards.index_select(0, final), backwards.index_select(0, first)], 1)
        state = self.decoder.start(ends.index_select(0, last.to(device)), products)
        memory = self.reader.remember(batch, Context(words, ends, graphs, triples), products)
        return Encoded(memory, graphs, state)

    def step(
        self, state: State, word_gates: Tensor, memory: Any, reading: Reading, products: Products
    ) -> Step:
        read, attention = self.reader(state.hidden[-1], memory, reading, products)
        state = self.decoder(state, read, word_gates, products)
        return Step(state, torch.cat([state.hidden[-1], read], 1), attention)

    def forward(
        self, batch: DialogueBatch, products: Products, extras_as_unk: bool = False
    ) -> Tensor:
        """-log P(y) of every target word, given the words before it: [targets].

        `batch` stays on the host. With `extras_as_unk`, all words outside the vocabulary count as
        the one word UNK, which is what perplexity needs.
        """
        device = self.device
        # Longest response first, so that the rows still going are always the first few.
        rows = batch.target_ptr.diff().argsort(descending=True, stable=True)
        packing = Packing.of(Pairs.spanning(batch.target_ptr, torch.arange(batch.rows)))
        readings = Readings(batch, rows, device)
        reading_of = {size: readings.first(size) for size in set(packing.sizes)}
        previous_word, previous_graph = batch.target_word.roll(1), batch.target_graph.roll(1)
        previous_word[batch.target_ptr[:-1]], previous_graph[batch.target_ptr[:-1]] = START, 0
        gold, previous_word, previous_graph = (
            part[packing.order].to(device)
            for part in (batch.target_word, previous_word, previous_graph)
        )

        memory, graph_vectors, state = self.encode(batch, products)
        state = state.select(rows.to(device))
        fused = self.fusion(previous_word, graph_vectors.index_select(0, previous_graph))
        features, offered = [], []
        for word_gates in self.decoder.word_gates(fused, products).split(packing.sizes):
            reading = reading_of[word_gates.shape[0]]
            if reading.rows < state.hidden[0].shape[0]:
                state = state.select(slice(reading.rows))
            step = self.step(state, word_gates, memory, reading, products)
            state = step.state
            features.append(step.features)
            offered.append(offers(reading, step.attention))

        every = in_sequence(offered, packing.sizes)
        if extras_as_unk:
            gold = self._in_vocabulary(gold)
            every = every._replace(word=self._in_vocabulary(every.word))
        p = self.mixture(torch.cat(features), every, products).of(gold)
        return -(p + SMALLEST_PROBABILITY).log()[packing.place.to(device)]

    def _in_vocabulary(self, words: Tensor) -> Tensor:
        return words.masked_fill(words >= self.sizes.vocabulary, UNK)
