"""Each metric on an example worked by hand."""

import math

import pytest

from kcmc.graph.linking import Lexicon
from kcmc.training import metrics
from kcmc.training.metrics import Outcome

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
