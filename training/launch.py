"""Training a run, from dialogue files and Neo4j or from a snapshot."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kcmc.errors import InputError
from kcmc.training.corpus import Corpus
from kcmc.training.learner import Learner, make_accelerator
from kcmc.training.loop import Limits, Progress, Trainer
from kcmc.training.run import FILES, MANIFEST, Manifest, Run
from kcmc.training.settings import Settings
from kcmc.training.snapshot import is_snapshot
from kcmc.training.sources import RESTART_PATIENCE, data_fingerprint, open_live, open_snapshot
from kcmc.training.vectors import GraphVectors

log = logging.getLogger(__name__)


def train(
    file: Path | str,
    *,
    out: Path | str,
    valid: Path | str | None = None,
    kb: str | None = None,
    format: str | None = None,
    max_steps: int | None = None,
    max_minutes: float | None = None,
    checkpoint_seconds: float = Limits.checkpoint_seconds,
    resume: bool = False,
    overwrite: bool = False,
    cache: bool = True,
    **settings: Any,
) -> Progress:
    """Train into the folder `out`. Further keywords are `preset` and any other `Settings`.

    With `resume`, a run that is already in `out` goes on with its own settings.
    """
    file, out = Path(file), Path(out)
    changes = {name: value for name, value in settings.items() if value is not None}
    run = _run_to_resume(out, changes, resume, overwrite)
    with ExitStack() as stack:
        if is_snapshot(file):
            corpus, chosen = open_snapshot(file, run.settings.model_dump() if run else changes)
        elif valid is None:
            raise InputError("give the validation dialogues with --valid")
        else:
            chosen = run.settings if run else Settings.of(**changes)
            live = open_live(
                {"train": file, "valid": Path(valid)},
                kb or (run.manifest.kb if run else None),
                chosen,
                run.preprocessing if run else None,
                format=format,
                cache=cache,
                patience=RESTART_PATIENCE,
            )
            corpus = stack.enter_context(live)
        limits = Limits(max_steps, max_minutes, checkpoint_seconds)
        return train_on(corpus, chosen, out, limits, run)


def train_on(
    corpus: Corpus,
    settings: Settings,
    out: Path,
    limits: Limits | None = None,
    resuming: Run | None = None,
) -> Progress:
    """Unless it is `resuming` the run in `out`, it replaces it."""
    accelerator = make_accelerator()
    accelerator.wait_for_everyone()
    with _only_writer(out) if accelerator.is_main_process else nullcontext():
        if accelerator.is_main_process:
            _check_unchanged(resuming, corpus) if resuming else _start(out, corpus, settings)
        accelerator.wait_for_everyone()
        learner = Learner(settings, len(corpus.preprocessing.vocabulary), accelerator)
        return Trainer(Run(out), corpus, learner, limits or Limits()).train()


def _run_to_resume(
    out: Path, changes: Mapping[str, Any], resume: bool, overwrite: bool
) -> Run | None:
    if resume and overwrite:
        raise InputError("--resume and --overwrite contradict each other")
    if not (out / MANIFEST).is_file():
        # A start that was cut short leaves only what a run has, and hidden files.
        if out.exists() and {path.name for path in out.glob("[!.]*")} - FILES:
            raise InputError(f"{out} holds other files; choose an empty or new folder for --out")
        return None
    run = Run(out)
    if overwrite:
        return None
    if not resume:
        raise InputError(f"{out} already holds a run; add --resume or --overwrite")
    asked = Settings.of(**{**run.settings.model_dump(), **changes})
    for name in changes:
        if (had := getattr(run.settings, name)) != getattr(asked, name):
            raise InputError(f"{out} was started with {name} = {had}; it cannot go on with another")
    return run


@contextmanager
def _only_writer(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock").acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another `kcmc train` is writing to {out}") from error
    with lock:
        yield


def _start(out: Path, corpus: Corpus, settings: Settings) -> None:
    knowledge = corpus.knowledge
    manifest = Manifest(
        kb=knowledge.name,
        kb_fingerprint=knowledge.fingerprint(),
        data_fingerprint=data_fingerprint(corpus),
        settings=settings,
    )
    Run.create(
        out, manifest, corpus.preprocessing, GraphVectors.train(knowledge.triples(), settings)
    )


def _check_unchanged(run: Run, corpus: Corpus) -> None:
    if data_fingerprint(corpus) != run.manifest.data_fingerprint:
        raise InputError(f"{run.folder} was started on other dialogues; resume it with those")
    if corpus.knowledge.fingerprint() != run.manifest.kb_fingerprint:
        log.warning(
            "The KB %r has changed since this run began. Training goes on with it as it is now, "
            "so the weights will differ from those of an unbroken run.",
            corpus.knowledge.name,
        )
