"""What training and evaluation read, whether from Neo4j or from a snapshot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from kcmc.graph.triple import Subgraph, Triple
from kcmc.training.examples import Example
from kcmc.training.spelling import Spelling
from kcmc.training.task import Task


class Preprocessing(BaseModel):
    """All that is learnt from the training split before the model is."""

    vocabulary: list[str]
    frequency: dict[str, int]
    """How often each entity is named, which ranks the far ends of a subgraph."""
    spelling: Spelling
    task: Task | None
    stop_words: list[str]
    has_personas: bool = True


class Knowledge(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def edition(self) -> int:
        """Goes up whenever earlier answers may be out of date."""

    def refresh(self, max_age: float = 0.0) -> None: ...

    def subgraphs(self, entities: Iterable[str]) -> dict[str, Subgraph]: ...

    def read_ahead(self, entities: Iterable[str]) -> dict[str, Subgraph]:
        """`subgraphs` where asking now saves a query later, and else nothing."""

    def entity_of(self, word: str, in_vocabulary: bool) -> str | None:
        """The entity whose graph a word brings when the decoder reads it back."""

    def triples(self) -> list[Triple]: ...

    def fingerprint(self) -> str: ...


@dataclass(frozen=True)
class Corpus:
    knowledge: Knowledge
    preprocessing: Preprocessing
    splits: dict[str, Sequence[Example]]
