"""TransE vectors for a knowledge base, from PyG's model."""

import math

import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric.nn.kge import TransE

BATCH = 4096


def train_transe(
    triples: Tensor, entities: int, relations: int, width: int, steps: int
) -> tuple[Tensor, Tensor]:
    """Entity and relation vectors for `triples` [3, count], such that h + r is near t.

    They are scaled so that an entity's components have a mean square of 1.
    """
    model = TransE(entities, relations, width, margin=0.5, p_norm=2.0, sparse=True)
    optimizer = torch.optim.Adagrad(model.parameters(), lr=0.3)
    for _ in range(steps):
        sample = triples[:, torch.randint(triples.shape[1], (min(BATCH, triples.shape[1]),))]
        optimizer.zero_grad()
        model.loss(*sample).backward()
        with torch.sparse.check_sparse_tensor_invariants(enable=False):
            optimizer.step()
    # PyG normalises entities as it scores them, and stores them as they are.
    entity_vectors = functional.normalize(model.node_emb.weight.detach(), dim=1)
    return entity_vectors * math.sqrt(width), model.rel_emb.weight.detach() * math.sqrt(width)
