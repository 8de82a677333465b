"""Which parts a network has: KCMC, its ablations, and the baselines of its paper."""

from dataclasses import dataclass
from typing import Literal

ModelName = Literal["kcmc", "seq2seq", "hred", "memnet", "copynet"]


@dataclass(frozen=True)
class Design:
    reader: Literal["hierarchical", "flat", "hred"]
    fuses_graphs: bool = False
    attends_to_triples: bool = False
    copies_context: bool = False
    copies_triples: bool = False

    @classmethod
    def kcmc(
        cls, fusion: bool = True, graph_attention: bool = True, copying: bool = True
    ) -> "Design":
        """Copying from a triple goes by its attention, so it needs both."""
        return cls("hierarchical", fusion, graph_attention, copying, copying and graph_attention)

    @property
    def attends_to_graphs(self) -> bool:
        return self.attends_to_triples and self.reader == "hierarchical"

    @property
    def needs_graph_vectors(self) -> bool:
        return self.fuses_graphs or self.attends_to_graphs

    @property
    def reads_triples(self) -> bool:
        return self.fuses_graphs or self.attends_to_triples


DESIGNS: dict[ModelName, Design] = {
    "seq2seq": Design("flat"),
    "hred": Design("hred"),
    "memnet": Design("flat", attends_to_triples=True),
    "copynet": Design("flat", attends_to_triples=True, copies_triples=True),
    "kcmc": Design.kcmc(),
}
