"""Frozen vectors for entities and relations, keyed by name."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kcmc.graph.triple import Subgraph, Triple
from kcmc.models.transe import BATCH, train_transe
from kcmc.training.settings import Settings

# Enough for TransE to settle on a KB that fits in a batch or two.
_LEAST_STEPS = 100


def seeded_vector(key: str, width: int) -> Tensor:
    """The same arbitrary vector for `key` in every process."""
    seed = int.from_bytes(hashlib.sha256(key.encode(errors="replace")).digest()[:8])
    return torch.from_numpy(np.random.default_rng(seed).standard_normal(width, dtype=np.float32))


@dataclass
class NamedVectors:
    """Trained rows, and rows added since for names that training never saw."""

    names: list[str]
    matrix: Tensor
    _added: list[Tensor] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.forget_added()

    def forget_added(self) -> None:
        self.rows = {name: row for row, name in enumerate(self.names)}
        self._added = []

    def trained(self, name: str) -> Tensor | None:
        row = self.rows.get(name, len(self.names))
        return self.matrix[row] if row < len(self.names) else None

    def add(self, name: str, vector: Tensor | None = None) -> None:
        self.rows[name] = len(self.names) + len(self._added)
        self._added.append(seeded_vector(name, self.matrix.shape[1]) if vector is None else vector)

    def take(self, rows: np.ndarray) -> Tensor:
        """The vectors of ascending `rows`, of which the first is -1 and gives zeros."""
        split = int(rows.searchsorted(len(self.names)))
        added = [self._added[row - len(self.names)][None] for row in rows[split:].tolist()]
        trained = self.matrix[torch.from_numpy(rows[1:split])]
        return torch.cat([self.matrix.new_zeros(1, self.matrix.shape[1]), trained, *added])


@dataclass(frozen=True)
class GraphVectors:
    entities: NamedVectors
    relations: NamedVectors

    @classmethod
    def train(cls, triples: Sequence[Triple], settings: Settings) -> Self:
        """TransE on the KB. With `role_vectors` no entity is known by name, so none is trained."""
        width = settings.entity_size
        if settings.role_vectors or not triples:
            return cls(
                NamedVectors([], torch.empty(0, width)), NamedVectors([], torch.empty(0, width))
            )
        triples = sorted(triples)
        entities = _numbered(end for triple in triples for end in (triple.head, triple.tail))
        relations = _numbered(triple.relation for triple in triples)
        ids = torch.tensor([(entities[h], relations[r], entities[t]) for h, r, t in triples]).T
        steps = max(_LEAST_STEPS, math.ceil(settings.transe_epochs * len(triples) / BATCH))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            entity_matrix, relation_matrix = train_transe(
                ids, len(entities), len(relations), width, steps
            )
        return cls(
            NamedVectors(list(entities), entity_matrix),
            NamedVectors(list(relations), relation_matrix),
        )

    def from_neighbours(self, entity: str, subgraph: Subgraph) -> Tensor | None:
        """Where TransE's h + r = t puts a new entity, on average over its trained neighbours."""
        places = []
        for triple in subgraph:
            far = self.entities.trained(triple.far_end(entity))
            relation = self.relations.trained(triple.relation)
            if far is not None and relation is not None:
                places.append(far - relation if triple.head == entity else far + relation)
        if not places:
            return None
        mean = torch.stack(places).mean(0)
        return torch.nn.functional.normalize(mean, dim=0) * math.sqrt(len(mean))


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}
