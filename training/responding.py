"""A model's responses as text, with where each word came from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch

from kcmc.graph.triple import Triple
from kcmc.graph.words import normalise
from kcmc.models.batch import END
from kcmc.models.choices import Choice, Source
from kcmc.models.decoding import Generator
from kcmc.models.network import Network
from kcmc.models.search import Search
from kcmc.training.collate import Collated, Collator
from kcmc.training.spelling import Spelling
from kcmc.training.vocabulary import RESERVED, UNSET

_MISSING_FACT = "unknown"


class Word(NamedTuple):
    text: str
    space: str
    """The white space before it."""
    source: Source
    triple: Triple | None
    """The fact that a word from the graph is the far end of."""
    entity: str | None
    """The entity that a copied word names."""


@dataclass(frozen=True)
class Response:
    choices: list[Choice]
    """One per word, with the attention behind it."""
    collated: Collated
    row: int
    _written: list[str]

    @property
    def text(self) -> str:
        return "".join(self._written)

    @cached_property
    def words(self) -> list[Word]:
        words = []
        for choice, written in zip(self.choices, self._written, strict=True):
            text = written.lstrip()
            triple, entity, _ = _origin(choice, self.collated)
            words.append(Word(text, written.removesuffix(text), choice.source, triple, entity))
        return words


class Responder:
    """Decodes with a model whose parameters no longer change."""

    def __init__(
        self, model: Network, dtype: torch.dtype, collator: Collator, spelling: Spelling
    ) -> None:
        self.collator, self._spelling = collator, spelling
        self._generator = Generator(model.eval(), dtype)
        self._edition: int | None = None
        # Only a model that has had facts hidden from it knows when to say that one is missing.
        spoken = {END, collator.ids[UNSET]} if collator.settings.hide_facts else {END}
        self._unspoken = tuple(number for number in range(len(RESERVED)) if number not in spoken)
        self._words = [_MISSING_FACT if word == UNSET else word for word in collator.vocabulary]

    def catch_up(self) -> None:
        """Encode the vocabulary's graphs if the KB has changed. Call it before collating."""
        if self._edition != (edition := self.collator.knowledge.edition):
            self._generator.learn_word_graphs(self.collator.vocabulary_graphs())
            self._edition = edition

    def __call__(self, collated: Collated, search: Search) -> list[Response]:
        """A response for each row of a batch from `collator.for_generating`."""
        vocabulary, responses = self._words, []
        search = replace(search, never_say=self._unspoken + search.never_say)
        for row, choices in enumerate(self._generator(collated.batch, search)):
            words = [
                (vocabulary[choice.word], None)
                if choice.word < len(vocabulary)
                else (
                    collated.extra_words[choice.word - len(vocabulary)],
                    _origin(choice, collated)[2],
                )
                for choice in choices
            ]
            responses.append(Response(choices, collated, row, self._spelling.write(words)))
        return responses


def _origin(choice: Choice, collated: Collated) -> tuple[Triple | None, str | None, str]:
    """A copied word's triple, its entity and the text that it was copied from."""
    if choice.source == "vocabulary":
        return None, None, ""
    index = choice.copied_from()
    if choice.source == "context":
        token = collated.tokens[index]
        spelt_out = token.entity is not None and normalise(token.entity) == token.word
        return None, token.entity, token.entity if token.entity and spelt_out else token.text
    triple = collated.triple(index)
    assert triple is not None
    far = triple.far_end(collated.graphs[int(collated.batch.graphs.edge_graph[index])].entity)
    return triple, far, far
