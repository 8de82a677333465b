"""A model's dimensions, and the widths that follow from them."""

from dataclasses import dataclass

from kcmc.models.design import DESIGNS, Design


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
    design: Design = DESIGNS["kcmc"]

    @property
    def graph(self) -> int:
        return 2 * self.entity

    @property
    def triple(self) -> int:
        return 3 * self.entity

    @property
    def fused(self) -> int:
        return self.word + self.graph * self.design.fuses_graphs

    @property
    def read(self) -> int:
        """The width of [c; c^g; c^k]."""
        graph, triple = self.design.attends_to_graphs, self.design.attends_to_triples
        return self.hidden + self.graph * graph + self.triple * triple
