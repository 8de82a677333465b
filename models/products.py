"""Products with weights that a recurrence uses many times in one pass.

A decoder step multiplies a few rows by each weight. So a weight is cast and packed once a pass,
and its gradient is one tall product after the loop instead of a full-size sum at every step.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from kcmc.models.one_row import OneRow

# From this many rows on, a product runs at full speed without packing its weight first.
_TALL = 192
# Up to this many rows, a product is not padded to a round number of them.
_UNPADDED = 64


def fastest_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware multiplies it natively, and fp32 where it would be emulated."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def _on_onednn(matrix: Tensor) -> bool:
    if not (matrix.is_cpu and torch.backends.mkldnn.is_available()):
        return False
    if matrix.dtype == torch.bfloat16:
        return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
    return matrix.dtype == torch.float32


def _onednn_linear(rows: Tensor, weight: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(rows, weight, None, "none", [], "")


def _matmul(left: Tensor, right: Tensor) -> Tensor:
    # torch sends fp32 to MKL, which runs at a third of oneDNN's speed on AMD processors.
    if left.dtype == torch.float32 and _on_onednn(left):
        return _onednn_linear(left, right.T)
    return left @ right


def _stacked(parts: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    """The parts as one matrix of `dtype`; a tall one on the CPU gets some rows of zeros too.

    oneDNN compiles a kernel for each new shape, which takes longer than the product does.
    """
    first, rows = parts[0], sum(part.shape[0] for part in parts)
    padding = (
        -rows % (1 << max(4, rows.bit_length() - 5)) if rows > _UNPADDED and first.is_cpu else 0
    )
    if len(parts) > 1:
        return torch.cat([*parts, first.new_zeros(padding, first.shape[1])]).to(dtype)
    if not padding:
        return first.to(dtype)
    padded = first.new_empty(rows + padding, first.shape[1], dtype=dtype)
    padded[:rows], padded[rows:] = first, 0
    return padded


class _Multiplier:
    """`rows @ matrix.T`, with the matrix packed at the first product of few rows."""

    def __init__(self, matrix: Tensor) -> None:
        self._matrix = matrix
        self._packs, self._streams = _on_onednn(matrix), OneRow.suits(matrix)

    @cached_property
    def _packed(self) -> Tensor:
        # Left to oneDNN, transposing takes four times as long.
        return torch.ops.mkldnn._reorder_linear_weight(self._matrix.contiguous(), 16)

    @cached_property
    def _one_row(self) -> OneRow:
        return OneRow(self._matrix)

    def __call__(self, rows: Tensor) -> Tensor:
        count = rows.shape[0]
        # Its copy of the matrix pays only where a weight lasts for many replies.
        if count == 1 and self._streams and torch.is_inference_mode_enabled():
            return self._one_row(rows)
        if self._packs and count < _TALL:
            return _onednn_linear(rows, self._packed)
        return _matmul(rows, self._matrix.T)


class Deferred(torch.autograd.Function):
    """An empty stand-in for a tensor. Its backward runs once, after that of all its users."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, gradient: Callable[[], Tensor | None]) -> Tensor:
        ctx.gradient = gradient
        return tensor.new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor | None, None]:
        return ctx.gradient(), None


class Weight:
    """One linear layer for the length of one pass."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        parameter, self.bias = layer.weight, layer.bias
        self.dtype, self.wide_dtype = dtype, parameter.dtype
        matrix = parameter.detach().to(dtype)
        self.apply = _Multiplier(matrix)
        self.apply_transposed = _Multiplier(matrix.T)
        uses: list[tuple[Tensor, Tensor]] = []

        def gradient() -> Tensor:
            if not uses:
                return torch.zeros_like(parameter)
            inputs, output_gradients = (_stacked(side, dtype) for side in zip(*uses, strict=True))
            uses.clear()
            return _matmul(output_gradients.T, inputs)

        self.uses = uses
        """Each product's input and output gradient, noted in the backward pass."""
        self.stand_in = Deferred.apply(parameter, gradient)

    def times(self, rows: Tensor) -> Tensor:
        """`rows @ weight.T` in `dtype`."""
        if rows.shape[0] <= _UNPADDED and not torch.is_grad_enabled():
            return self.apply(rows.to(self.dtype))
        return _Product.apply(rows, self.stand_in, self)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, _: Tensor, weight: Weight) -> Tensor:
        ctx.rows, ctx.weight = _stacked([rows.detach()], weight.dtype), weight
        result = weight.apply(ctx.rows)
        return result if result.shape[0] == rows.shape[0] else result[: rows.shape[0]].detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        padded = _stacked([gradient], ctx.weight.dtype)
        ctx.weight.uses.append((ctx.rows, padded))
        return ctx.weight.apply_transposed(padded)[: gradient.shape[0]], None, None


class Products:
    """Applies linear layers in `dtype`.

    Make a new one whenever the parameters have changed.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        self.dtype = dtype
        self._weights: dict[nn.Linear, Weight] = {}

    def weight(self, layer: nn.Linear) -> Weight:
        if layer not in self._weights:
            self._weights[layer] = Weight(layer, self.dtype)
        return self._weights[layer]

    def __call__(self, layer: nn.Linear, rows: Tensor) -> Tensor:
        """The layer's output in the precision of its parameters."""
        weight = self.weight(layer)
        result = weight.times(rows).to(weight.wide_dtype)
        return result if weight.bias is None else result.add_(weight.bias)

    def narrow(self, layer: nn.Linear, rows: Tensor) -> Tensor:
        """The layer's output in `dtype`, for an LSTM that works in it."""
        weight = self.weight(layer)
        return weight.times(rows).add_(weight.bias.to(self.dtype))
