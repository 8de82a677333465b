"""A model's dimensions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    vocabulary: int
    word: int
    entity: int
    hidden: int
    layers: int
    dropout: float = 0.0
    marks: int = 0
    """How many labels the dialogue state can put on a graph. The paper's model has none."""

    @property
    def graph(self) -> int:
        return 2 * self.entity

    @property
    def triple(self) -> int:
        return 3 * self.entity

    @property
    def fused(self) -> int:
        return self.word + self.graph

    @property
    def read(self) -> int:
        """The width of [c; c^g; c^k]."""
        return self.hidden + self.graph + self.triple
