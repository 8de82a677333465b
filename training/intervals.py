"""Bootstrap intervals. Whole dialogues are resampled, since their responses are not independent."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from kcmc.training import metrics
from kcmc.training.metrics import Loss, Outcome

_RESAMPLES = 1000

Interval = tuple[float, float]


def bootstrap(parts: Sequence[Sequence[float]], score: Callable[[list[float]], float]) -> Interval:
    """The central 95% of `score`, over the column sums of `parts` drawn with replacement."""
    table, chance = np.array(parts), np.random.default_rng(0)
    draws = (chance.integers(len(table), size=len(table)) for _ in range(_RESAMPLES))
    scores = [score(table[drawn].sum(0).tolist()) for drawn in draws]
    low, high = np.percentile(scores, [2.5, 97.5]).tolist()
    return low, high


def intervals(outcomes: Sequence[Outcome], stop_words: set[str]) -> dict[str, Interval]:
    """For outcomes in the order of their dialogues."""
    dialogues = [list(own) for _, own in groupby(outcomes, lambda outcome: outcome.dialogue)]

    def of_mean(mean: Callable[[list[Outcome]], float]) -> Interval:
        totals = [(mean(own) * len(own), len(own)) for own in dialogues]
        return bootstrap(totals, lambda sums: sums[0] / sums[1])

    losses = [np.sum([outcome.loss for outcome in own], 0) for own in dialogues]
    return {
        "perplexity": bootstrap(losses, lambda sums: metrics.perplexity([Loss(*sums)])),
        "bleu": bootstrap(list(map(metrics.bleu_counts, dialogues)), metrics.bleu_from_counts),
        "accuracy": of_mean(metrics.accuracy),
        "word_f1": of_mean(metrics.word_f1),
        "entity_score": of_mean(lambda own: metrics.entity_score(own, stop_words)["entity_score"]),
    }
