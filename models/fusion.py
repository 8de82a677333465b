"""Knowledge fusion: static graph attention, joined to each word's embedding."""

import torch
from torch import Tensor, nn
from torch_geometric.utils import softmax

from kcmc.models.batch import UNK, Subgraphs
from kcmc.models.ragged import group_sum
from kcmc.models.sizes import Sizes


class KnowledgeFusion(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.words = nn.Embedding(sizes.vocabulary, sizes.word)
        nn.init.normal_(self.words.weight, std=0.3)
        self._design = sizes.design
        if self._design.reads_triples:
            self.entity_mlp = nn.Sequential(nn.Linear(sizes.entity, sizes.entity), nn.Tanh())
            self.relation_mlp = nn.Sequential(nn.Linear(sizes.entity, sizes.entity), nn.Tanh())
        if self._design.needs_graph_vectors:
            self.w_r = nn.Linear(sizes.entity, sizes.entity, bias=False)
            self.w_h = nn.Linear(sizes.entity, sizes.entity, bias=False)
            self.w_t = nn.Linear(sizes.entity, sizes.entity, bias=False)
        marked = sizes.marks and self._design.needs_graph_vectors
        self.marks = nn.Embedding(sizes.marks, sizes.graph, padding_idx=0) if marked else None

    def encode_graphs(self, graphs: Subgraphs) -> tuple[Tensor, Tensor]:
        """Each triple's k [triples, 3 * entity] and each graph's g [graphs, 2 * entity].

        What the network has no use for is 0 wide.
        """
        heads, tails = graphs.edge_index
        count = len(graphs.ptr) - 1
        if not self._design.reads_triples:
            return graphs.x.new_empty(len(heads), 0), graphs.x.new_empty(count, 0)
        # Equation 1, once per distinct entity and relation.
        entities, relations = self.entity_mlp(graphs.x), self.relation_mlp(graphs.relations)
        h, t = entities.index_select(0, heads), entities.index_select(0, tails)
        r = relations.index_select(0, graphs.edge_type)
        triples = torch.cat([h, r, t], 1)
        if not self._design.needs_graph_vectors:
            return triples, triples.new_empty(count, 0)
        # Equation 3, with W_e = [W_h W_t].
        ends = self.w_h(entities).index_select(0, heads) + self.w_t(entities).index_select(0, tails)
        scores = (self.w_r(relations).index_select(0, graphs.edge_type) * ends.tanh()).sum(1)
        attention = softmax(scores, graphs.edge_graph, num_nodes=count)
        # Equation 2.
        vectors = group_sum(attention[:, None] * torch.cat([h, t], 1), graphs.edge_graph, count)
        if self.marks is not None:
            vectors = vectors + self.marks(graphs.marks).sum(1)
        return triples, vectors

    def forward(self, words: Tensor, graph_vectors: Tensor) -> Tensor:
        """Equation 4: w(x) = [e(x); g]. A word outside the vocabulary has UNK's embedding."""
        known = words.masked_fill(words >= self.words.num_embeddings, UNK)
        embedded = self.words(known)
        return torch.cat([embedded, graph_vectors], 1) if self._design.fuses_graphs else embedded
