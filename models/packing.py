"""Sequences of unequal length, laid out time step after time step."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from kcmc.models.operation import Operation
from kcmc.models.ragged import Pairs
from kcmc.models.recurrence import Recurrence


class Packing(NamedTuple):
    """Sequences stored one after another, reordered by time step with the longest first."""

    order: Tensor  # [elements], the element at each packed place
    place: Tensor  # [elements], each element's packed place
    sizes: list[int]  # how many sequences reach each time step
    spare: list[Recurrence]  # the buffers of a run that kept no gradient, for the next such run

    @classmethod
    def of(cls, sequences: Pairs, backwards: bool = False) -> "Packing":
        owner = sequences.owner
        lengths = owner.bincount()
        time = torch.arange(len(owner)) - sequences.starts[owner]
        if backwards:
            time = lengths[owner] - 1 - time
        rank = lengths.argsort(descending=True, stable=True).argsort()
        sizes = time.bincount()
        place = (sizes.cumsum(0) - sizes)[time] + rank[owner]
        return cls(place.argsort(), place, sizes.tolist(), [])

    def to(self, device: torch.device) -> "Packing":
        return Packing(self.order.to(device), self.place.to(device), self.sizes, [])


class _Reorder(Operation):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        ctx.inverse = inverse
        return rows.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, ctx.inverse), None, None


def pack(rows: Tensor, packing: Packing) -> Tensor:
    return _Reorder.run(rows, packing.order, packing.place)


def unpack(rows: Tensor, packing: Packing) -> Tensor:
    return _Reorder.run(rows, packing.place, packing.order)
