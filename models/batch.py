"""What a model reads: dialogues and their subgraphs as ragged PyG data.

Word ids below the vocabulary's size are the vocabulary's. Higher ones are the batch's *extra*
words, which can only be copied. A `ptr` of n + 1 offsets cuts an array into n runs.
"""

from typing import Self

import torch
from torch import Tensor
from torch_geometric.data import Data

UNK, START, END = range(3)
NO_WORD = -1


class _HostData(Data):
    def on(self, device: torch.device) -> Self:
        """A copy on `device`. This one stays on the host, where loops read its sizes."""
        return self if device.type == "cpu" else self.clone().to(device)


class Subgraphs(_HostData):
    """A batch's distinct subgraphs as one multigraph, with their triples one graph after another.

    Graph 0 is Not-A-Fact: one triple of zero vectors whose far end is `NO_WORD`.
    """

    x: Tensor  # [entities, width], frozen entity vectors
    relations: Tensor  # [relations, width], frozen relation vectors
    edge_index: Tensor  # [2, triples], heads and tails
    edge_type: Tensor  # [triples]
    edge_graph: Tensor  # [triples], the graph that each triple is in
    far_word: Tensor  # [triples], the word that copying the triple says
    ptr: Tensor  # [graphs + 1], into the triples
    marks: Tensor  # [graphs, marks], the dialogue state's labels; 0 is none


class DialogueBatch(_HostData):
    """Responses, one a row. A turn is stored once, however many rows have it in their context."""

    graphs: Subgraphs
    token_word: Tensor  # [tokens]
    token_graph: Tensor  # [tokens]
    turn_ptr: Tensor  # [turns + 1], into the tokens
    context_turn: Tensor  # [slots], each row's turns from oldest to newest
    context_ptr: Tensor  # [rows + 1], into the slots
    target_word: Tensor  # [targets], each response with its END; empty when generating
    target_graph: Tensor  # [targets]
    target_ptr: Tensor  # [rows + 1], into the targets
    extra_graph: Tensor  # [extra words], their graphs; filled in only when generating

    @property
    def rows(self) -> int:
        return len(self.context_ptr) - 1
