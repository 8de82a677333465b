"""Scoring a model on one split."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from kcmc.graph.linking import Lexicon
from kcmc.models.batch import UNK
from kcmc.models.network import Network
from kcmc.models.products import Products
from kcmc.models.ragged import group_sum
from kcmc.models.search import Search
from kcmc.training import metrics
from kcmc.training.collate import Collated
from kcmc.training.corpus import Preprocessing
from kcmc.training.examples import Part
from kcmc.training.intervals import intervals
from kcmc.training.loader import DialogueLoader, Plan, plan_batches
from kcmc.training.metrics import Loss, Outcome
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
    def losses(self) -> dict[tuple[int, int], Loss]:
        """Each response's loss, by its dialogue and turn."""
        found: dict[tuple[int, int], Loss] = {}
        size = self._model.sizes.vocabulary
        products, self.cuts = Products(self._dtype), Counter()
        batches = self._loader.batches(self._plan, self._loader.collator.for_scoring)
        for shares, (_, collated) in zip(self._plan, batches, strict=True):
            batch = collated.batch
            losses = self._model(batch, products, extras_as_unk=True).cpu().double()
            unknown = (batch.target_word == UNK) | (batch.target_word >= size)
            lengths = batch.target_ptr.diff()
            row = torch.repeat_interleave(lengths)
            sums = (group_sum(part, row, batch.rows).tolist() for part in (losses, unknown.long()))
            places = ((share.example, line) for share in shares for line in share.responses)
            found.update(zip(places, map(Loss, *sums, lengths.tolist()), strict=True))
            self.cuts += collated.cuts
        return found

    def outcomes(self, search: Search | None = None, plan: Plan | None = None) -> Iterator[Outcome]:
        """Each response generated from the gold history before it."""
        search = search or Search(max_tokens=self._loader.collator.settings.max_tokens)
        plan = plan or self._plan
        self._loader.read_ahead(plan)
        batches = self._loader.batches(plan, self._collate)
        for shares, (parts, collated) in zip(plan, batches, strict=True):
            responses = iter(self.responder(collated, search))
            for share, (example, lines) in zip(shares, parts, strict=True):
                for line, response in zip(lines, responses, strict=False):
                    texts = response.text, example[line].text
                    far = collated.far_words(response.row, {*metrics.words_of(" ".join(texts))})
                    yield Outcome(share.example, line, *texts, far)

    def scored(self, search: Search | None = None) -> list[Outcome]:
        """The outcomes in order, each with its reference's loss."""
        outcomes, losses = sorted(self.outcomes(search)), self.losses()
        return [outcome._replace(loss=losses[outcome[:2]]) for outcome in outcomes]

    def report(self, outcomes: Sequence[Outcome]) -> dict[str, Any]:
        """The metrics of some or all of what `scored` gives."""
        losses = [outcome.loss for outcome in outcomes]
        stop_words = set(self._preprocessing.stop_words)
        results = (line.results or () for example in self._loader.examples for line in example)
        triples = [*self._loader.collator.knowledge.triples(), *(t for r in results for t in r)]
        entities = Lexicon(end for triple in triples for end in (triple.head, triple.tail))
        return {
            "responses": len(outcomes),
            "perplexity": metrics.perplexity(losses),
            "vocabulary": self._model.sizes.vocabulary,
            "unk_rate": metrics.unk_rate(losses),
            **metrics.bleu(outcomes),
            "accuracy": metrics.accuracy(outcomes),
            "dialogue_accuracy": metrics.dialogue_accuracy(outcomes),
            **metrics.entity_f1(outcomes, entities),
            **metrics.entity_score(outcomes, stop_words),
            "word_f1": metrics.word_f1(outcomes),
            "distinct_1": metrics.distinct(outcomes, 1),
            "distinct_2": metrics.distinct(outcomes, 2),
            "intervals": intervals(outcomes, stop_words),
            "cut": dict(self.cuts),
        }

    def _collate(self, parts: Sequence[Part]) -> Collated:
        self.responder.catch_up()
        return self._loader.collator.for_generating(parts)
