"""Scores of generated responses. Each is a numerator and a denominator that add up."""

import math
import re
import string
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sacrebleu import BLEU

from kcmc.graph.linking import Lexicon
from kcmc.graph.words import normalise

_WORDS = re.compile(r"\w+|[^\w\s]")
_BLEU = BLEU(lowercase=True, force=True)
_ARTICLES = {"a", "an", "the"}
_PUNCTUATION_AS_SPACES = str.maketrans(dict.fromkeys(string.punctuation, " "))


@dataclass
class Ratio:
    numerator: float = 0.0
    denominator: float = 0.0

    def add(self, numerator: float, denominator: float = 1.0) -> None:
        self.numerator += numerator
        self.denominator += denominator

    @property
    def value(self) -> float:
        return self.numerator / self.denominator if self.denominator else 0.0


class Loss(NamedTuple):
    """A reference's -log P, how many of its tokens are outside the vocabulary, and all of them."""

    total: float = 0.0
    unknown: float = 0
    tokens: float = 0


class Outcome(NamedTuple):
    """A generated response beside its reference."""

    dialogue: int
    turn: int
    generated: str
    reference: str
    far_words: Collection[str] = ()
    """Those words of either text that are far ends of the context's triples."""
    loss: Loss = Loss()

    @property
    def is_correct(self) -> bool:
        return normalise(self.generated).strip() == normalise(self.reference).strip()


def words_of(text: str) -> list[str]:
    return _WORDS.findall(normalise(text))


def perplexity(losses: Collection[Loss]) -> float:
    return math.exp(sum(loss.total for loss in losses) / sum(loss.tokens for loss in losses))


def unk_rate(losses: Collection[Loss]) -> float:
    return sum(loss.unknown for loss in losses) / sum(loss.tokens for loss in losses)


def accuracy(outcomes: Sequence[Outcome]) -> float:
    return Ratio(sum(outcome.is_correct for outcome in outcomes), len(outcomes)).value


def dialogue_accuracy(outcomes: Sequence[Outcome]) -> float:
    dialogues = {outcome.dialogue for outcome in outcomes}
    failed = {outcome.dialogue for outcome in outcomes if not outcome.is_correct}
    return Ratio(len(dialogues - failed), len(dialogues)).value


def bleu(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    score = bleu_from_counts(bleu_counts(outcomes))
    return {"bleu": score, "bleu_signature": str(_BLEU.get_signature())}


def bleu_counts(outcomes: Sequence[Outcome]) -> list[int]:
    """Matched and generated n-grams for n of 1 to 4, then the lengths of both sides."""
    references = [outcome.reference for outcome in outcomes]
    score = _BLEU.corpus_score([outcome.generated for outcome in outcomes], [references])
    return [*score.counts, *score.totals, score.sys_len, score.ref_len]


def bleu_from_counts(counts: Sequence[float]) -> float:
    whole = list(map(int, counts))
    return BLEU.compute_bleu(whole[:4], whole[4:8], whole[8], whole[9], _BLEU.smooth_method).score


def word_f1(outcomes: Sequence[Outcome]) -> float:
    """ConvAI2's: the mean F1 of a response's words, less case, punctuation and articles."""
    mean = Ratio()
    for outcome in outcomes:
        texts = (normalise(text) for text in (outcome.generated, outcome.reference))
        generated, reference = (
            Counter(w for w in text.translate(_PUNCTUATION_AS_SPACES).split() if w not in _ARTICLES)
            for text in texts
        )
        mean.add(Ratio(2 * (generated & reference).total(), (generated + reference).total()).value)
    return mean.value


def entity_f1(outcomes: Sequence[Outcome], entities: Lexicon) -> dict[str, float]:
    """Micro F1, and the mean F1 of the responses whose reference names an entity."""
    micro, mean = Ratio(), Ratio()
    for outcome in outcomes:
        generated, reference = (
            {span.entity for span in entities.link(words_of(text)) if span.entity}
            for text in (outcome.generated, outcome.reference)
        )
        f1 = Ratio(2 * len(generated & reference), len(generated) + len(reference))
        micro.add(f1.numerator, f1.denominator)
        mean.add(f1.value, bool(reference))
    return {"entity_f1": micro.value, "entity_f1_per_response": mean.value}


def entity_score(outcomes: Sequence[Outcome], stop_words: Collection[str]) -> dict[str, float]:
    """Distinct content words that are far ends of the context's triples, per response."""
    generated, reference = Ratio(), Ratio()
    for outcome in outcomes:
        content = {word for word in outcome.far_words if word not in stop_words}
        generated.add(len(content.intersection(words_of(outcome.generated))))
        reference.add(len(content.intersection(words_of(outcome.reference))))
    return {"entity_score": generated.value, "reference_entity_score": reference.value}


def distinct(outcomes: Sequence[Outcome], n: int) -> float:
    """The share of the generated n-grams that are distinct."""
    grams = Counter[Hashable]()
    for outcome in outcomes:
        words = words_of(outcome.generated)
        grams.update(zip(*(words[skip:] for skip in range(n)), strict=False))
    return Ratio(len(grams), grams.total()).value
