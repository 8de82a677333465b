"""The LSTM's recurrence as a CUDA graph, since launching its kernels takes longer than they run.

A graph has fixed shapes. So the sequences are padded to a grid whose sides are powers of two, and
each grid is captured once, for every layer of its width.
"""

from collections.abc import Callable
from functools import cache, cached_property
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from kcmc.models.operation import Operation
from kcmc.models.products import Weight
from kcmc.models.recurrence import Recurrence

_LEAST_STEPS, _LEAST_ROWS = 8, 32
# A grid's buffers are kept for good: 15 kB a cell at 512 units in bf16.
_MOST_CELLS = 1 << 15
_BUFFERS_IN_USE = Lock()

Result = TypeVar("Result")


class Grid(NamedTuple):
    steps: int
    rows: int
    cell: Tensor  # [elements], of each packed element
    element: Tensor  # [steps * rows], in each cell; padding repeats the first
    cell_before: Tensor  # of each element that does not begin its sequence

    @classmethod
    def of(cls, sizes: list[int], device: torch.device) -> "Grid | None":
        """None where a graph would save nothing, or keep too much memory."""
        steps = max(_LEAST_STEPS, 1 << (len(sizes) - 1).bit_length())
        rows = max(_LEAST_ROWS, 1 << (sizes[0] - 1).bit_length())
        if len(sizes) == 1 or steps * rows > _MOST_CELLS:
            return None
        cell = (torch.arange(rows) < torch.tensor(sizes)[:, None]).flatten().nonzero()[:, 0]
        element = cell.new_zeros(steps * rows).index_copy_(0, cell, torch.arange(len(cell)))
        parts = cell, element, cell[sizes[0] :] - rows
        return cls(steps, rows, *torch.cat(parts).to(device).split(list(map(len, parts))))


@cache
def _capturing_stream(device: torch.device) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)


def _captured(work: Callable[[], Result], device: torch.device) -> Callable[[], Result]:
    """`work` as one launch, whose result is the same tensors every time."""
    graph, side = torch.cuda.CUDAGraph(), _capturing_stream(device)
    side.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(side), torch.inference_mode(False), torch.no_grad():
        work()  # cuBLAS cannot set itself up during a capture.
        # The loader's thread and NCCL's go on using the device meanwhile.
        graph.capture_begin(capture_error_mode="thread_local")
        try:
            result = work()
        finally:
            graph.capture_end()
    torch.cuda.current_stream(device).wait_stream(side)

    def replay() -> Result:
        graph.replay()
        return result

    return replay


class _Replay:
    """One grid's buffers and graphs. The backward graph runs the forward pass again."""

    @torch.inference_mode(False)
    def __init__(
        self, steps: int, rows: int, width: int, dtype: torch.dtype, device: torch.device
    ) -> None:
        self._sizes = [rows] * steps
        self._matrix = torch.zeros(4 * width, width, dtype=dtype, device=device)
        self._recurrence = Recurrence(self._matrix.new_zeros(steps * rows, 4 * width), self._sizes)
        self._d_hidden = torch.zeros_like(self._recurrence.hidden)
        self.forwards = _captured(self._forwards, device)

    @cached_property
    def backwards(self) -> Callable[[], tuple[Tensor, Tensor]]:
        return _captured(self._backwards, self._matrix.device)

    def load(self, gates: Tensor, weight: Weight, grid: Grid) -> None:
        torch.index_select(gates, 0, grid.element, out=self._recurrence.gates)
        self._matrix.copy_(weight.matrix)

    def load_gradient(self, d_hidden: Tensor, grid: Grid) -> None:
        self._d_hidden.zero_().index_copy_(0, grid.cell, d_hidden)

    def _forwards(self) -> Tensor:
        return self._recurrence.run(lambda rows: rows @ self._matrix.T)

    def _backwards(self) -> tuple[Tensor, Tensor]:
        hidden, activations = self._forwards(), self._recurrence.activations()
        return hidden, activations.backwards(
            self._sizes, self._d_hidden, lambda rows: rows @ self._matrix
        )[0]


_replay_for = cache(_Replay)


class Replayed(Operation):
    """Packed gates to packed states, from a state of zeros."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, _: Tensor, weight: Weight, grid: Grid) -> Tensor:
        ctx.save_for_backward(gates)
        width = gates.shape[1] // 4
        with _BUFFERS_IN_USE:
            replay = _replay_for(grid.steps, grid.rows, width, gates.dtype, gates.device)
            ctx.replay, ctx.weight, ctx.grid = replay, weight, grid
            replay.load(gates, weight, grid)
            return replay.forwards().index_select(0, grid.cell)

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor, None, None, None]:
        replay, weight, grid = ctx.replay, ctx.weight, ctx.grid
        with _BUFFERS_IN_USE:
            backwards = replay.backwards  # Capturing it overwrites the buffers.
            replay.load(*ctx.saved_tensors, weight, grid)
            replay.load_gradient(d_hidden, grid)
            hidden, d_gates = backwards()
            before, d_gates = (
                hidden.index_select(0, grid.cell_before),
                d_gates.index_select(0, grid.cell),
            )
        weight.uses.append((before, d_gates[-before.shape[0] :]))
        return d_gates, None, None, None
