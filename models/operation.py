"""Autograd nodes that step aside when no gradient is wanted."""

from typing import Any

import torch
from torch import Tensor


class _NoBackward:
    """Takes what a forward pass would keep for its backward pass."""

    def save_for_backward(self, *tensors: Tensor) -> None:
        """Nothing will read them."""


class Operation(torch.autograd.Function):
    @classmethod
    def run(cls, *inputs: Any) -> Any:
        """`apply`, whose bookkeeping would outweigh the work of one reply's small tensors."""
        if torch.is_grad_enabled():
            return cls.apply(*inputs)
        return cls.forward(_NoBackward(), *inputs)
