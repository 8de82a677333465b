"""Subgraphs to PyG's tensors."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kcmc.graph.triple import Subgraph, Triple
from kcmc.graph.words import normalise
from kcmc.models.batch import NO_WORD, Subgraphs
from kcmc.training.corpus import Knowledge
from kcmc.training.examples import MAX_MARKS
from kcmc.training.vectors import GraphVectors, NamedVectors

# Dialogues bring facts of their own without end, so the cache starts afresh at this size.
_MAX_CACHED = 200_000


class Graph(NamedTuple):
    """A token's graph. With no triples it is Not-A-Fact."""

    entity: str | None = None
    triples: Subgraph = ()
    marks: tuple[int, ...] = ()


class Packed(NamedTuple):
    entity: str
    triples: Subgraph
    columns: np.ndarray  # [triples, 4]: the rows of head, relation and tail, and the far word
    far_words: frozenset[str]
    unknown: tuple[tuple[int, str], ...]  # the triples whose far word is not in the vocabulary


_NOT_A_FACT = Packed("", (), np.array([[-1, -1, -1, NO_WORD]]), frozenset(), ())


class GraphPacker:
    """With `by_role`, an entity is known only by which end of which relation it is."""

    def __init__(
        self, knowledge: Knowledge, vectors: GraphVectors, ids: Mapping[str, int], by_role: bool
    ) -> None:
        self._knowledge, self._vectors, self._ids, self._by_role = knowledge, vectors, ids, by_role
        self._cache: dict[tuple[str | None, Subgraph], Packed] = {}
        self._edition: int | None = None

    def prepare(self, graphs: Sequence[Graph]) -> list[Packed]:
        if self._edition != self._knowledge.edition or len(self._cache) > _MAX_CACHED:
            self._edition, self._cache = self._knowledge.edition, {}
            self._vectors.entities.forget_added()
        keys = [graph[:2] for graph in graphs]
        found = list(map(self._cache.get, keys))
        new = [key for key, packed in zip(keys, found, strict=True) if packed is None]
        if not self._by_role:
            self._place_new_entities([triples for _, triples in new])
        self._cache.update((key, self._pack(*key)) for key in new)
        return [packed or self._cache[key] for key, packed in zip(keys, found, strict=True)]

    def batch(
        self,
        graphs: Sequence[Graph],
        packed: Sequence[Packed],
        extra_id: Callable[[str], int] | None = None,
        hidden: Mapping[int, int] | None = None,
    ) -> Subgraphs:
        """`extra_id` numbers the far words outside the vocabulary, and `hidden` renumbers some
        inside it. Without them, the graphs can be encoded but not copied from."""
        sizes = np.array([len(graph.columns) for graph in packed])
        ptr = np.concatenate([[0], sizes.cumsum()])
        heads, relations, tails, far_words = np.concatenate([g.columns for g in packed]).T.copy()
        if extra_id:
            for start, graph in zip(ptr.tolist(), packed, strict=False):
                for at, word in graph.unknown:
                    far_words[start + at] = extra_id(word)
        for known, extra in (hidden or {}).items():
            far_words[far_words == known] = extra
        entities, edge_index = _distinct(np.concatenate([heads, tails]), self._vectors.entities)
        relations, edge_type = _distinct(relations, self._vectors.relations)
        marks = [graph.marks + (0,) * (MAX_MARKS - len(graph.marks)) for graph in graphs]
        return Subgraphs(
            x=entities,
            relations=relations,
            edge_index=edge_index.view(2, -1),
            edge_type=edge_type,
            edge_graph=torch.from_numpy(np.arange(len(packed)).repeat(sizes)),
            far_word=torch.from_numpy(far_words),
            ptr=torch.from_numpy(ptr),
            marks=torch.from_numpy(np.array(marks)),
        )

    def _place_new_entities(self, subgraphs: list[Subgraph]) -> None:
        entities = self._vectors.entities
        ends = (end for triples in subgraphs for triple in triples for end in triple[::2])
        if new := [end for end in ends if end not in entities.rows]:
            for name, subgraph in self._knowledge.subgraphs(new).items():
                entities.add(name, self._vectors.from_neighbours(name, subgraph))

    def _pack(self, entity: str | None, triples: Subgraph) -> Packed:
        if entity is None or not triples:
            return _NOT_A_FACT
        if self._by_role:
            triples = _one_subject_per_relation(entity, triples)
        entities, relations = self._vectors.entities, self._vectors.relations
        columns, far_words = [], []
        for head, relation, tail in triples:
            far_words.append(normalise(tail if head == entity else head))
            if self._by_role:
                seen_from = "head" if head == entity else "tail"
                head, tail = (f"{end} of {relation} from {seen_from}" for end in ("head", "tail"))
                for role in {head, tail} - entities.rows.keys():
                    entities.add(role)
            if relation not in relations.rows:
                relations.add(relation)
            word = self._ids.get(far_words[-1], NO_WORD)
            columns.append(
                (entities.rows[head], relations.rows[relation], entities.rows[tail], word)
            )
        unknown = tuple((at, word) for at, word in enumerate(far_words) if word not in self._ids)
        return Packed(entity, triples, np.array(columns), frozenset(far_words), unknown)


def _distinct(rows: np.ndarray, vectors: NamedVectors) -> tuple[Tensor, Tensor]:
    """The distinct rows' vectors, and each row's place among them.

    They come in order of first use. The numbers of added rows depend on earlier batches, so their
    order would round sums differently in a resumed run.
    """
    distinct, first, places = np.unique(rows, return_index=True, return_inverse=True)
    order = first.argsort()
    return vectors.take(distinct)[torch.from_numpy(order)], torch.from_numpy(
        order.argsort()[places]
    )


def _one_subject_per_relation(entity: str, triples: Subgraph) -> Subgraph:
    """By role, the many subjects that share a value look alike, so one stands for them all."""
    kept: dict[Triple | str, Triple] = {}
    for triple in triples:
        kept.setdefault(triple if triple.head == entity else triple.relation, triple)
    return tuple(kept.values())
