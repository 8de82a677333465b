"""Generating responses word by word."""

from collections.abc import Iterable, Sequence
from itertools import compress

import torch
from torch import Tensor

from kcmc.models.batch import END, DialogueBatch, Subgraphs
from kcmc.models.choices import Choice, Chosen, Moment, trace_back
from kcmc.models.decoder import State
from kcmc.models.mixture import Distribution
from kcmc.models.network import Network
from kcmc.models.products import Products
from kcmc.models.reading import Readings
from kcmc.models.search import Hypotheses, Search
from kcmc.models.stepping import Lookahead, Stepper
from kcmc.models.word_gates import WordGates

# A GPU runs this many steps ahead before the host looks at which responses have ended.
_GPU_STRIDE = 8
# How many of the commonest words `Lookahead` guesses from.
_SHORTLIST = 2048


class Generator:
    """Decodes with a model whose parameters no longer change. Threads may share it."""

    def __init__(self, model: Network, dtype: torch.dtype) -> None:
        self.model = model
        self.products = Products(dtype)
        self._word_gates: WordGates | None = None
        # Each guess is read on the host, which a GPU would have to wait for.
        guesses = model.device.type == "cpu" and model.sizes.vocabulary > 2 * _SHORTLIST
        self._shortlist = model.mixture.shortlist(_SHORTLIST) if guesses else None

    @torch.inference_mode()
    def learn_word_graphs(self, chunks: Iterable[tuple[Subgraphs, Tensor]]) -> None:
        """Encode the graph of every word of the vocabulary, so that w(y) needs no query.

        Each chunk is some graphs, and which of them the next run of words has.
        """
        self._word_gates = WordGates.of_vocabulary(self.model, chunks, self.products)

    @torch.inference_mode()
    def __call__(self, batch: DialogueBatch, search: Search) -> list[list[Choice]]:
        """Each row's response, without its END."""
        device, beams = self.model.device, search.beams
        stepper, state = self._start(batch)
        shortlist = self._shortlist if batch.rows * beams == 1 and not search.temperature else None
        advance = Lookahead(stepper, shortlist) if shortlist else stepper
        hypotheses, going = Hypotheses(search, batch.rows, device), list(range(batch.rows))
        state = state.select(_beams_of(going, beams).to(device))
        stride = 1 if device.type == "cpu" else _GPU_STRIDE
        moments: list[Moment] = []
        reading = None
        for length in range(1, search.max_tokens + 1):
            if reading is None:
                reading = Readings(batch, _beams_of(going, beams), device).first(len(going) * beams)
            (state, _, attention), mixed = advance(state, hypotheses, reading)
            chosen = _choose(mixed, stepper.word_gates.words, hypotheses)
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

    def _start(self, batch: DialogueBatch) -> tuple[Stepper, State]:
        assert self._word_gates, "`learn_word_graphs` comes first"
        model, products = self.model, self.products
        memory, graph_vectors, state = model.encode(batch, products)
        extra_vectors = graph_vectors[batch.extra_graph.to(model.device)]
        word_gates = self._word_gates.with_extra_words(model, extra_vectors, products)
        return Stepper(model, memory, word_gates, products), state


def _choose(mixed: Distribution, words: int, hypotheses: Hypotheses) -> Chosen:
    generated = mixed.generated_over(words)
    parents = hypotheses.extend(mixed.copies.added_to(generated))
    if parents is not None:
        generated = generated[parents]
    return Chosen(hypotheses.words, parents, generated.gather(1, hypotheses.words.unsqueeze(1)))


def _beams_of(values: Sequence[int], beams: int) -> Tensor:
    return torch.tensor(values).repeat_interleave(beams)
