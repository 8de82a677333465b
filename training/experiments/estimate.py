"""How long trials will take, from a few steps of each kind."""

import time
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from kcmc.training.collate import Collator
from kcmc.training.corpus import Corpus
from kcmc.training.learner import Learner, make_accelerator
from kcmc.training.loader import DialogueLoader
from kcmc.training.settings import Settings
from kcmc.training.vectors import GraphVectors

_WARM_UP_STEPS, _TIMED_STEPS = 2, 4
# A response costs about this much to score, and to generate, as it does to learn from.
_SCORING, _GENERATING = 0.3, 0.3


class Workload(NamedTuple):
    """`sample` is a corpus like the trial's; the counts are of its responses."""

    settings: Settings
    sample: Callable[[], Corpus]
    train: int
    valid: int
    test: int

    def responses(self) -> float:
        """All the work, in responses learnt from, if training does not stop early."""
        settings = self.settings
        steps = settings.planned_steps(-(-self.train // settings.batch_size))
        validations = -(-steps // settings.validate_every)
        scored = validations * self.valid + self.test
        return steps * settings.batch_size + _SCORING * scored + _GENERATING * self.test


def seconds_for(workloads: Sequence[Workload]) -> float:
    kinds = {workload.settings: workload for workload in workloads}
    rates = {settings: _seconds_a_response(workload) for settings, workload in kinds.items()}
    return sum(rates[workload.settings] * workload.responses() for workload in workloads)


def _seconds_a_response(workload: Workload) -> float:
    corpus, settings = workload.sample(), workload.settings
    vocabulary = corpus.preprocessing.vocabulary
    # Arbitrary vectors are as fast as trained ones.
    collator = Collator(corpus.knowledge, vocabulary, GraphVectors.train([], settings), settings)
    loader = DialogueLoader(corpus.splits["train"], collator)
    learner = Learner(settings, len(vocabulary), make_accelerator())
    jobs = islice(cycle(loader.epoch(0)), _WARM_UP_STEPS + _TIMED_STEPS)
    batches = [collated.batch for collated in loader.training_batches(jobs)]
    for batch in batches[:_WARM_UP_STEPS]:
        learner.step(batch)
    began, timed = time.perf_counter(), batches[_WARM_UP_STEPS:]
    for batch in timed:
        learner.step(batch)
    return (time.perf_counter() - began) / sum(batch.rows for batch in timed)
