"""Finding the words and phrases that name an entity."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from kcmc.graph.words import link_key

_CACHED_WORDS = 1 << 17
_key = lru_cache(maxsize=_CACHED_WORDS)(link_key)

Link = tuple[str | None, bool]  # as in `Span`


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
        self._words: dict[str, Link] = {}
        self.add(names)
        for alias, entity in aliases:
            self._enter(self._aliases, alias, entity)

    def add(self, names: Iterable[str]) -> list[str]:
        """Returns those that are new."""
        new = list(dict.fromkeys(names))
        for layer in self._layers:
            new = [name for name in new if name not in layer._spellings]
        self._spellings.update(new)
        self._words.clear()
        for name in new:
            self._enter(self._names, name, name)
        return new

    def link(self, tokens: Sequence[str]) -> list[Span]:
        """Spans that cover `tokens`, taking the longest match from the left."""
        keys = list(map(_key, tokens))
        has_phrases = any(layer._longest for layer in self._layers)
        spans, start = [], 0
        while start < len(keys):
            span = self._phrase(keys, start) if has_phrases else None
            span = span or Span(start, start + 1, *self._word(tokens[start]))
            spans.append(span)
            start = span.end
        return spans

    def entity_of(self, word: str) -> str | None:
        return self._word(word)[0]

    def _enter(self, table: dict[str, str], text: str, entity: str) -> None:
        key = link_key(text)
        table.setdefault(key, entity)
        first, _, rest = key.partition(" ")
        if rest:
            self._longest[first] = max(self._longest.get(first, 0), key.count(" ") + 1)

    def _find(self, key: str) -> Link | None:
        for layer in reversed(self._layers):
            if key in layer._names:
                return layer._names[key], True
        for layer in reversed(self._layers):
            if key in layer._aliases:
                return layer._aliases[key], False
        return None

    def _phrase(self, keys: list[str], start: int) -> Span | None:
        first = keys[start].partition(" ")[0]
        longest = max([layer._longest.get(first, 0) for layer in self._layers])
        for end in range(min(start + longest, len(keys)), start + 1, -1):
            if link := self._find(" ".join(keys[start:end])):
                return Span(start, end, *link)
        return None

    def _word(self, text: str) -> Link:
        if text not in self._words:
            if len(self._words) > _CACHED_WORDS:
                self._words.clear()
            self._words[text] = self._look_up(text)
        return self._words[text]

    def _look_up(self, text: str) -> Link:
        if any(text in layer._spellings for layer in self._layers):
            return text, True
        if link := self._find(_key(text)):
            return link
        root = self._lemma(_key(text)) if self._lemma else None
        link = self._find(root) if root else None
        return (link[0] if link else None), False
