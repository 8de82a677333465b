"""Generating responses word by word."""

from collections.abc import Iterable, Sequence
from itertools import compress

import torch
from torch import Tensor

from kcmc.models.batch import END, DialogueBatch, Subgraphs
from kcmc.models.choices import Choice, Chosen, Moment, trace_back
from kcmc.models.mixture import Distribution, offers
from kcmc.models.network import Network
from kcmc.models.products import Products
from kcmc.models.reading import Readings
from kcmc.models.search import Hypotheses, Search

# A GPU runs this many steps ahead before the host looks at which responses have ended.
_GPU_STRIDE = 8
# Room for the extra words of most batches, which saves copying the table of word gates.
_SPARE_ROWS = 1024


class Generator:
    """Decodes with a model whose parameters no longer change, one batch at a time."""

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
        # Products hold buffers, and another thread may be decoding meanwhile.
        products, gates = Products(self.products.dtype), list[Tensor]()
        for graphs, index in chunks:
            vectors = encode(graphs.on(device))[1][index.to(device)]
            gates.append(self._gates_of(sum(map(len, gates)), vectors, products))
        self._word_gates = torch.cat([*gates, gates[0].new_empty(_SPARE_ROWS, gates[0].shape[1])])

    def _gates_of(self, first: int, graph_vectors: Tensor, products: Products) -> Tensor:
        """What the decoder takes from w(y), for the words from `first` on."""
        words = torch.arange(first, first + len(graph_vectors), device=graph_vectors.device)
        fused = self.model.fusion(words, graph_vectors)
        return self.model.decoder.word_gates(fused, products).to(products.dtype)

    @torch.inference_mode()
    def __call__(self, batch: DialogueBatch, search: Search) -> list[list[Choice]]:
        """Each row's response, without its END."""
        model, products, device, beams = self.model, self.products, self.model.device, search.beams
        memory, graph_vectors, state = model.encode(batch, products)
        word_gates = self._with_extra_words(graph_vectors[batch.extra_graph.to(device)])
        hypotheses, going = Hypotheses(search, batch.rows, device), list(range(batch.rows))
        state = state.select(_beams_of(going, beams).to(device))
        stride = 1 if device.type == "cpu" else _GPU_STRIDE
        moments: list[Moment] = []
        reading = None
        for length in range(1, search.max_tokens + 1):
            if reading is None:
                reading = Readings(batch, _beams_of(going, beams), device).first(len(going) * beams)
            gates = word_gates.index_select(0, hypotheses.words)
            state, features, attention = model.step(state, gates, memory, reading, products)
            mixed = model.mixture(features, offers(reading, attention), products)
            chosen = _choose(mixed, word_gates.shape[0], hypotheses)
            moments.append(Moment(reading, attention, mixed.gates, mixed.copies, chosen, going))
            if chosen.parents is not None:
                state = state.select(chosen.parents)
            if length % stride == 0:
                # Scores only fall, so a response is settled once its best hypothesis has ended.
                unfinished = [word != END for word in chosen.words.tolist()[::beams]]
                if not any(unfinished):
                    break
                if sum(unfinished) <= 0.8 * len(going):
                    keep = _beams_of(unfinished, beams).to(device)
                    going, reading = list(compress(going, unfinished)), None
                    state = state.select(keep)
                    hypotheses.keep(keep)
        return trace_back(moments, batch.rows, beams)

    def _with_extra_words(self, graph_vectors: Tensor) -> Tensor:
        """The table of word gates, with this batch's extra words in its spare rows."""
        table, vocabulary = self._word_gates, self.model.sizes.vocabulary
        words = vocabulary + len(graph_vectors)
        if len(table) < words:
            table = torch.cat([table, table.new_empty(words - len(table), table.shape[1])])
        if len(graph_vectors):
            table[vocabulary:words] = self._gates_of(vocabulary, graph_vectors, self.products)
        return table[:words]


def _choose(mixed: Distribution, words: int, hypotheses: Hypotheses) -> Chosen:
    generated = mixed.generated_over(words)
    parents = hypotheses.extend(mixed.copies.added_to(generated))
    if parents is not None:
        generated = generated[parents]
    return Chosen(hypotheses.words, parents, generated.gather(1, hypotheses.words.unsqueeze(1)))


def _beams_of(values: Sequence[int], beams: int) -> Tensor:
    return torch.tensor(values).repeat_interleave(beams)
