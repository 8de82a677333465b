"""Opening a corpus from dialogue files and Neo4j, or from a snapshot."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kcmc.errors import InputError
from kcmc.training.corpus import Corpus, Preprocessing
from kcmc.training.settings import Settings
from kcmc.training.snapshot import FIXED_SETTINGS, read_snapshot

# How long training waits for a server that has gone away, in seconds.
RESTART_PATIENCE = 600.0


@contextmanager
def open_live(
    files: Mapping[str, Path],
    kb: str | None,
    settings: Settings,
    preprocessing: Preprocessing | None = None,
    *,
    format: str | None = None,
    cache: bool = True,
    patience: float = 0.0,
    hold_out: bool = False,
) -> Iterator[Corpus]:
    """With `hold_out`, a missing validation split is taken out of the training split."""
    # Imported here, so that work from a snapshot needs neither neo4j nor spaCy.
    from kcmc.graph.connection import connect
    from kcmc.training.live import held_out, live_corpus, read_splits

    if kb is None:
        raise InputError("name the knowledge base with --kb")
    splits = read_splits(files, format)
    if hold_out and "valid" not in splits:
        splits |= held_out(splits["train"])
    with connect() as db:
        yield live_corpus(db, kb, splits, settings, preprocessing, cache=cache, patience=patience)


def open_snapshot(path: Path, changes: Mapping[str, Any]) -> tuple[Corpus, Settings]:
    """The corpus, and its settings with `changes`, which may not touch what it has fixed."""
    corpus, made_with = read_snapshot(path)
    fixed = {name: getattr(made_with, name) for name in FIXED_SETTINGS}
    same_preset = changes.get("preset", made_with.preset) == made_with.preset
    settings = Settings.of(**{**(made_with.model_dump() if same_preset else {}), **changes})
    for name, value in fixed.items():
        if getattr(settings, name) != value:
            raise InputError(
                f"{path} was made with {name} = {value}, not {getattr(settings, name)}; "
                "make a new snapshot with these settings"
            )
    return corpus, settings


def data_fingerprint(corpus: Corpus, splits: Iterable[str] = ("train", "valid")) -> str:
    """A digest of the splits' dialogues, whatever file they came from."""
    digest = hashlib.sha256()
    for split in sorted(splits):
        for example in corpus.splits[split]:
            turns = [(line.speaker, line.text, line.is_target, line.results) for line in example]
            digest.update(json.dumps([split, turns]).encode())
    return digest.hexdigest()
