"""The word-level encoder."""

import torch
from torch import Tensor, nn

from kcmc.models.dropout import Dropout
from kcmc.models.layers import Layers
from kcmc.models.lstm import LstmLayer
from kcmc.models.packing import Packing, pack, unpack
from kcmc.models.products import Products
from kcmc.models.ragged import Pairs
from kcmc.models.sizes import Sizes


class WordEncoder(nn.Module):
    """Equation 5: a bidirectional LSTM over each sequence of tokens."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        widths = [sizes.fused] + [2 * sizes.hidden] * (sizes.layers - 1)
        self.forwards = Layers(LstmLayer(width, sizes.hidden) for width in widths)
        self.backwards = Layers(LstmLayer(width, sizes.hidden) for width in widths)
        self.dropout = Dropout(sizes.dropout)

    def forward(self, fused: Tensor, turn_ptr: Tensor, products: Products) -> Tensor:
        """[tokens, fused] -> [tokens, 2 * hidden]. `turn_ptr` is on the host."""
        turns = Pairs.spanning(turn_ptr, torch.arange(len(turn_ptr) - 1))
        packings = [Packing.of(turns, backwards).to(fused.device) for backwards in (False, True)]
        states = fused.to(products.dtype)
        for layers in zip(self.forwards, self.backwards, strict=True):
            inputs, halves = self.dropout(states), []
            for layer, packing in zip(layers, packings, strict=True):
                gates = products.narrow(layer.input, pack(inputs, packing))
                halves.append(unpack(layer(gates, packing, products), packing))
            states = torch.cat(halves, 1)
        return states
