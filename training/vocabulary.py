"""The words that a model can generate."""

from collections import Counter
from collections.abc import Collection, Iterable

from kcmc.training.examples import Example

UNKNOWN, REPLY_START = "<unknown word>", "<reply start>"
ANY, UNSET = "<any value>", "<no value>"
NO_MATCH, ONE_MATCH, MATCHES = "<no match>", "<one match>", "<many matches>"
ALL_OFFERED = "<all offered>"
# The first three are the model's UNK, START and END. No text gives a token with a space in it.
RESERVED = (
    *(UNKNOWN, REPLY_START, "<reply end>", "<silence>"),
    *(ANY, UNSET, NO_MATCH, ONE_MATCH, MATCHES, ALL_OFFERED),
)


def build_vocabulary(
    examples: Iterable[Example], min_count: int, limit: int, allowed: Collection[str] | None
) -> list[str]:
    """The reserved words, then the commonest others; if given, only from among `allowed`."""
    counts = Counter(
        part.word
        for example in examples
        for line in example
        for token in line.said
        if token.kind != "name"
        for part in (token.parts if token.parts and token.kind == "word" else (token,))
    )
    kept = [
        word
        for word, count in counts.items()
        if count >= min_count and word not in RESERVED and (allowed is None or word in allowed)
    ]
    return [*RESERVED, *sorted(kept, key=lambda word: (-counts[word], word))[:limit]]
