"""Each metric on an example worked by hand."""

import math

import pytest

from kcmc.graph.linking import Lexicon
from kcmc.training import metrics
from kcmc.training.intervals import bootstrap, intervals
from kcmc.training.metrics import Loss, Outcome

OUTCOMES = [
    Outcome(0, 1, " Prezzo is CHEAP ", "prezzo is cheap", {"cheap", "is"}),
    Outcome(0, 3, "call prezzo_phone", "call ask on ask_phone", {"ask_phone"}),
    Outcome(1, 1, "bye", "bye"),
]


def test_accuracy_ignores_case_and_outer_spaces_only():
    assert (metrics.accuracy(OUTCOMES), metrics.dialogue_accuracy(OUTCOMES)) == (2 / 3, 1 / 2)
    assert metrics.accuracy([Outcome(0, 0, "right ?", "right?")]) == 0


def test_entity_f1():
    entities = Lexicon(["prezzo", "prezzo_phone", "ask", "ask_phone", "cheap"])
    assert metrics.entity_f1(OUTCOMES, entities) == {
        "entity_f1": 2 * 2 / (3 + 4),
        "entity_f1_per_response": (1 + 0) / 2,
    }


def test_entity_score_leaves_out_stop_words():
    scores = metrics.entity_score(OUTCOMES, {"is"})
    assert scores == {"entity_score": 1 / 3, "reference_entity_score": 2 / 3}


def test_distinct():
    outcomes = [Outcome(0, 0, "a b a b", ""), Outcome(0, 1, "b c", "")]
    assert (metrics.distinct(outcomes, 1), metrics.distinct(outcomes, 2)) == (3 / 6, 3 / 4)


def test_bleu():
    found = metrics.bleu([Outcome(0, 0, "A b c d e", "a b c d x y")])
    precision = (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    assert found["bleu"] == pytest.approx(100 * precision * math.exp(1 - 6 / 5))
    assert "case:lc" in found["bleu_signature"]


def test_perplexity_weighs_tokens_and_not_responses():
    losses = [Loss(math.log(2), 0, 1), Loss(3 * math.log(32), 1, 3)]
    assert (metrics.perplexity(losses), metrics.unk_rate(losses)) == pytest.approx((16, 1 / 4))


def test_word_f1_counts_repeats_and_ignores_case_punctuation_and_articles():
    outcomes = [Outcome(0, 0, "I like the dogs, dogs!", "i love a DOGS"), Outcome(0, 1, "?", "no")]
    precision, recall = 2 / 4, 2 / 3
    assert metrics.word_f1(outcomes) == pytest.approx(precision * recall / (precision + recall))


def test_the_bootstrap_of_a_share_is_as_wide_as_the_binomial_says():
    low, high = bootstrap([(at % 2, 1) for at in range(400)], lambda sums: sums[0] / sums[1])
    margin = 1.96 * math.sqrt(0.5 * 0.5 / 400)
    assert (low, high) == pytest.approx((0.5 - margin, 0.5 + margin), abs=0.006)


def test_intervals_resample_whole_dialogues():
    """Of two dialogues, a quarter of the draws have only the one and a quarter only the other."""
    right = [Outcome(0, at, "w x y z", "w x y z", "w", Loss(math.log(2), 0, 1)) for at in range(9)]
    wrong = [Outcome(1, at, "b c d e", "w x y z", "w", Loss(math.log(8), 0, 1)) for at in range(9)]
    assert intervals(right + wrong, set()) == {
        "perplexity": pytest.approx((2, 8)),
        "bleu": pytest.approx((0, 100)),
        **dict.fromkeys(("accuracy", "word_f1", "entity_score"), (0, 1)),
    }
