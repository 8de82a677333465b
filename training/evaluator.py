"""Scoring a model on one split."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from kcmc.graph.linking import Lexicon
from kcmc.models.batch import UNK
from kcmc.models.network import Network
from kcmc.models.products import Products
from kcmc.models.search import Search
from kcmc.training import metrics
from kcmc.training.collate import Collated
from kcmc.training.corpus import Preprocessing
from kcmc.training.examples import Part
from kcmc.training.loader import DialogueLoader, Plan, plan_batches
from kcmc.training.metrics import Outcome, Ratio
from kcmc.training.responding import Responder

# With no gradients to keep, taller batches cost little memory and run faster.
_BATCH_SIZE = 128


class Evaluator:
    def __init__(
        self,
        model: Network,
        dtype: torch.dtype,
        loader: DialogueLoader,
        preprocessing: Preprocessing,
    ) -> None:
        self._model, self._dtype, self._loader = model.eval(), dtype, loader
        self._preprocessing = preprocessing
        self._plan = plan_batches(loader.shares, _BATCH_SIZE)
        self.responder = Responder(model, dtype, loader.collator, preprocessing.spelling)
        self.cuts = Counter[str]()

    @torch.inference_mode()
    def perplexity(self) -> dict[str, float]:
        loss, unknown, size = Ratio(), Ratio(), self._model.sizes.vocabulary
        products, self.cuts = Products(self._dtype), Counter()
        for _, collated in self._loader.batches(self._plan, self._loader.collator.for_scoring):
            losses = self._model(collated.batch, products, extras_as_unk=True)
            words = collated.batch.target_word
            loss.add(float(losses.sum()), len(words))
            unknown.add(int(((words == UNK) | (words >= size)).sum()), len(words))
            self.cuts += collated.cuts
        return {"perplexity": math.exp(loss.value), "vocabulary": size, "unk_rate": unknown.value}

    def outcomes(self, search: Search, plan: Plan | None = None) -> Iterator[Outcome]:
        """Each response generated from the gold history before it."""
        plan = plan or self._plan
        batches = self._loader.batches(plan, self._collate)
        for shares, (parts, collated) in zip(plan, batches, strict=True):
            responses = iter(self.responder(collated, search))
            for share, (example, lines) in zip(shares, parts, strict=True):
                for line, response in zip(lines, responses, strict=False):
                    texts = response.text, example[line].text
                    far = collated.far_words(response.row) & {*metrics.words_of(" ".join(texts))}
                    yield Outcome(share.example, line, *texts, far)

    def report(self, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        results = (line.results or () for example in self._loader.examples for line in example)
        triples = [*self._loader.collator.knowledge.triples(), *(t for r in results for t in r)]
        entities = Lexicon(end for triple in triples for end in (triple.head, triple.tail))
        return {
            "responses": len(outcomes),
            **self.perplexity(),
            **metrics.bleu(outcomes),
            "accuracy": metrics.accuracy(outcomes),
            "dialogue_accuracy": metrics.dialogue_accuracy(outcomes),
            **metrics.entity_f1(outcomes, entities),
            **metrics.entity_score(outcomes, set(self._preprocessing.stop_words)),
            "distinct_1": metrics.distinct(outcomes, 1),
            "distinct_2": metrics.distinct(outcomes, 2),
            "cut": dict(self.cuts),
        }

    def _collate(self, parts: Sequence[Part]) -> Collated:
        self.responder.catch_up()
        return self._loader.collator.for_generating(parts)
