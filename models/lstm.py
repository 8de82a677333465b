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
        return cls(place.argsort(), place, sizes.tolist())

    def to(self, device: torch.device) -> "Packing":
        return Packing(self.order.to(device), self.place.to(device), self.sizes)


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


class _Recurrence(Operation):
    """Packed time steps as one autograd node. It overwrites `gates` with their activations."""

    @staticmethod
    def forward(
        ctx: Any,
        gates: Tensor,
        first_cell: Tensor | None,
        _: Tensor | None,
        weight: Weight | None,
        sizes: list[int],
    ) -> tuple[Tensor, Tensor]:
        gates = gates.detach()
        width = gates.shape[1] // 4
        cells, squashed, hidden = (gates.new_empty(gates.shape[0], width) for _ in range(3))
        parts = (gates, gates[:, : 3 * width], *gates.chunk(4, 1), cells, squashed, hidden)
        last_cell, last_hidden = first_cell, None
        cells_before, hidden_before = [], []
        for size, step in zip(sizes, _by_step(parts, sizes), strict=True):
            all_gates, sigmoids, out, admit, forget, candidate, cell, tanh_cell, h = step
            if weight and last_hidden is not None:
                hidden_before.append(_first(last_hidden, size))
                all_gates.add_(weight.apply(hidden_before[-1]))
            sigmoids.sigmoid_()
            torch.mul(admit, candidate.tanh_(), out=cell)
            if last_cell is not None:
                cells_before.append(_first(last_cell, size))
                cell.addcmul_(forget, cells_before[-1])
            torch.mul(out, torch.tanh(cell, out=tanh_cell), out=h)
            last_cell, last_hidden = cell, h
        if any(ctx.needs_input_grad):
            if first_cell is None:
                cells_before.insert(0, cells.new_zeros(sizes[0], width))
            inputs = torch.cat(hidden_before) if hidden_before else None
            ctx.save_for_backward(gates, squashed, torch.cat(cells_before), inputs)
            ctx.weight, ctx.sizes = weight, sizes
            ctx.set_materialize_grads(False)
        return hidden, cells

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
    return _Recurrence.run(gates, cell, None, None, [gates.shape[0]])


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

    def forward(self, gates: Tensor, sizes: list[int], products: Products) -> Tensor:
        """Packed gates [elements, 4 * hidden] -> states [elements, hidden], in `products.dtype`."""
        weight = products.weight(self.recurrent)
        return _Recurrence.run(gates, None, weight.stand_in, weight, sizes)[0]
