"""A corpus that is linked and retrieved against Neo4j as it is now."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self, overload

from kcmc.errors import InputError
from kcmc.graph.connection import Database
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.graph.tokens import STOP_WORDS, is_stop_word
from kcmc.graph.triple import Subgraph, Triple
from kcmc.graph.words import normalise
from kcmc.loaders.dialogue import Dialogue
from kcmc.loaders.dialogues import read_dialogues
from kcmc.training.corpus import Corpus, Preprocessing
from kcmc.training.examples import Example
from kcmc.training.grounding import Grounding, ground
from kcmc.training.memory import collector_paused
from kcmc.training.settings import Settings
from kcmc.training.spelling import Spelling
from kcmc.training.tagging import Domain, Tagger
from kcmc.training.task import Task
from kcmc.training.task_learning import learn_task
from kcmc.training.vocabulary import build_vocabulary

# Up to this many entities, all subgraphs cost about as much as a vocabulary's and their far ends'.
_MOST_READ_WHOLE = 30_000


class LiveKnowledge:
    def __init__(self, kb: KnowledgeBase, settings: Settings, task: Task | None) -> None:
        self.kb, self.name, self.settings = kb, kb.name, settings
        self._domain = Domain(kb, task)
        self._task = task
        self._read_whole_at: int | None = None

    @classmethod
    def open(cls, db: Database, kb: str, settings: Settings, learnt: Preprocessing) -> Self:
        """The KB named `kb`, linked and ranked as a trained run does."""
        base = KnowledgeBase(db, kb, max_triples=settings.max_triples, frequency=learnt.frequency)
        return cls(base, settings, learnt.task)

    @property
    def edition(self) -> int:
        return self.kb.edition

    @property
    def domain(self) -> Domain:
        if self._domain.edition != self.kb.edition:
            self._domain = Domain(self.kb, self._task)
        return self._domain

    def refresh(self, max_age: float = 0.0) -> None:
        self.kb.refresh(max_age if self.kb.cache else 0.0)

    def subgraphs(self, entities: Iterable[str]) -> dict[str, Subgraph]:
        return self.kb.subgraphs(entities)

    def read_ahead(self, entities: Iterable[str]) -> dict[str, Subgraph]:
        if not self.kb.cache:
            return {}
        if self._read_whole_at != self.edition and len(self.kb.entities) <= _MOST_READ_WHOLE:
            self._read_whole_at = self.edition
            self.kb.subgraphs(self.kb.entities)
        return self.kb.subgraphs(entities)

    def entity_of(self, word: str, in_vocabulary: bool) -> str | None:
        entity = self.domain.lexicon.entity_of(word)
        if entity and in_vocabulary and self.settings.copy_only_names:
            return None if Tagger(self.domain, True).kind(entity) == "name" else entity
        return entity

    def triples(self) -> list[Triple]:
        return list(self.kb.weights)

    def fingerprint(self) -> str:
        return self.kb.fingerprint()

    def grounding(self) -> Grounding:
        return Grounding(self.domain, self.settings)


class LiveExamples(Sequence[Example]):
    """Dialogues that are linked when asked for, and again after each edit of the KB."""

    def __init__(self, dialogues: Sequence[Dialogue], knowledge: LiveKnowledge) -> None:
        self._dialogues, self._knowledge = dialogues, knowledge
        self._linked: dict[int, tuple[int, Example]] = {}

    def __len__(self) -> int:
        return len(self._dialogues)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        knowledge = self._knowledge
        edition, example = self._linked.get(index, (None, ()))
        if edition != knowledge.edition or not (
            knowledge.kb.cache or knowledge.settings.kbi == "none"
        ):
            edition = knowledge.edition
            example = ground(self._dialogues[index], knowledge.domain, knowledge.settings)
            self._linked[index] = edition, example
        return example


@collector_paused()
def read_splits(files: Mapping[str, Path], format: str | None) -> dict[str, list[Dialogue]]:
    splits = {split: read_dialogues(path, format) for split, path in files.items()}
    for split, dialogues in splits.items():
        if not any(turn.is_target for dialogue in dialogues for turn in dialogue):
            raise InputError(f"{files[split]}: no dialogue in it has a response")
    return splits


def held_out(dialogues: Sequence[Dialogue]) -> dict[str, list[Dialogue]]:
    """Every twentieth dialogue for validation, and the others for training."""
    if len(dialogues) < 2:
        raise InputError("one dialogue is too few to hold some out for validation")
    rest = [dialogue for at, dialogue in enumerate(dialogues) if at % 20]
    return {"train": rest, "valid": list(dialogues[::20])}


def live_corpus(
    db: Database,
    kb_name: str,
    splits: Mapping[str, Sequence[Dialogue]],
    settings: Settings,
    preprocessing: Preprocessing | None = None,
    *,
    cache: bool = True,
    patience: float = 0.0,
) -> Corpus:
    """Without `preprocessing`, it is learnt from the split named "train"."""
    kb = KnowledgeBase(db, kb_name, max_triples=settings.max_triples, patience=patience)
    task = preprocessing.task if preprocessing else _task_for(splits["train"], kb, settings)
    knowledge = LiveKnowledge(kb, settings, task)
    examples = {split: LiveExamples(dialogues, knowledge) for split, dialogues in splits.items()}
    preprocessing = preprocessing or _preprocess(examples["train"], task, settings)
    kb.rank_by(preprocessing.frequency)
    kb.cache = cache
    return Corpus(knowledge, preprocessing, dict(examples))


def _task_for(dialogues: Sequence[Dialogue], kb: KnowledgeBase, settings: Settings) -> Task | None:
    has_calls = any(turn.is_api_call for dialogue in dialogues for turn in dialogue)
    additions = (settings.track_state, settings.copy_only_names, settings.hide_values)
    return learn_task(dialogues, kb, settings) if has_calls or any(additions) else None


@collector_paused()
def _preprocess(
    examples: Sequence[Example], task: Task | None, settings: Settings
) -> Preprocessing:
    allowed = set(task.ordinary) if task and settings.copy_only_names else None
    vocabulary = build_vocabulary(examples, settings.min_count, settings.max_vocabulary, allowed)
    lines = [line for example in examples for line in example]
    named = Counter(token.entity for line in lines for token in line.said)
    return Preprocessing(
        vocabulary=vocabulary,
        # Stop words would crowd out the far ends that are worth copying.
        frequency={
            entity: count
            for entity, count in named.items()
            if entity and not is_stop_word(normalise(entity))
        },
        spelling=Spelling.learn((line.said for line in lines if line.is_target), set(vocabulary)),
        task=task,
        stop_words=sorted(STOP_WORDS),
        has_personas=any(line.speaker == "persona" for line in lines),
    )
