"""Attention over groups of unequal size, with no padding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from kcmc.models.operation import Operation
from kcmc.models.products import Deferred


class Pairs(NamedTuple):
    """Which items each owner reads, owner after owner."""

    owner: Tensor  # [pairs], ascending
    item: Tensor  # [pairs]
    starts: Tensor  # [owners], each owner's first pair

    @classmethod
    def of(cls, owner: Tensor, item: Tensor, owners: int) -> "Pairs":
        return cls(owner, item, torch.searchsorted(owner, torch.arange(owners, device=item.device)))

    @classmethod
    def spanning(cls, ptr: Tensor, groups: Tensor) -> "Pairs":
        """Owner i reads the items from `ptr[groups[i]]` up to `ptr[groups[i] + 1]`."""
        first = ptr[groups]
        counts = ptr[groups + 1] - first
        starts = counts.cumsum(0) - counts
        owner = torch.repeat_interleave(counts)
        return cls(owner, torch.arange(len(owner)) + (first - starts)[owner], starts)

    def first(self, owners: int, pairs: int) -> "Pairs":
        return Pairs(self.owner[:pairs], self.item[:pairs], self.starts[:owners])

    def to(self, device: torch.device) -> "Pairs":
        return Pairs(*(part.to(device) for part in self))


def group_sum(values: Tensor, group: Tensor, groups: int) -> Tensor:
    return values.new_zeros((groups, *values.shape[1:])).index_add_(0, group, values)


class _Softmax(Operation):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, group: Tensor, groups: int) -> Tensor:
        highest = scores.new_full((groups,), -torch.inf).scatter_reduce_(0, group, scores, "amax")
        weights = (scores - highest.index_select(0, group)).exp_()
        weights.div_(group_sum(weights, group, groups).index_select(0, group))
        ctx.save_for_backward(weights, group)
        ctx.groups = groups
        return weights

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        weights, group = ctx.saved_tensors
        weighted = weights * gradient
        totals = group_sum(weighted, group, ctx.groups).index_select(0, group)
        return weighted.addcmul_(weights, totals, value=-1), None, None


def group_softmax(scores: Tensor, group: Tensor, groups: int) -> Tensor:
    """The softmax within each group. PyG's takes twice as long, which tells in a decoder step."""
    return scores.softmax(0) if groups == 1 else _Softmax.run(scores, group, groups)


def _pool(table: Tensor, weights: Tensor, pairs: Pairs) -> Tensor:
    return torch.embedding_bag(table, pairs.item, pairs.starts, per_sample_weights=weights)[0]


def _score(table: Tensor, queries: Tensor, pairs: Pairs) -> Tensor:
    # torch's one kernel for sampled dot products that needs no sparse tensor built first.
    return torch.ops.aten._embedding_bag_per_sample_weights_backward.default(
        queries, table, pairs.item, pairs.starts, pairs.owner, 0
    )


class Table:
    """Vectors that every decoder step attends over. Their gradient is summed after the loop."""

    def __init__(self, vectors: Tensor) -> None:
        self.vectors = vectors.detach().contiguous()
        uses: list[tuple[Pairs, Tensor, Tensor]] = []
        size = len(vectors)

        def gradient() -> Tensor | None:
            if not uses:
                return None
            owners, seen = [], 0
            for pairs, _, owner_vectors in uses:
                owners.append(pairs.owner + seen)
                seen += len(owner_vectors)
            all_pairs, scalars, rows = zip(*uses, strict=True)
            uses.clear()
            items, order = torch.cat([pairs.item for pairs in all_pairs]).sort(stable=True)
            transposed = Pairs.of(items, torch.cat(owners)[order], size)
            return _pool(torch.cat(rows), torch.cat(scalars)[order], transposed)

        self.uses = uses
        """Each use's pairs, a scalar per pair and a vector per owner."""
        self._stand_in = Deferred.apply(vectors, gradient)

    def pool(self, weights: Tensor, pairs: Pairs) -> Tensor:
        """Each owner's weighted sum of its items: [pairs] -> [owners, width]."""
        return _Pool.run(weights, self._stand_in, self, pairs)

    def score(self, queries: Tensor, pairs: Pairs) -> Tensor:
        """Each item's dot product with its owner's query: [owners, width] -> [pairs]."""
        return _Score.run(queries, self._stand_in, self, pairs)


class _Pool(Operation):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, _: Tensor, table: Table, pairs: Pairs) -> Tensor:
        ctx.weights, ctx.table, ctx.pairs = weights.detach(), table, pairs
        return _pool(table.vectors, ctx.weights, pairs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = gradient.contiguous()
        ctx.table.uses.append((ctx.pairs, ctx.weights, gradient))
        return _score(ctx.table.vectors, gradient, ctx.pairs), None, None, None


class _Score(Operation):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, _: Tensor, table: Table, pairs: Pairs) -> Tensor:
        ctx.queries, ctx.table, ctx.pairs = queries.detach().contiguous(), table, pairs
        return _score(table.vectors, ctx.queries, pairs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = gradient.contiguous()
        ctx.table.uses.append((ctx.pairs, gradient, ctx.queries))
        return _pool(ctx.table.vectors, gradient, ctx.pairs), None, None, None
