"""The forms in which words and names are compared."""

import re
import unicodedata

_PIECES = re.compile(r"[^\W_]+|[^\w\s]")
_STRAIGHT_QUOTES = str.maketrans("‘’‛ʼ“”", "''''\"\"")


def straighten(text: str) -> str:
    """Curly quotes as straight ones. The length does not change."""
    return text.translate(_STRAIGHT_QUOTES)


def normalise(text: str) -> str:
    """The word that a model sees for `text`."""
    return (text if text.isascii() else unicodedata.normalize("NFC", straighten(text))).lower()


def link_key(text: str) -> str:
    """What linking compares: no case, and no difference between underscores and spaces."""
    word = normalise(text).casefold()
    return word if word.isalnum() else " ".join(_PIECES.findall(word)) or word
