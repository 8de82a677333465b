"""Finding the words and phrases that name an entity."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from kcmc.graph.words import link_key

_key = lru_cache(maxsize=1 << 17)(link_key)


class Span(NamedTuple):
    """The tokens from `start` up to `end`, and the entity that they name, if any."""

    start: int
    end: int
    entity: str | None
    is_name: bool = False
    """They spell the entity's own name, not an alias or an inflection of it."""


class Lexicon:
    """The names and aliases of entities, on top of those of `base`.

    Where names differ only in case or separators, the exact spelling wins, and then the first.
    """

    def __init__(
        self,
        names: Iterable[str] = (),
        aliases: Iterable[tuple[str, str]] = (),
        *,
        lemma: Callable[[str], str | None] | None = None,
        base: "Lexicon | None" = None,
    ) -> None:
        self._layers: list[Lexicon] = [self, *(base._layers if base else ())]
        self._lemma: Callable[[str], str | None] | None = lemma or (base._lemma if base else None)
        self._spellings: set[str] = set()
        self._names: dict[str, str] = {}
        self._aliases: dict[str, str] = {}
        self._longest: dict[str, int] = {}  # a phrase's first piece -> its most pieces
        self.add(names)
        for alias, entity in aliases:
            self._enter(self._aliases, alias, entity)

    def add(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._spellings:
                self._spellings.add(name)
                self._enter(self._names, name, name)

    def link(self, tokens: Sequence[str]) -> list[Span]:
        """Spans that cover `tokens`, taking the longest match from the left."""
        keys = list(map(_key, tokens))
        spans, start = [], 0
        while start < len(keys):
            span = self._phrase(keys, start) or self._word(tokens[start], keys[start], start)
            spans.append(span)
            start = span.end
        return spans

    def entity_of(self, word: str) -> str | None:
        return self._word(word, _key(word), 0).entity

    def _enter(self, table: dict[str, str], text: str, entity: str) -> None:
        key = link_key(text)
        table.setdefault(key, entity)
        first, _, rest = key.partition(" ")
        if rest:
            self._longest[first] = max(self._longest.get(first, 0), key.count(" ") + 1)

    def _find(self, key: str, start: int, end: int) -> Span | None:
        for layer in reversed(self._layers):
            if key in layer._names:
                return Span(start, end, layer._names[key], True)
        for layer in reversed(self._layers):
            if key in layer._aliases:
                return Span(start, end, layer._aliases[key])
        return None

    def _phrase(self, keys: list[str], start: int) -> Span | None:
        first = keys[start].partition(" ")[0]
        longest = max([layer._longest.get(first, 0) for layer in self._layers])
        for end in range(min(start + longest, len(keys)), start + 1, -1):
            if span := self._find(" ".join(keys[start:end]), start, end):
                return span
        return None

    def _word(self, text: str, key: str, at: int) -> Span:
        for layer in self._layers:
            if text in layer._spellings:
                return Span(at, at + 1, text, True)
        if span := self._find(key, at, at + 1):
            return span
        if self._lemma and (root := self._lemma(key)) and (span := self._find(root, at, at + 1)):
            return span._replace(is_name=False)
        return Span(at, at + 1, None)
