"""The training loop: steps, validation, early stopping and checkpoints."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import torch
from pydantic import BaseModel

from kcmc.errors import InputError, KcmcError
from kcmc.training import metrics
from kcmc.training.collate import Collator
from kcmc.training.corpus import Corpus
from kcmc.training.evaluator import Evaluator
from kcmc.training.learner import Learner
from kcmc.training.loader import DialogueLoader, Share
from kcmc.training.monitor import Monitor
from kcmc.training.run import CHECKPOINT, LOGS, WEIGHTS, Run, read_tensors, write_tensors

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Limits:
    """Where to stop for now. Both count from the run's start, and change none of its steps."""

    max_steps: int | None = None
    max_minutes: float | None = None
    checkpoint_seconds: float = 120.0


class Progress(BaseModel):
    steps: int = 0
    target_tokens: int = 0
    seconds: float = 0.0
    loss: float | None = None
    """Of the last step."""
    best_step: int | None = None
    validation: dict[str, float] = {}
    """Of the best step, whose weights the run keeps."""
    validated_step: int = 0
    validations_without_gain: int = 0
    finished: bool = False
    cut: Counter[str] = Counter()
    processes: int = 1
    device: str = "cpu"


class Trainer:
    def __init__(self, run: Run, corpus: Corpus, learner: Learner, limits: Limits) -> None:
        self._run, self._corpus, self._learner, self._limits = run, corpus, learner, limits
        self._settings, self._accelerator = run.settings, learner.accelerator
        vocabulary = corpus.preprocessing.vocabulary
        collator = Collator(corpus.knowledge, vocabulary, run.vectors(), run.settings)
        self._train = DialogueLoader(corpus.splits["train"], collator)
        self._valid = DialogueLoader(corpus.splits["valid"], collator)
        processes = self._accelerator.num_processes
        self._planned = self._settings.planned_steps(len(self._train.epoch(0)), processes)
        self.progress = Progress(processes=processes, device=self._accelerator.device.type)
        if (run.folder / CHECKPOINT).is_file():
            self._restore()

    def train(self) -> Progress:
        progress, settings = self.progress, self._settings
        last = min(self._planned, self._limits.max_steps or self._planned)
        began, saved = time.monotonic() - progress.seconds, time.monotonic()
        logs = self._run.folder / LOGS if self._accelerator.is_main_process else None
        with Monitor(logs, progress.steps, last, self._limits.max_minutes) as monitor:
            for collated in self._train.training_batches(self._jobs(last)):
                rate = 1 - progress.steps / self._planned if settings.decay else 1.0
                progress.loss, words = self._learner.step(collated.batch, rate)
                if not math.isfinite(progress.loss):
                    raise KcmcError(f"the loss is not finite at step {progress.steps + 1}")
                progress.steps += 1
                progress.target_tokens += words
                progress.cut += collated.cuts
                progress.seconds = time.monotonic() - began
                monitor.step(progress.steps, progress.loss, words, progress.seconds)
                progress.finished = progress.steps == self._planned
                scheduled = progress.steps % settings.validate_every == 0 or progress.finished
                if scheduled:
                    gained = self._validate(monitor)
                    progress.validations_without_gain += 1
                    progress.validations_without_gain *= not gained
                    progress.finished |= progress.validations_without_gain >= settings.patience
                out_of_time, save = self._agree(
                    progress.seconds >= 60 * (self._limits.max_minutes or math.inf),
                    time.monotonic() - saved >= self._limits.checkpoint_seconds,
                )
                if progress.finished or out_of_time:
                    break
                if save or scheduled:
                    self._save()
                    saved = time.monotonic()
            if progress.validated_step != progress.steps:
                self._validate(monitor)
        progress.seconds = time.monotonic() - began
        self._save()
        return progress

    def _jobs(self, last: int) -> Iterator[tuple[list[Share], str]]:
        """This process's batches for the steps to come. Processes take turns along the epochs."""
        processes, rank = self._accelerator.num_processes, self._accelerator.process_index
        if self.progress.finished:
            return
        jobs = (job for epoch in count() for job in self._train.epoch(epoch))
        for place, job in zip(range(last * processes), jobs, strict=False):
            if place >= self.progress.steps * processes and place % processes == rank:
                yield job

    def _validate(self, monitor: Monitor) -> bool:
        """Keeps the weights if they are the best so far, and says whether they are."""
        progress, by = self.progress, self._settings.select_by
        evaluator = Evaluator(
            self._learner.model, self._learner.dtype, self._valid, self._corpus.preprocessing
        )
        scores = {"perplexity": metrics.perplexity(evaluator.losses().values())}
        if by == "accuracy":
            scores["accuracy"] = metrics.accuracy(list(evaluator.outcomes()))
        monitor.validation(progress.steps, scores)
        best = progress.validation
        gained, _ = self._agree(not best or _merit(scores) > _merit(best), False)
        progress.validated_step = progress.steps
        if gained:
            progress.best_step, progress.validation = progress.steps, scores
            if self._accelerator.is_main_process:
                write_tensors(self._run.folder / WEIGHTS, self._learner.model.state_dict())
        return gained

    def _agree(self, first: bool, second: bool) -> tuple[bool, bool]:
        """The main process's two decisions, so that all processes act alike."""
        votes = torch.tensor([first, second], device=self._accelerator.device)
        votes = self._accelerator.reduce(votes.int() * self._accelerator.is_main_process, "sum")
        return bool(votes[0]), bool(votes[1])

    def _save(self) -> None:
        state = self._learner.state()
        if self._accelerator.is_main_process:
            write_tensors(self._run.folder / CHECKPOINT, state, self.progress.model_dump_json())

    def _restore(self) -> None:
        state, note = read_tensors(self._run.folder / CHECKPOINT)
        saved, now = Progress.model_validate_json(note), self.progress
        if (saved.processes, saved.device) != (now.processes, now.device):
            raise InputError(
                f"{self._run.folder} was trained by {saved.processes} {saved.device} process(es); "
                f"it cannot go on with {now.processes} on {now.device}"
            )
        self._learner.restore(state)
        self.progress = saved
        log.info("Resuming after step %d", saved.steps)


def _merit(scores: dict[str, float]) -> tuple[float, float]:
    return scores.get("accuracy", 0.0), -scores["perplexity"]
