"""A list of layers whose type mypy can follow."""

from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from torch import nn

Layer = TypeVar("Layer", bound=nn.Module)


class Layers(nn.ModuleList, Generic[Layer]):
    def __init__(self, layers: Iterable[Layer]) -> None:
        super().__init__(layers)

    def __iter__(self) -> Iterator[Layer]:
        layers: Iterator[Any] = super().__iter__()
        return layers
