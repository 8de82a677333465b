"""The reader of seq2seq, MemNet and CopyNet: the context as one sequence, triples as one set."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.batch import DialogueBatch
from kcmc.models.dropout import Dropout
from kcmc.models.products import Products
from kcmc.models.ragged import Pairs, Table, group_softmax, group_sum
from kcmc.models.reader import Attention, Context, Reader, Sequences
from kcmc.models.reading import Reading, flat_ptr
from kcmc.models.sizes import Sizes


class FlatMemory(NamedTuple):
    words: Table  # every row's context, one after another
    triples: Table


class FlatReader(Reader[FlatMemory]):
    """c = Σ softmax(s^T W h) W h over the tokens, and c^k = Σ softmax(k^T W_k s) k."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.end_of_turn = nn.Parameter(0.3 * torch.randn(sizes.fused))
        self.w = nn.Linear(2 * sizes.hidden, sizes.hidden, bias=False)
        attends = sizes.design.attends_to_triples
        self.w_k = nn.Linear(sizes.hidden, sizes.triple, bias=False) if attends else None
        self.dropout = Dropout(sizes.dropout)

    def sequences(self, batch: DialogueBatch, fused: Tensor) -> Sequences:
        last_tokens = (batch.turn_ptr[1:] - 1).to(fused.device)
        fused = fused.index_add(0, last_tokens, self.end_of_turn.expand(len(last_tokens), -1))
        tokens = Pairs.spanning(batch.turn_ptr, batch.context_turn).item.to(fused.device)
        return Sequences(fused.index_select(0, tokens), flat_ptr(batch), torch.arange(batch.rows))

    def remember(self, batch: DialogueBatch, context: Context, products: Products) -> FlatMemory:
        words = products(self.w, self.dropout(context.words))
        return FlatMemory(Table(words), Table(context.triples))

    def forward(
        self, state: Tensor, memory: FlatMemory, reading: Reading, products: Products
    ) -> tuple[Tensor, Attention]:
        read, words = _attend(memory.words, state, reading.flat_tokens)
        turns = group_sum(words.detach(), reading.token_place, reading.slots)
        attention = Attention.none(reading, state)._replace(turns=turns, words=words)
        if self.w_k is None:
            return read, attention
        facts, triples = _attend(memory.triples, products(self.w_k, state), reading.row_triples)
        return torch.cat([read, facts], 1), attention._replace(triples=triples)


def _attend(table: Table, queries: Tensor, pairs: Pairs) -> tuple[Tensor, Tensor]:
    weights = group_softmax(table.score(queries, pairs), pairs.owner, queries.shape[0])
    return table.pool(weights, pairs), weights
