"""The decoder's state and its update."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kcmc.models.dropout import Dropout
from kcmc.models.layers import Layers
from kcmc.models.lstm import gate_layer, lstm_step
from kcmc.models.products import Products
from kcmc.models.sizes import Sizes


class State(NamedTuple):
    """A tensor [rows, hidden] per layer."""

    hidden: list[Tensor]
    cell: list[Tensor]

    def select(self, rows: Tensor | slice) -> "State":
        return State([part[rows] for part in self.hidden], [part[rows] for part in self.cell])


class Decoder(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        hidden = sizes.hidden
        self.bridge = nn.Linear(2 * hidden, sizes.layers * hidden)
        self.word_input = gate_layer(sizes.fused, hidden)
        self.read_input = nn.Linear(sizes.read + hidden, 4 * hidden, bias=False)
        self.later_layers = Layers(gate_layer(2 * hidden, hidden) for _ in range(1, sizes.layers))
        self.dropout = Dropout(sizes.dropout)

    def start(self, last_turn: Tensor, products: Products) -> State:
        """s_0, from the last turn's final states. From zeros, the first step could not attend."""
        hidden = products(self.bridge, last_turn).tanh().chunk(len(self.later_layers) + 1, 1)
        return State(list(hidden), [torch.zeros_like(part) for part in hidden])

    def word_gates(self, fused: Tensor, products: Products) -> Tensor:
        """w(y)'s share of the first layer's gates, which training takes for all steps at once."""
        return products(self.word_input, self.dropout(fused))

    def forward(self, state: State, read: Tensor, word_gates: Tensor, products: Products) -> State:
        """Equation 14: s_t = LSTM(s_{t-1}, [c; c^g; c^k; w(y_{t-1})])."""
        gates = products(self.read_input, torch.cat([read, state.hidden[0]], 1)).add_(word_gates)
        layers = [lstm_step(gates, state.cell[0])]
        for depth, layer in enumerate(self.later_layers, start=1):
            inputs = torch.cat([self.dropout(layers[-1][0]), state.hidden[depth]], 1)
            layers.append(lstm_step(products(layer, inputs), state.cell[depth]))
        return State([hidden for hidden, _ in layers], [cell for _, cell in layers])
