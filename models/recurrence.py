"""The LSTM's arithmetic over packed time steps, forwards and backwards.

Gates are laid out as output, input, forget, candidate: the first three take a sigmoid and the
last three feed the cell, so each half of the work is one operation on one slice.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.grad_input

Product = Callable[[Tensor], Tensor]


class TimeStep(NamedTuple):
    """One time step's gates, and where its results go if not into new tensors."""

    gates: Tensor
    sigmoids: Tensor
    out: Tensor
    admit: Tensor
    forget: Tensor
    candidate: Tensor
    cell: Tensor | None = None
    squashed: Tensor | None = None
    hidden: Tensor | None = None

    @classmethod
    def of(cls, gates: Tensor) -> Self:
        return cls(*_parts(gates))

    def advance(self, cell_before: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Overwrites the gates with their activations. Returns (hidden, cell, squashed)."""
        self.sigmoids.sigmoid_()
        cell = torch.mul(self.admit, self.candidate.tanh_(), out=self.cell)
        if cell_before is not None:
            cell.addcmul_(self.forget, cell_before)
        squashed = torch.tanh(cell, out=self.squashed)
        return torch.mul(self.out, squashed, out=self.hidden), cell, squashed


class Activations(NamedTuple):
    """What the backward pass needs of the forward pass."""

    gates: Tensor
    squashed: Tensor
    cells_before: Tensor

    def backwards(
        self,
        sizes: list[int],
        d_hidden: Tensor,
        product: Product | None,
        d_cell_after: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The gradients of the gates and of the first cell.

        `product` is with the recurrent weight's transpose, which a single step does not need.
        """
        gates, squashed, cells_before = self
        out, admit, forget, candidate = gates.chunk(4, 1)
        # Every factor that does not depend on a later step, for all steps at once.
        d_gates = torch.empty_like(gates)
        d_out, d_admit, d_forget, d_candidate = d_gates.chunk(4, 1)
        _sigmoid_backward(squashed, out, grad_input=d_out)
        _sigmoid_backward(candidate, admit, grad_input=d_admit)
        _sigmoid_backward(cells_before, forget, grad_input=d_forget)
        _tanh_backward(admit, candidate, grad_input=d_candidate)
        d_cell = _tanh_backward(out, squashed, grad_input=torch.empty_like(squashed))
        into_cell = d_gates.view(gates.shape[0], 4, -1)[:, 1:].transpose(0, 1)
        steps = _by_step((d_gates, d_out, into_cell, d_cell, d_hidden.clone(), forget), sizes)
        later_gates, later_cell = None, d_cell_after
        for all_gates, out_gate, cell_gates, cell, hidden, kept in reversed(steps):
            if product and later_gates is not None:
                _first(hidden, later_gates.shape[0]).add_(product(later_gates))
            cell.mul_(hidden)
            if later_cell is not None:
                _first(cell, later_cell.shape[0]).add_(later_cell)
            out_gate.mul_(hidden)
            cell_gates.mul_(cell)
            later_gates, later_cell = all_gates, cell.mul_(kept)
        return d_gates, cell


class Recurrence:
    """Buffers cut into time steps. For few rows, the cutting costs as much as the arithmetic."""

    def __init__(self, gates: Tensor, sizes: list[int]) -> None:
        self.gates = gates
        states = [gates.new_empty(gates.shape[0], gates.shape[1] // 4) for _ in range(3)]
        _, self._squashed, self._hidden = states
        steps = _by_step((*_parts(gates), *states), sizes)
        self._first, *self._later = (TimeStep(*step) for step in steps)
        going_on = list(zip(steps, sizes[1:], strict=False))
        self._cells_before = [_first(step[-3], size) for step, size in going_on]
        self.hidden_before = [_first(step[-1], size) for step, size in going_on]

    def run(self, product: Product) -> Tensor:
        """The hidden states, from a state of zeros."""
        self._first.advance(None)
        befores = zip(self.hidden_before, self._cells_before, strict=True)
        for step, (hidden, cell) in zip(self._later, befores, strict=True):
            step.gates.add_(product(hidden))
            step.advance(cell)
        return self._hidden

    def activations(self) -> Activations:
        cells_before = [torch.zeros_like(self._first.out), *self._cells_before]
        return Activations(self.gates, self._squashed, torch.cat(cells_before))


def _parts(gates: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor, Tensor]:
    out, admit, forget, candidate = gates.chunk(4, 1)
    return gates, gates.narrow(1, 0, 3 * out.shape[1]), out, admit, forget, candidate


def _first(rows: Tensor, count: int) -> Tensor:
    return rows if rows.shape[0] == count else rows[:count]


def _by_step(parts: tuple[Tensor, ...], sizes: list[int]) -> list[tuple[Tensor, ...]]:
    if len(sizes) == 1:
        return [parts]
    return list(zip(*(part.split_with_sizes(sizes, -2) for part in parts), strict=True))
