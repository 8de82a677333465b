"""Which turns, tokens, graphs and triples each response attends over.

It is worked out on the host before decoding starts, so that no step waits for the device.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from kcmc.models.batch import NO_WORD, UNK, DialogueBatch
from kcmc.models.packing import Packing
from kcmc.models.ragged import Pairs


class Reading(NamedTuple):
    """Index arrays for some rows, row after row. A *slot* is one turn in one row's context."""

    rows: int
    batch_row: Tensor  # [rows]
    slots: int
    packing: Packing  # of the slots, for the utterance LSTM
    packed_row: Tensor  # [slots], in packed order
    row_tokens: Pairs
    slot_tokens: Pairs  # the same tokens, owned by slot
    flat_tokens: Pairs  # the same tokens, numbered as in `flat_ptr`
    token_place: Tensor  # each of those tokens' slot, in packed order
    token_graph: Tensor  # each of those tokens' place in `row_graphs`
    row_graphs: Pairs  # a row's distinct graphs
    row_triples: Pairs
    triple_graph: Tensor  # each of those triples' place in `row_graphs`
    is_fact: Tensor  # per triple, as 0.0 or 1.0
    inner_group: Tensor  # each token's slot, twice over, and each triple's graph, numbered apart
    # What could be copied: `row_tokens`, and then `row_triples`.
    offer_row: Tensor
    offer_item: Tensor
    offer_term: Tensor  # 2 * row, plus 1 for a triple
    offer_word: Tensor  # UNK for Not-A-Fact


def flat_ptr(batch: DialogueBatch) -> Tensor:
    """Where each row's context starts, with all rows' tokens written out one after another."""
    slot_ends = batch.turn_ptr.diff()[batch.context_turn].cumsum(0)
    return torch.cat([slot_ends.new_zeros(1), slot_ends])[batch.context_ptr]


class Readings:
    """The reading of `rows`, and of any first few of them as the others end."""

    def __init__(self, batch: DialogueBatch, rows: Tensor, device: torch.device) -> None:
        count, graph_count = len(rows), len(batch.graphs.ptr) - 1
        self._device = device
        self._slots = Pairs.spanning(batch.context_ptr, rows)
        slot_tokens = Pairs.spanning(batch.turn_ptr, batch.context_turn[self._slots.item])
        row_tokens = Pairs.of(self._slots.owner[slot_tokens.owner], slot_tokens.item, count)
        keys = row_tokens.owner * graph_count + batch.token_graph[row_tokens.item]
        distinct, token_graph = keys.unique(return_inverse=True)
        row_graphs = Pairs.of(distinct // graph_count, distinct % graph_count, count)
        graph_triples = Pairs.spanning(batch.graphs.ptr, row_graphs.item)
        row_triples = Pairs.of(row_graphs.owner[graph_triples.owner], graph_triples.item, count)
        self._ends = [
            [*pairs.starts.tolist(), len(pairs.item)]
            for pairs in (self._slots, row_tokens, row_graphs, row_triples)
        ]
        self._slot_tokens, self._row_tokens, self._row_graphs, self._row_triples = (
            pairs.to(device) for pairs in (slot_tokens, row_tokens, row_graphs, row_triples)
        )
        self._batch_row = rows.to(device)
        self._flat_tokens = Pairs.spanning(flat_ptr(batch), rows).to(device)
        self._token_graph = token_graph.to(device)
        self._token_word = batch.token_word[row_tokens.item].to(device)
        self._triple_graph = graph_triples.owner.to(device)
        far_word = batch.graphs.far_word[row_triples.item].to(device)
        is_fact = far_word != NO_WORD
        self._is_fact, self._triple_word = is_fact.float(), far_word.where(is_fact, UNK)

    def first(self, rows: int) -> Reading:
        slots, tokens, graphs, triples = (ends[rows] for ends in self._ends)
        row_slots = self._slots.first(rows, slots)
        packing = Packing.of(row_slots)
        packed_row = row_slots.owner[packing.order].to(self._device)
        packing = packing.to(self._device)
        slot_tokens = self._slot_tokens.first(slots, tokens)
        slot, triple_graph = slot_tokens.owner, self._triple_graph[:triples]
        row_tokens = self._row_tokens.first(rows, tokens)
        row_triples = self._row_triples.first(rows, triples)
        term = torch.cat([2 * row_tokens.owner, 2 * row_triples.owner + 1])
        return Reading(
            rows=rows,
            batch_row=self._batch_row[:rows],
            slots=slots,
            packing=packing,
            packed_row=packed_row,
            row_tokens=row_tokens,
            slot_tokens=slot_tokens,
            flat_tokens=self._flat_tokens.first(rows, tokens),
            token_place=packing.place[slot],
            token_graph=self._token_graph[:tokens],
            row_graphs=self._row_graphs.first(rows, graphs),
            row_triples=row_triples,
            triple_graph=triple_graph,
            is_fact=self._is_fact[:triples],
            inner_group=torch.cat([slot, slot + slots, triple_graph + 2 * slots]),
            offer_row=term >> 1,
            offer_item=torch.cat([row_tokens.item, row_triples.item]),
            offer_term=term,
            offer_word=torch.cat([self._token_word[:tokens], self._triple_word[:triples]]),
        )
