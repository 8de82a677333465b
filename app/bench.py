"""Timing training and decoding on an untrained model."""

import gc
import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import torch

from kcmc.loaders.dialogue import Turn
from kcmc.models.search import Search
from kcmc.training.collate import Collator
from kcmc.training.corpus import Corpus
from kcmc.training.evaluator import Evaluator
from kcmc.training.examples import Example, Part, context_of, targets_of
from kcmc.training.learner import Learner, make_accelerator
from kcmc.training.loader import DialogueLoader, Plan, Share, plan_batches
from kcmc.training.responding import Responder
from kcmc.training.settings import Settings
from kcmc.training.snapshot import FrozenKnowledge, is_snapshot
from kcmc.training.sources import open_live, open_snapshot
from kcmc.training.vectors import GraphVectors

_FIFTEEN_TOKENS = Search(min_tokens=15, max_tokens=15)
_DECODED_BATCHES, _SINGLE_REPLIES, _WARM_UP_STEPS = 24, 60, 8

Item = TypeVar("Item")


def measure(
    file: Path,
    kb: str | None,
    changes: dict[str, Any],
    steps: int,
    format: str | None = None,
    *,
    decode: bool = True,
    cache: bool = True,
) -> dict[str, Any]:
    opened = partial(_measured, file, kb, changes, format, cache)
    decoding = {}
    if decode:
        # As `eval` and `chat` do, it has a process to itself: training fragments the heap.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            decoding = process.submit(opened, _time_decoding).result()
    training = opened(partial(_time_training, steps))
    peaks = decoding.keys() & {"peak_rss_mb", "peak_gpu_mb"}
    return training | decoding | {key: max(training[key], decoding[key]) for key in peaks}


def _measured(
    file: Path,
    kb: str | None,
    changes: dict[str, Any],
    format: str | None,
    cache: bool,
    timer: Callable[[Learner, DialogueLoader, Corpus], dict[str, float]],
) -> dict[str, Any]:
    with ExitStack() as stack:
        if is_snapshot(file):
            corpus, settings = open_snapshot(file, changes)
        else:
            settings = Settings.of(**changes)
            live = open_live({"train": file}, kb, settings, format=format, cache=cache)
            corpus = stack.enter_context(live)
        examples, vocabulary = corpus.splits["train"], corpus.preprocessing.vocabulary
        # How well TransE is trained has no bearing on speed.
        brief = settings.model_copy(update={"transe_epochs": 1})
        vectors = GraphVectors.train(corpus.knowledge.triples(), brief)
        loader = DialogueLoader(examples, Collator(corpus.knowledge, vocabulary, vectors, settings))
        learner = Learner(settings, len(vocabulary), make_accelerator())
        figures = timer(learner, loader, corpus)
    peak, device = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, learner.model.device.type
    return figures | {
        "peak_rss_mb": peak / 1024 ** (2 if sys.platform == "darwin" else 1),
        "vocabulary": len(vocabulary),
        "device": device,
        "precision": str(learner.dtype).removeprefix("torch."),
        **(_gpu_figures() if device == "cuda" else {}),
    }


def _gpu_figures() -> dict[str, Any]:
    peak = torch.cuda.max_memory_reserved() / 1024**2
    return {"gpu": torch.cuda.get_device_name(), "peak_gpu_mb": peak}


def _start_clock() -> float:
    """Setting up leaves a full collection due, which would walk the corpus for most of a second."""
    gc.collect()
    return time.perf_counter()


def _time_training(
    steps: int, learner: Learner, loader: DialogueLoader, _: Corpus
) -> dict[str, float]:
    """The first batches of a shuffled epoch, which are a fair sample of it."""
    jobs = (job for epoch in range(steps + _WARM_UP_STEPS) for job in loader.epoch(epoch))
    jobs_taken = list(islice(jobs, steps + _WARM_UP_STEPS))
    for collated in loader.training_batches(jobs_taken[:_WARM_UP_STEPS]):
        learner.step(collated.batch)
    began, words, responses = _start_clock(), 0, 0
    for collated in loader.training_batches(jobs_taken[_WARM_UP_STEPS:]):
        words += learner.step(collated.batch)[1]
        responses += collated.batch.rows
    speed, limit = words / (time.perf_counter() - began), loader.collator.settings.max_tokens
    targets = (line for example in loader.examples for line in example if line.is_target)
    return {
        "train_target_tokens_per_s": speed,
        "responses_per_step": responses / steps,
        "target_tokens_per_epoch": sum(min(len(line.said), limit) + 1 for line in targets),
    }


def _time_decoding(learner: Learner, loader: DialogueLoader, corpus: Corpus) -> dict[str, float]:
    evaluator = Evaluator(learner.model, learner.dtype, loader, corpus.preprocessing)
    settings = loader.collator.settings

    def replies_per_second(plan: Plan) -> float:
        list(evaluator.outcomes(_FIFTEEN_TOKENS, plan[:2]))  # Two, so that threads take them.
        began = _start_clock()
        replies = len(list(evaluator.outcomes(_FIFTEEN_TOKENS, plan)))
        return replies / (time.perf_counter() - began)

    pairs = _by_context_size(loader.examples, settings.context_turns)
    dialogues = plan_batches(loader.shares, settings.batch_size, "bench")[:_DECODED_BATCHES]
    figures = {
        "batch_replies_per_s": replies_per_second(dialogues),
        "unrelated_batch_replies_per_s": replies_per_second(
            _spread(pairs, _DECODED_BATCHES, settings.batch_size)
        ),
    }
    reply = _replier(evaluator.responder, corpus)
    parts = [
        Part(loader.examples[share.example], share.responses)
        for (share,) in _spread(pairs, _SINGLE_REPLIES, 1)
    ]
    reply(parts[0])
    began = _start_clock()
    for part in parts:
        reply(part)
    return figures | {"single_reply_ms": 1000 * (time.perf_counter() - began) / len(parts)}


def _replier(responder: Responder, corpus: Corpus) -> Callable[[Part], object]:
    """What `chat` runs, up to each word's source. A snapshot's turns are linked already."""
    if isinstance(corpus.knowledge, FrozenKnowledge):
        collate = responder.collator.for_generating
        return lambda part: responder(collate([part]), _FIFTEEN_TOKENS)[0].words
    # Imported here, so that work from a snapshot needs neither neo4j nor spaCy.
    from kcmc.app.bot import Bot
    from kcmc.training.live import LiveKnowledge

    assert isinstance(corpus.knowledge, LiveKnowledge)
    bot = Bot(responder, corpus.knowledge, _FIFTEEN_TOKENS)

    def chat(part: Part) -> object:
        history = [Turn(line.speaker, line.text) for line in part.example[: part.responses[0]]]
        return bot.respond([history])[0].tokens

    return chat


def _by_context_size(examples: Iterable[Example], turns: int) -> list[Share]:
    """Every response on its own, from the smallest context to the largest."""
    sized = []
    for number, example in enumerate(examples):
        for response in targets_of(example):
            lengths = [len(example[line].said) for line in context_of(example, response, turns)]
            sized.append((len(lengths), max(lengths), Share(number, (response,), 0)))
    return [share for _, _, share in sorted(sized)]


def _spread(items: Sequence[Item], count: int, size: int) -> list[list[Item]]:
    starts = (int((at + 0.5) / count * max(0, len(items) - size)) for at in range(count))
    return [list(items[start : start + size]) for start in starts]
