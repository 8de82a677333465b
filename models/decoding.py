"""Generating responses word by word, with the source of each word."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from kcmc.models.batch import END, START, DialogueBatch, Subgraphs
from kcmc.models.mixture import Distribution, offers
from kcmc.models.network import Network
from kcmc.models.products import Products
from kcmc.models.reader import Attention
from kcmc.models.reading import Reading, Readings
from kcmc.models.search import Search

Source = Literal["vocabulary", "context", "graph"]
_SOURCES: tuple[Source, ...] = ("vocabulary", "context", "graph")

# A GPU runs this many steps ahead before the host looks at which responses have ended.
_GPU_STRIDE = 8


class _Moment(NamedTuple):
    """One step of the whole batch."""

    reading: Reading
    attention: Attention
    gates: Tensor  # [hypotheses, 2], before the step's choice
    shares: Tensor  # [hypotheses, 3], of the words chosen
    parent: Tensor
    word: Tensor
    responses: list[int]  # the batch's rows that were still going


@dataclass(frozen=True)
class Choice:
    """One generated word. Its attention is looked up only when asked for."""

    word: int
    source: Source
    _moment: _Moment
    _row: int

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
        reading, attention = self._moment.reading, self._moment.attention
        from_graph = self.source == "graph"
        pairs = reading.row_triples if from_graph else reading.row_tokens
        rows, words, weights = offers(reading, attention)[from_graph]
        offered = (rows == self._row) & (words == self.word)
        return int(pairs.item[weights.where(offered, -1.0).argmax()])


class Generator:
    """Decodes with a model whose parameters no longer change."""

    def __init__(self, model: Network, dtype: torch.dtype) -> None:
        self.model = model
        self.products = Products(dtype)
        self._word_gates = torch.empty(0)

    @torch.inference_mode()
    def learn_word_graphs(self, chunks: Iterable[tuple[Subgraphs, Tensor]]) -> None:
        """Encode the graph of every word of the vocabulary, so that w(y) needs no query.

        Each chunk is some graphs, and which of them the next run of words has.
        """
        device, encode = self.model.device, self.model.fusion.encode_graphs
        gates: list[Tensor] = []
        for graphs, index in chunks:
            vectors = encode(graphs.on(device))[1][index.to(device)]
            gates.append(self._gates_of(sum(map(len, gates)), vectors))
        self._word_gates = torch.cat(gates)

    def _gates_of(self, first: int, graph_vectors: Tensor) -> Tensor:
        """What the decoder takes from w(y), for the words from `first` on."""
        words = torch.arange(first, first + len(graph_vectors), device=graph_vectors.device)
        fused = self.model.fusion(words, graph_vectors)
        return self.model.decoder.word_gates(fused, self.products).to(self.products.dtype)

    @torch.inference_mode()
    def __call__(self, batch: DialogueBatch, search: Search) -> list[list[Choice]]:
        """Each row's response, without its END."""
        model, products, device, beams = self.model, self.products, self.model.device, search.beams
        memory, graph_vectors, state = model.encode(batch, products)
        vocabulary, extra = model.sizes.vocabulary, graph_vectors[batch.extra_graph.to(device)]
        extra_gates = self._gates_of(vocabulary, extra) if len(extra) else None
        word_gates, words = _WordGates(self._word_gates, extra_gates), vocabulary + len(extra)
        never_said = torch.tensor(search.never_say, dtype=torch.long, device=device)
        random = torch.Generator(device)
        random.seed() if search.seed is None else random.manual_seed(search.seed)

        going = torch.arange(batch.rows)
        state = state.select(going.repeat_interleave(beams).to(device))
        scores = torch.tensor([0.0] + [-torch.inf] * (beams - 1), device=device).repeat(batch.rows)
        word = torch.full_like(scores, START, dtype=torch.long)
        said = word.new_empty(len(word), 0)
        stride = 1 if device.type == "cpu" else _GPU_STRIDE
        moments: list[_Moment] = []
        reading = None
        for length in range(1, search.max_tokens + 1):
            if reading is None:
                rows = going.repeat_interleave(beams)
                reading = Readings(batch, rows, device).first(len(rows))
            gates = word_gates.of(word)
            state, features, attention = model.step(state, gates, memory, reading, products)
            mixed = model.mixture(features, offers(reading, attention), products)
            log_p = mixed.over(words).index_fill_(1, never_said, 0.0).log_()
            parent, word, scores = search.choose(log_p, scores, said, random)
            chosen = _shares_of_chosen(mixed, parent, word, beams)
            moments.append(
                _Moment(reading, attention, mixed.gates, chosen, parent, word, going.tolist())
            )
            if beams > 1:
                state, said = state.select(parent), said[parent]
            said = torch.cat([said, word[:, None]], 1)
            if length % stride == 0:
                # Scores only fall, so a response is settled once its best hypothesis has ended.
                unfinished = (word[::beams] != END).cpu()
                remaining = int(unfinished.sum())
                if not remaining:
                    break
                if remaining <= 0.8 * len(going):
                    keep = unfinished.repeat_interleave(beams).to(device)
                    going, reading, state = going[unfinished], None, state.select(keep)
                    scores, word, said = scores[keep], word[keep], said[keep]
        return _trace_back(moments, batch.rows, beams)


class _WordGates(NamedTuple):
    vocabulary: Tensor
    extra: Tensor | None

    def of(self, words: Tensor) -> Tensor:
        if self.extra is None:
            return self.vocabulary.index_select(0, words)
        size = self.vocabulary.shape[0]
        known = self.vocabulary.index_select(0, words.clamp(max=size - 1))
        extra = self.extra.index_select(0, (words - size).clamp_(min=0))
        return known.where((words < size).unsqueeze(1), extra)


def _shares_of_chosen(mixed: Distribution, parent: Tensor, word: Tensor, beams: int) -> Tensor:
    """[hypotheses, 3]. Any hypothesis of a response may be the parent of any of its new words."""
    if beams == 1:
        return mixed.shares(word)
    by_rank = word.view(-1, beams).repeat_interleave(beams, 0).unbind(1)
    shares = torch.stack([mixed.shares(words) for words in by_rank], 1)
    return shares[parent, torch.arange(len(word), device=word.device) % beams]


def _trace_back(moments: list[_Moment], rows: int, beams: int) -> list[list[Choice]]:
    responses: list[list[Choice]] = [[] for _ in range(rows)]
    beam = [0] * rows
    for moment in reversed(moments):
        words, parents = moment.word.tolist(), moment.parent.tolist()
        sources = moment.shares.argmax(1).tolist()
        for place, row in enumerate(moment.responses):
            at = place * beams + beam[row]
            beam[row] = parents[at] % beams
            if words[at] != END:
                responses[row].append(Choice(words[at], _SOURCES[sources[at]], moment, parents[at]))
    return [response[::-1] for response in responses]
