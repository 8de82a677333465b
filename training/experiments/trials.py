"""Running an experiment's trials. Each one's result is a file, so that any can be left or moved."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from pydantic import BaseModel

from kcmc.errors import InputError
from kcmc.training.corpus import Corpus
from kcmc.training.evaluation import evaluator_for
from kcmc.training.evaluator import Evaluator
from kcmc.training.experiments.estimate import Workload, seconds_for
from kcmc.training.files import parse_model, write_model
from kcmc.training.launch import train_on
from kcmc.training.run import CHECKPOINT, MANIFEST, Run
from kcmc.training.settings import Settings

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_PLAN, _SUMMARY = "experiment.json", "results.json"


@dataclass(frozen=True)
class Trial:
    name: str
    settings: Settings
    corpus: Callable[[], Corpus]
    """With the splits train, valid and test."""


class Plan(BaseModel):
    """What all trials of one folder must agree on."""

    format_version: int = FORMAT_VERSION
    experiment: str
    kb_fingerprint: str
    data_fingerprint: str
    folds: int | None = None
    settings: Settings


class Result(BaseModel):
    steps: int
    training_seconds: float
    hardware: str
    validation: dict[str, float]
    figures: dict[str, Any]


class _Record(BaseModel):
    """A trial's file. It has the plan too, as it may come from another machine."""

    format_version: int = FORMAT_VERSION
    name: str
    result: Result
    plan: Plan


class Summary(BaseModel):
    plan: Plan
    results: dict[str, Result]
    missing: list[str]
    estimated_minutes: float
    """For the trials that the command had to run."""


@dataclass(frozen=True)
class Experiment:
    plan: Plan
    trials: Sequence[Trial]
    workload: Callable[[Trial], Workload]
    score: Callable[[Evaluator, Corpus], dict[str, Any]]
    present: Callable[[Summary, Path], None]
    """Writes the table and plots of the results so far."""

    def run(self, out: Path, shard: tuple[int, int], dry_run: bool) -> Summary:
        """`shard` is (i, n): of every n trials, the i-th, counted from 1."""
        if not 1 <= shard[0] <= shard[1]:
            raise InputError(f"there is no shard {shard[0]} of {shard[1]}")
        done = self._results(out)
        own = [trial for trial in self.trials[shard[0] - 1 :: shard[1]] if trial.name not in done]
        minutes = seconds_for([self.workload(trial) for trial in own]) / 60
        log.info(
            "%d of %d trials are missing. The %d to run here take about %.0f minutes.",
            *(len(self._summary(done, 0).missing), len(self.trials), len(own), minutes),
        )
        if dry_run:
            return self._summary(done, minutes)
        (out / "trials").mkdir(parents=True, exist_ok=True)
        summary = self._publish(out, minutes)
        for number, trial in enumerate(own, start=1):
            log.info("Trial %d of %d: %s", number, len(own), trial.name)
            self._carry_out(trial, out)
            summary = self._publish(out, minutes)
        return summary

    def _carry_out(self, trial: Trial, out: Path) -> None:
        corpus, folder = trial.corpus(), out / "runs" / trial.name
        begun = Run(folder) if (folder / MANIFEST).is_file() else None
        progress = train_on(corpus, trial.settings, folder, resuming=begun)
        figures = self.score(evaluator_for(Run(folder), corpus, "test"), corpus)
        if corpus.knowledge.fingerprint() != self.plan.kb_fingerprint:
            raise InputError(
                f"the KB {corpus.knowledge.name!r} changed during the trial {trial.name}, which "
                f"cannot be compared with the others; restore the KB and delete {folder}"
            )
        result = Result(
            steps=progress.steps,
            training_seconds=progress.seconds,
            hardware=_hardware(progress.device),
            validation=progress.validation,
            figures=figures,
        )
        write_model(
            out / "trials" / f"{trial.name}.json",
            _Record(name=trial.name, result=result, plan=self.plan),
        )
        (folder / CHECKPOINT).unlink()

    def _results(self, out: Path) -> dict[str, Result]:
        if (path := out / _PLAN).is_file():
            self._check(parse_model(Plan, path.read_bytes(), path, FORMAT_VERSION), out)
        elif {path.name for path in out.glob("[!.]*")} - {"trials", "runs"}:
            raise InputError(f"{out} holds other files; choose an empty or new folder for --out")
        results = {}
        for path in sorted(out.glob("trials/*.json")):
            record = parse_model(_Record, path.read_bytes(), path, FORMAT_VERSION)
            self._check(record.plan, path)
            results[record.name] = record.result
        return results

    def _check(self, found: Plan, where: Path) -> None:
        had, asked = (
            {**plan.settings.model_dump(), **plan.model_dump(exclude={"settings"})}
            for plan in (found, self.plan)
        )
        if other := [name for name in asked if had[name] != asked[name]]:
            raise InputError(f"{where} was made with another {', '.join(other)}; use a new --out")

    def _publish(self, out: Path, minutes: float) -> Summary:
        # Shards may share the folder.
        with FileLock(out / ".lock"):
            summary = self._summary(self._results(out), minutes)
            write_model(out / _PLAN, self.plan, indent=1)
            if summary.results:
                write_model(out / _SUMMARY, summary, indent=1)
                self.present(summary, out)
        return summary

    def _summary(self, results: dict[str, Result], minutes: float) -> Summary:
        missing = [trial.name for trial in self.trials if trial.name not in results]
        return Summary(plan=self.plan, results=results, missing=missing, estimated_minutes=minutes)


def _hardware(device: str) -> str:
    if device == "cuda":
        return torch.cuda.get_device_name()
    kind = torch.backends.cpu.get_cpu_capability()
    return f"{torch.get_num_threads()} of {os.cpu_count()} CPU cores, {kind}"
