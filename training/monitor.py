"""Showing progress on stderr and writing it for TensorBoard."""

import time
from datetime import timedelta
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from torch.utils.tensorboard import SummaryWriter

from kcmc.training.metrics import Ratio

_SECONDS_BETWEEN_LINES = 30.0


class Monitor:
    """A bar on a terminal, a line now and then elsewhere. With no `logs` folder it is silent."""

    def __init__(self, logs: Path | None, done: int, total: int, max_minutes: float | None) -> None:
        self._console = Console(stderr=True, quiet=logs is None, highlight=False, soft_wrap=True)
        self._writer = logs and SummaryWriter(str(logs), purge_step=done + 1)
        columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=self._console, disable=not self._console.is_terminal)
        self._task = self._bar.add_task("", total=total, completed=done)
        self._first, self._total, self._max_minutes = done, total, max_minutes
        self._began = self._printed = time.monotonic()
        self._loss, self._words = Ratio(), 0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()
        if self._writer:
            self._writer.close()

    def step(self, step: int, loss: float, words: int, seconds_so_far: float) -> None:
        now = time.monotonic()
        self._loss.add(loss * words, words)
        self._words += words
        left = (self._total - step) * (now - self._began) / (step - self._first)
        if self._max_minutes:
            left = max(0.0, min(left, 60 * self._max_minutes - seconds_so_far))
        status = (
            f"loss {self._loss.value:.3f}, {self._words / (now - self._began):,.0f} tokens/s, "
            f"at most {timedelta(seconds=round(left))} left"
        )
        self._bar.update(self._task, completed=step, description=status)
        if self._writer:
            self._writer.add_scalar("train/loss", loss, step)
        if now - self._printed >= _SECONDS_BETWEEN_LINES:
            if self._bar.disable:
                self._console.print(f"step {step}/{self._total}: {status}")
            self._printed, self._loss = now, Ratio()

    def validation(self, step: int, scores: dict[str, float]) -> None:
        shown = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
        self._console.print(f"step {step}: validation {shown}")
        if self._writer:
            for name, value in scores.items():
                self._writer.add_scalar(f"validation/{name}", value, step)
