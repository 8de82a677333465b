"""Products with weights that a recurrence uses many times in one pass.

A decoder step multiplies a few rows by each weight. So a weight is cast and packed once a pass,
and its gradient is one tall product after the loop instead of a full-size sum at every step.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

# From this many rows on, a product runs at full speed without packing its weight first.
_TALL = 192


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


class _Multiplier:
    """`rows @ matrix.T`, with the matrix packed at the first product of few rows."""

    def __init__(self, matrix: Tensor) -> None:
        self._matrix = matrix
        self._packs = _on_onednn(matrix)

    @cached_property
    def _packed(self) -> Tensor:
        return torch.ops.mkldnn._reorder_linear_weight(self._matrix, 16)

    def __call__(self, rows: Tensor) -> Tensor:
        if self._packs and rows.shape[0] < _TALL:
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


def joined(parts: tuple[Tensor, ...]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)


class Weight:
    """One parameter matrix for the length of one pass."""

    def __init__(self, parameter: Tensor, dtype: torch.dtype) -> None:
        self.dtype = dtype
        matrix = parameter.detach().to(dtype)
        self.apply = _Multiplier(matrix)
        self.apply_transposed = _Multiplier(matrix.T)
        uses: list[tuple[Tensor, Tensor]] = []

        def gradient() -> Tensor:
            if not uses:
                return torch.zeros_like(parameter)
            inputs, output_gradients = map(joined, zip(*uses, strict=True))
            uses.clear()
            return _matmul(output_gradients.T, inputs)

        self.uses = uses
        """Each product's input and output gradient, noted in the backward pass."""
        self.stand_in = Deferred.apply(parameter, gradient)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, _: Tensor, weight: Weight) -> Tensor:
        ctx.rows, ctx.weight = rows.detach().to(weight.dtype), weight
        return weight.apply(ctx.rows).to(rows.dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        gradient = gradient.to(ctx.weight.dtype)
        ctx.weight.uses.append((ctx.rows, gradient))
        return ctx.weight.apply_transposed(gradient), None, None


class Products:
    """Applies linear layers in `dtype`; inputs and results keep the parameters' precision.

    Make a new one whenever the parameters have changed.
    """

    def __init__(self, dtype: torch.dtype) -> None:
        self._dtype = dtype
        self._weights: dict[nn.Linear, Weight] = {}

    def weight(self, layer: nn.Linear) -> Weight:
        if layer not in self._weights:
            self._weights[layer] = Weight(layer.weight, self._dtype)
        return self._weights[layer]

    def __call__(self, layer: nn.Linear, rows: Tensor) -> Tensor:
        weight = self.weight(layer)
        result = _Product.apply(rows, weight.stand_in, weight)
        return result if layer.bias is None else result.add_(layer.bias)
