"""Evaluating a run on a file of dialogues or on a snapshot's split."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from kcmc.errors import InputError
from kcmc.models.search import Search
from kcmc.training.collate import Collator
from kcmc.training.corpus import Corpus
from kcmc.training.evaluator import Evaluator
from kcmc.training.files import replacing
from kcmc.training.loader import DialogueLoader
from kcmc.training.memory import tune_memory
from kcmc.training.run import Run, product_dtype
from kcmc.training.snapshot import is_snapshot
from kcmc.training.sources import open_live, open_snapshot


def evaluate(
    run: Path | str,
    file: Path | str,
    *,
    kb: str | None = None,
    format: str | None = None,
    split: str = "test",
    search: Search | None = None,
    responses: Path | str | None = None,
) -> dict[str, Any]:
    """The metrics of docs/metrics.md. `responses` is a JSON Lines file to write each one to."""
    opened, file = Run(run), Path(file)
    settings, preprocessing = opened.settings, opened.preprocessing
    with ExitStack() as stack:
        if is_snapshot(file):
            corpus = _snapshot_for(opened, file, split)
        else:
            name = kb or opened.manifest.kb
            live = open_live({split: file}, name, settings, preprocessing, format=format)
            corpus = stack.enter_context(live)
        evaluator = evaluator_for(opened, corpus, split)
        outcomes = evaluator.scored(search)
        figures = evaluator.report(outcomes)
        figures["kb_changed"] = corpus.knowledge.fingerprint() != opened.manifest.kb_fingerprint
    if responses:
        keys = ("dialogue", "turn", "generated", "reference")
        lines = (json.dumps(dict(zip(keys, outcome, strict=False))) + "\n" for outcome in outcomes)
        with replacing(Path(responses)) as partial:
            partial.write_text("".join(lines), encoding="utf-8")
    return figures


def evaluator_for(run: Run, corpus: Corpus, split: str) -> Evaluator:
    tune_memory()
    model, settings, preprocessing = run.model(), run.settings, run.preprocessing
    collator = Collator(corpus.knowledge, preprocessing.vocabulary, run.vectors(), settings)
    loader = DialogueLoader(corpus.splits[split], collator)
    return Evaluator(model, product_dtype(settings, model.device), loader, preprocessing)


def _snapshot_for(run: Run, file: Path, split: str) -> Corpus:
    corpus, _ = open_snapshot(file, run.settings.model_dump())
    if corpus.preprocessing != run.preprocessing:
        raise InputError(f"{file} was made from other training dialogues than {run.folder}")
    if split not in corpus.splits:
        raise InputError(
            f"{file} has no split {split!r}; --split can be {', '.join(corpus.splits)}"
        )
    return corpus
