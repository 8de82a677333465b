"""What every way of reading the context takes and gives."""

from typing import Generic, NamedTuple, TypeVar

from torch import Tensor, nn

from kcmc.models.batch import DialogueBatch
from kcmc.models.products import Products
from kcmc.models.reading import Reading

Memory = TypeVar("Memory")


class Sequences(NamedTuple):
    """What the word encoder runs over. `ptr` and `last` are on the host."""

    fused: Tensor  # [tokens, fused]
    ptr: Tensor  # [sequences + 1], into the tokens
    last: Tensor  # [rows], the sequence that each row's context ends with


class Context(NamedTuple):
    """A batch, encoded. A part that the network does not have is 0 wide."""

    words: Tensor  # [tokens, 2 * hidden]
    ends: Tensor  # [sequences, 2 * hidden], both directions' final states
    graphs: Tensor  # [graphs, 2 * entity]
    triples: Tensor  # [triples, 3 * entity]


class Attention(NamedTuple):
    """One step's weights, each multiplied by those above it, so each sums to 1 in a row.

    They are 0 on whatever the network does not attend to.
    """

    turns: Tensor  # [slots], in packed order
    words: Tensor  # per `Reading.row_tokens`
    graphs: Tensor  # per `Reading.row_tokens`
    triples: Tensor  # per `Reading.row_triples`

    @classmethod
    def none(cls, reading: Reading, like: Tensor) -> "Attention":
        tokens, triples = reading.token_place.shape[0], reading.is_fact.shape[0]
        return cls(*map(like.new_zeros, (reading.slots, tokens, tokens, triples)))


class Reader(nn.Module, Generic[Memory]):
    def sequences(self, batch: DialogueBatch, fused: Tensor) -> Sequences:
        """By default, each turn on its own."""
        return Sequences(fused, batch.turn_ptr, batch.context_turn[batch.context_ptr[1:] - 1])

    def remember(self, batch: DialogueBatch, context: Context, products: Products) -> Memory:
        """Everything that reading needs and that does not depend on the decoder's state."""
        raise NotImplementedError

    def forward(
        self, state: Tensor, memory: Memory, reading: Reading, products: Products
    ) -> tuple[Tensor, Attention]:
        """s_{t-1} [rows, hidden] -> what is read [rows, read], and the weights behind it."""
        raise NotImplementedError
