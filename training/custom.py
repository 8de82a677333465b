"""The live loader on its own, for training a model of your own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kcmc.training.collate import Collator
from kcmc.training.loader import DialogueLoader
from kcmc.training.settings import Settings
from kcmc.training.sources import open_live
from kcmc.training.vectors import GraphVectors


@contextmanager
def open_loader(
    file: Path | str, kb: str, *, format: str | None = None, **settings: Any
) -> Iterator[DialogueLoader]:
    """PyG batches of `file`, retrieved from `kb`. Further keywords are `Settings`."""
    chosen = Settings.of(**settings)
    with open_live({"train": Path(file)}, kb, chosen, format=format) as corpus:
        vectors = GraphVectors.train(corpus.knowledge.triples(), chosen)
        collator = Collator(corpus.knowledge, corpus.preprocessing.vocabulary, vectors, chosen)
        yield DialogueLoader(corpus.splits["train"], collator)
