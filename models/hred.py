"""HRED's reader (Serban et al., 2016): an LSTM over the turns' final states, and no attention."""

import torch
from torch import Tensor

from kcmc.models.batch import DialogueBatch
from kcmc.models.dropout import Dropout
from kcmc.models.layers import Layers
from kcmc.models.lstm import LstmLayer
from kcmc.models.packing import Packing
from kcmc.models.products import Products
from kcmc.models.ragged import Pairs
from kcmc.models.reader import Attention, Context, Reader
from kcmc.models.reading import Reading
from kcmc.models.sizes import Sizes


class HredReader(Reader[Tensor]):
    """The decoder reads that LSTM's last state at every step."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        widths = [2 * sizes.hidden] + [sizes.hidden] * (sizes.layers - 1)
        self.layers = Layers(LstmLayer(width, sizes.hidden) for width in widths)
        self.dropout = Dropout(sizes.dropout)

    def remember(self, batch: DialogueBatch, context: Context, products: Products) -> Tensor:
        device = context.ends.device
        packing = Packing.of(Pairs.spanning(batch.context_ptr, torch.arange(batch.rows)))
        states = context.ends.index_select(0, batch.context_turn[packing.order].to(device))
        for layer in self.layers:
            gates = products.narrow(layer.input, self.dropout(states))
            states = layer(gates, packing, products)
        last = packing.place[batch.context_ptr[1:] - 1].to(device)
        return states.index_select(0, last).to(context.graphs.dtype)

    def forward(
        self, state: Tensor, memory: Tensor, reading: Reading, products: Products
    ) -> tuple[Tensor, Attention]:
        return memory.index_select(0, reading.batch_row), Attention.none(reading, state)
