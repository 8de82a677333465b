"""The LSTM that the word encoder, the utterance encoder and the decoder share."""

from typing import Any

import torch
from torch import Tensor, nn

from kcmc.models.operation import Operation
from kcmc.models.packing import Packing
from kcmc.models.products import Products, Weight
from kcmc.models.recurrence import Activations, Recurrence, TimeStep


class _Sequences(torch.autograd.Function):
    """Packed time steps as one autograd node."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, _: Tensor, weight: Weight, sizes: list[int]) -> Tensor:
        recurrence = Recurrence(gates.detach(), sizes)
        hidden = recurrence.run(weight.apply)
        before = torch.cat(recurrence.hidden_before) if len(sizes) > 1 else None
        ctx.save_for_backward(*recurrence.activations(), before)
        ctx.weight, ctx.sizes = weight, sizes
        return hidden

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor) -> tuple[Tensor, None, None, None]:
        (*activations, before), weight, sizes = ctx.saved_tensors, ctx.weight, ctx.sizes
        d_gates, _ = Activations(*activations).backwards(sizes, d_hidden, weight.apply_transposed)
        if before is not None:
            weight.uses.append((before, d_gates[sizes[0] :]))
        return d_gates, None, None, None


class _OneStep(Operation):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, cell_before: Tensor) -> tuple[Tensor, Tensor]:
        step = TimeStep.of(gates.detach())
        hidden, cell, squashed = step.advance(cell_before)
        ctx.save_for_backward(step.gates, squashed, cell_before)
        return hidden, cell

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_cell: Tensor) -> tuple[Tensor, Tensor]:
        return Activations(*ctx.saved_tensors).backwards([len(d_hidden)], d_hidden, None, d_cell)


def lstm_step(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Returns (hidden, cell). `gates` already hold the recurrent term, and are overwritten."""
    return _OneStep.run(gates, cell)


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

        It may overwrite the gates. Where no gradient is kept, the next run over `packing` may
        overwrite the states.
        """
        weight = products.weight(self.recurrent)
        if torch.is_grad_enabled():
            return _Sequences.apply(gates, weight.stand_in, weight, packing.sizes)
        if packing.spare:
            packing.spare[0].gates.copy_(gates)
        else:
            packing.spare.append(Recurrence(gates, packing.sizes))
        return packing.spare[0].run(weight.apply)
