"""Scoring a model on one split."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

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
from kcmc.training.loader import DialogueLoader, Fetched, Plan, plan_batches
from kcmc.training.metrics import Loss, Outcome
from kcmc.training.responding import Responder
from kcmc.training.threads import prefetched

# With no gradients to keep, taller batches cost little memory and run faster.
_BATCH_SIZE = 128
# Threads take turns at the interpreter, and each holds a batch in memory.
_MOST_THREADS = 4

Result = TypeVar("Result")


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

    def losses(self) -> dict[tuple[int, int], Loss]:
        """Each response's loss, by its dialogue and turn."""
        found: dict[tuple[int, int], Loss] = {}
        work, self.cuts = partial(self._losses_of, Products(self._dtype)), Counter()
        for losses, cuts in self._over(self._plan, self._loader.collator.for_scoring, work):
            found |= losses
            self.cuts += cuts
        return found

    def outcomes(self, search: Search | None = None, plan: Plan | None = None) -> Iterator[Outcome]:
        """Each response generated from the gold history before it."""
        search = search or Search(max_tokens=self._loader.collator.settings.max_tokens)
        plan = plan or self._plan
        self._loader.read_ahead(plan)
        for outcomes in self._over(plan, self._collate, partial(self._outcomes_of, search)):
            yield from outcomes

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

    def _over(
        self,
        plan: Plan,
        collate: Callable[[Sequence[Part]], Collated],
        work: Callable[[Fetched], Result],
    ) -> Iterator[Result]:
        """`work` on each batch. Much of a step uses one core, so a CPU takes a batch a core."""
        jobs = self._loader.batches(plan, collate)
        threads = min(torch.get_num_threads(), len(plan), _MOST_THREADS)
        if threads > 1 and self._model.device.type == "cpu":
            return prefetched(work, jobs, threads)
        return map(work, jobs)

    @torch.inference_mode()
    def _losses_of(
        self, products: Products, job: Fetched
    ) -> tuple[dict[tuple[int, int], Loss], Counter[str]]:
        batch, size = job.collated.batch, self._model.sizes.vocabulary
        losses = self._model(batch, products, extras_as_unk=True).cpu().double()
        unknown = (batch.target_word == UNK) | (batch.target_word >= size)
        lengths = batch.target_ptr.diff()
        row = torch.repeat_interleave(lengths)
        sums = (group_sum(part, row, batch.rows).tolist() for part in (losses, unknown.long()))
        places = ((share.example, line) for share in job.shares for line in share.responses)
        return dict(zip(places, map(Loss, *sums, lengths.tolist()), strict=True)), job.collated.cuts

    def _outcomes_of(self, search: Search, job: Fetched) -> list[Outcome]:
        responses, outcomes = iter(self.responder(job.collated, search)), []
        for share, (example, lines) in zip(job.shares, job.parts, strict=True):
            for line, response in zip(lines, responses, strict=False):
                texts = response.text, example[line].text
                far = job.collated.far_words(response.row, {*metrics.words_of(" ".join(texts))})
                outcomes.append(Outcome(share.example, line, *texts, far))
        return outcomes

    def _collate(self, parts: Sequence[Part]) -> Collated:
        self.responder.catch_up()
        return self._loader.collator.for_generating(parts)
