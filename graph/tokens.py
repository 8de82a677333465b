"""Text to tokens and back, with spaCy's English rules."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

import spacy
from spacy.lang.en.stop_words import STOP_WORDS
from spacy.lookups import Table, load_lookups
from spacy.tokenizer import Tokenizer

from kcmc.graph.words import normalise, straighten

_CHUNKS = re.compile(r"(\s*)(\S+)")
# Markers such as <SILENCE> and names such as saint_johns_chop_house stay whole.
_UNSPLIT = re.compile(r"(<[A-Za-z_]+>|[^\W_]+(?:_+[^\W_]+)+)")
# spaCy takes quadratic time on a long run of punctuation; nothing this long is a word.
_LONGEST_CHUNK = 200


class Piece(NamedTuple):
    """A token as it was written."""

    space: str  # the white space before it
    text: str


def tokenize(text: str) -> list[Piece]:
    pieces: list[Piece] = []
    for space, chunk in _CHUNKS.findall(text.rstrip()):
        pieces += _split(space, chunk)
    return pieces


def detokenize(pieces: Iterable[Piece]) -> str:
    """The text that `pieces` came from, without its trailing white space."""
    return "".join(piece.space + piece.text for piece in pieces)


def is_stop_word(word: str) -> bool:
    return word in STOP_WORDS


def lemma(word: str) -> str | None:
    """The dictionary form to try when `word` matches nothing. A stop word has none."""
    return None if is_stop_word(word) else (found := _lemmas().get(word)) and normalise(found)


@lru_cache(maxsize=1 << 17)
def _split(space: str, chunk: str) -> tuple[Piece, ...]:
    """spaCy never joins across white space, so each distinct chunk is split only once."""
    texts: list[str] = []
    for number, part in enumerate(_UNSPLIT.split(chunk)):
        if number % 2 or len(part) > _LONGEST_CHUNK:
            texts.append(part)
        else:
            tokens = _tokenizer()(straighten(part))
            texts += [part[token.idx : token.idx + len(token)] for token in tokens]
    return tuple(Piece("" if number else space, text) for number, text in enumerate(texts))


@cache
def _tokenizer() -> Tokenizer:
    tokenizer = spacy.blank("en").tokenizer
    assert isinstance(tokenizer, Tokenizer)
    return tokenizer


@cache
def _lemmas() -> Table:
    return load_lookups("en", ["lemma_lookup"]).get_table("lemma_lookup")
