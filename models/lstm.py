"""The LSTM recurrence that the word encoder, the utterance encoder and the decoder share.

Gates are laid out as output, input, forget, candidate: the first three take a sigmoid and the
last three feed the cell, so each half of the work is one operation on one slice.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.operation import Operation
from kcmc.models.products import Products, Weight
from kcmc.models.ragged import Pairs

_sigmoid_backward = torch.ops.aten.sigmoid_backward.grad_input
_tanh_backward = torch.ops.aten.tanh_backward.grad_input


class Packing(NamedTuple):
    """Sequences stored one after another, reordered by time step with the longest first."""

    order: Tensor  # [elements], the element at each packed place
    place: Tensor  # [elements], each element's packed place
    sizes: list[int]  # how many sequences reach each time step
    spare: list["_Buffers"]  # from the last recurrence over it that kept no gradient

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


def _first(rows: Tensor, count: int) -> Tensor:
    return rows if rows.shape[0] == count else rows[:count]


class _Step(NamedTuple):
    """One time step's rows of each buffer."""

    gates: Tensor
    sigmoids: Tensor
    out: Tensor
    admit: Tensor
    forget: Tensor
    candidate: Tensor
    cell: Tensor | None = None
    squashed: Tensor | None = None
    hidden: Tensor | None = None

    def advance(self, cell_before: Tensor | None) -> tuple[Tensor, Tensor]:
        """Overwrites the gates with their activations. Returns (hidden, cell)."""
        self.sigmoids.sigmoid_()
        cell = torch.mul(self.admit, self.candidate.tanh_(), out=self.cell)
        if cell_before is not None:
            cell.addcmul_(self.forget, cell_before)
        return torch.mul(self.out, torch.tanh(cell, out=self.squashed), out=self.hidden), cell


def _parts(gates: Tensor) -> tuple[Tensor, ...]:
    return gates, gates.narrow(1, 0, gates.shape[1] // 4 * 3), *gates.chunk(4, 1)


class _Buffers:
    """What a recurrence writes, cut into time steps. Cutting costs as much as the arithmetic."""

    def __init__(self, gates: Tensor, sizes: list[int]) -> None:
        self.gates = gates
        states = [gates.new_empty(gates.shape[0], gates.shape[1] // 4) for _ in range(3)]
        self.cells, self.squashed, self.hidden = states
        steps = _by_step((*_parts(gates), *states), sizes)
        self._first, *self._later = (_Step(*step) for step in steps)
        goes_on = list(zip(steps, sizes[1:], strict=False))
        self.cells_before = [_first(step[-3], size) for step, size in goes_on]
        self.hidden_before = [_first(step[-1], size) for step, size in goes_on]

    def run(self, first_cell: Tensor | None, weight: Weight) -> None:
        self._first.advance(first_cell)
        for step, hidden, cell in zip(
            self._later, self.hidden_before, self.cells_before, strict=True
        ):
            step.gates.add_(weight.apply(hidden))
            step.advance(cell)


class _Recurrence(torch.autograd.Function):
    """Packed time steps as one autograd node. It overwrites `gates` with their activations."""

    @staticmethod
    def forward(
        ctx: Any,
        gates: Tensor,
        first_cell: Tensor | None,
        _: Tensor | None,
        weight: Weight,
        sizes: list[int],
    ) -> tuple[Tensor, Tensor]:
        own = _Buffers(gates.detach(), sizes)
        own.run(first_cell, weight)
        if first_cell is None:
            first_cell = own.cells.new_zeros(sizes[0], own.cells.shape[1])
        cells_before = torch.cat([first_cell, *own.cells_before])
        inputs = torch.cat(own.hidden_before) if own.hidden_before else None
        ctx.save_for_backward(own.gates, own.squashed, cells_before, inputs)
        ctx.weight, ctx.sizes = weight, sizes
        ctx.set_materialize_grads(False)
        return own.hidden, own.cells

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_cells: Tensor | None) -> tuple[Tensor | None, ...]:
        gates, squashed, cells_before, inputs = ctx.saved_tensors
        weight, sizes = ctx.weight, ctx.sizes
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
        d_hidden = d_hidden.clone()
        steps = _by_step((d_gates, d_out, into_cell, d_cell, d_hidden, forget), sizes)
        later_hidden, later_cell = None, d_cells
        for time in reversed(range(len(sizes))):
            all_gates, out_gate, cell_gates, cell, hidden, kept = steps[time]
            if later_hidden is not None:
                _first(hidden, later_hidden.shape[0]).add_(later_hidden)
            cell.mul_(hidden)
            if later_cell is not None:
                _first(cell, later_cell.shape[0]).add_(later_cell)
            out_gate.mul_(hidden)
            cell_gates.mul_(cell)
            later_cell = cell.mul_(kept)
            if time:
                later_hidden = weight.apply_transposed(all_gates)
        if inputs is not None:
            weight.uses.append((inputs, d_gates[sizes[0] :]))
        return d_gates, later_cell if ctx.needs_input_grad[1] else None, None, None, None


def _by_step(parts: tuple[Tensor, ...], sizes: list[int]) -> list[tuple[Tensor, ...]]:
    if len(sizes) == 1:
        return [parts]
    return list(zip(*(part.split_with_sizes(sizes, -2) for part in parts), strict=True))


def lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """One step whose gates already hold the recurrent term. Returns (hidden, cell)."""
    if torch.is_grad_enabled():
        return _Recurrence.apply(gates, cell, None, None, [gates.shape[0]])
    return _Step(*_parts(gates)).advance(cell)


def gate_layer(inputs: int, hidden: int) -> nn.Linear:
    """An LSTM's input product, biased so that it starts by remembering."""
    layer = nn.Linear(inputs, 4 * hidden)
    with torch.no_grad():
        layer.bias.zero_()[2 * hidden : 3 * hidden] = 1.0
    return layer


class LstmLayer(nn.Module):
    """One direction of one layer, from a zero state. Callers apply `input` where it is cheapest."""

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.input = gate_layer(inputs, hidden)
        self.recurrent = nn.Linear(hidden, 4 * hidden, bias=False)

    def forward(self, gates: Tensor, packing: Packing, products: Products) -> Tensor:
        """Packed gates [elements, 4 * hidden] -> states [elements, hidden], in `products.dtype`.

        Where no gradient is kept, the next recurrence over `packing` overwrites the states.
        """
        weight = products.weight(self.recurrent)
        if torch.is_grad_enabled():
            return _Recurrence.apply(gates, None, weight.stand_in, weight, packing.sizes)[0]
        if packing.spare:
            packing.spare[0].gates.copy_(gates)
        else:
            packing.spare.append(_Buffers(gates, packing.sizes))
        packing.spare[0].run(None, weight)
        return packing.spare[0].hidden
