"""KCMC's reader: hierarchical attention and dynamic graph attention."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.batch import DialogueBatch
from kcmc.models.dropout import Dropout
from kcmc.models.layers import Layers
from kcmc.models.lstm import LstmLayer
from kcmc.models.packing import pack
from kcmc.models.products import Products
from kcmc.models.ragged import Table, group_softmax, group_sum
from kcmc.models.reader import Attention, Context, Reader
from kcmc.models.reading import Reading
from kcmc.models.sizes import Sizes


class Memory(NamedTuple):
    word_keys: Table  # h^T W_w
    word_gates: Table  # the utterance LSTM's first input product, per token
    graphs: Table
    graph_keys: Tensor  # 2 U_b g
    graph_scorer: Tensor  # 2 v_b
    triples: Table


class HierarchicalReader(Reader[Memory]):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        hidden, additive = sizes.hidden, sizes.hidden // 2
        self.w_w = nn.Linear(2 * hidden, hidden, bias=False)
        self.first_layer = LstmLayer(2 * hidden, hidden)
        self.later_layers = Layers(LstmLayer(hidden, hidden) for _ in range(1, sizes.layers))
        self._reads_graphs = sizes.design.attends_to_graphs
        self.query_widths = [hidden, additive, sizes.triple] if self._reads_graphs else [hidden]
        self.queries = nn.Linear(hidden, sum(self.query_widths), bias=False)  # W_u, W_b and W_k
        if self._reads_graphs:
            self.u_b = nn.Linear(sizes.graph, additive, bias=False)
            self.v_b = nn.Parameter(torch.randn(additive) / additive**0.5)
        self.dropout = Dropout(sizes.dropout)

    def remember(self, batch: DialogueBatch, context: Context, products: Products) -> Memory:
        words, graphs = self.dropout(context.words), context.graphs
        # Only their gradient needs these gates in full precision.
        gates_of = products if torch.is_grad_enabled() else products.narrow
        return Memory(
            word_keys=Table(products(self.w_w, words)),
            word_gates=Table(gates_of(self.first_layer.input, words)),
            graphs=Table(graphs),
            graph_keys=2 * self.u_b(graphs) if self._reads_graphs else graphs,
            graph_scorer=2 * self.v_b if self._reads_graphs else graphs,
            triples=Table(context.triples),
        )

    def forward(
        self, state: Tensor, memory: Memory, reading: Reading, products: Products
    ) -> tuple[Tensor, Attention]:
        """Reads [c; c^g; c^k]."""
        queries = products(self.queries, state).split_with_sizes(self.query_widths, 1)
        row = reading.packed_row
        word_weights, *graph_weights = self._inner_weights(state, queries, memory, reading)
        turns = self._encode_turns(word_weights, memory, reading, products)
        # Equation 9.
        turn_scores = torch.linalg.vecdot(turns, queries[0].index_select(0, row))
        turn_weights = group_softmax(turn_scores, row, reading.rows)
        # Equation 8.
        context = group_sum(turn_weights[:, None] * turns, row, reading.rows)
        turn_of_token = turn_weights.index_select(0, reading.token_place)
        words = turn_of_token * word_weights
        if not self._reads_graphs:
            return context, Attention.none(reading, state)._replace(turns=turn_weights, words=words)

        # Equation 10.
        within_turn, within_graph = graph_weights
        token_graphs, graphs = turn_of_token * within_turn, reading.row_graphs
        per_graph = group_sum(token_graphs, reading.token_graph, graphs.item.shape[0])
        graph_context = memory.graphs.pool(per_graph, graphs)
        # Equation 12.
        triple_weights = per_graph.index_select(0, reading.triple_graph) * within_graph
        triple_context = memory.triples.pool(triple_weights, reading.row_triples)

        weights = Attention(turn_weights, words, token_graphs, triple_weights)
        return torch.cat([context, graph_context, triple_context], 1), weights

    def _inner_weights(
        self, state: Tensor, queries: Sequence[Tensor], memory: Memory, reading: Reading
    ) -> Sequence[Tensor]:
        """The attention on words and on graphs within a turn, and on triples within a graph."""
        # Equation 7.
        words = memory.word_keys.score(state, reading.row_tokens)
        if not self._reads_graphs:
            return [group_softmax(words, reading.slot_tokens.owner, reading.slots)]
        # Equation 11, scored once per distinct graph of a row. tanh(x) is 2σ(2x) - 1, which is
        # seven times as fast, and the softmax has no use for the constant.
        _, graph_query, triple_query = queries
        distinct = reading.row_graphs
        keys = memory.graph_keys.index_select(0, distinct.item)
        keys.add_(graph_query.index_select(0, distinct.owner), alpha=2)
        graphs = torch.linalg.vecdot(keys.sigmoid_(), memory.graph_scorer)
        # Equation 13.
        triples = memory.triples.score(triple_query, reading.row_triples)
        # One softmax for all three: a call costs more than its elements do.
        scores = [words, graphs.index_select(0, reading.token_graph), triples]
        groups = 2 * reading.slots + distinct.item.shape[0]
        weights = group_softmax(torch.cat(scores), reading.inner_group, groups)
        return weights.split_with_sizes([part.shape[0] for part in scores])

    def _encode_turns(
        self, word_weights: Tensor, memory: Memory, reading: Reading, products: Products
    ) -> Tensor:
        """The utterance LSTM's states l, packed."""
        # Equation 6. The weights sum to 1, so the LSTM's input product commutes with the sum.
        table = memory.word_gates
        gates = table.pool(word_weights.to(table.vectors.dtype), reading.slot_tokens)
        gates = pack(gates.to(products.dtype), reading.packing)
        turns = self.first_layer(gates, reading.packing, products)
        for layer in self.later_layers:
            gates = products.narrow(layer.input, self.dropout(turns))
            turns = layer(gates, reading.packing, products)
        return turns.to(word_weights.dtype)
