"""Dialogues after linking: what is known of each token before any subgraph is fetched."""

from enum import IntEnum
from typing import Literal, NamedTuple

from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import Speaker

Kind = Literal["word", "value", "name"]


class Mark(IntEnum):
    """What the dialogue state says of a token. SLOT and RANK start runs of `MARK_RUN` marks."""

    NONE = 0
    USER = 1
    SYSTEM = 2
    PERSONA = 3
    CHANGED = 4
    FROM_CALL = 5
    NEW_RESULTS = 6
    CALLED = 7
    CURRENT = 8
    STILL_MATCHES = 9
    SLOT = 16
    RANK = 48


MARK_RUN = 32
MARK_COUNT = Mark.RANK + MARK_RUN
MAX_MARKS = 3


class Token(NamedTuple):
    word: str
    """As the vocabulary has it. A phrase that spells an entity's name has that name's word."""
    text: str
    space: str = " "
    """The white space before it."""
    entity: str | None = None
    kind: Kind = "word"
    """A value can be a constraint; a name identifies a subject, and can only be copied."""
    marks: tuple[int, ...] = ()
    parts: tuple["Token", ...] = ()
    """A phrase's own tokens, for where the model can neither say nor copy it whole."""


class Line(NamedTuple):
    """A turn, linked."""

    speaker: Speaker
    text: str
    is_target: bool
    said: tuple[Token, ...]
    appended: tuple[Token, ...] = ()
    """What KB integration adds to it."""
    results: tuple[Triple, ...] | None = None
    subjects_cut: int = 0


Example = tuple[Line, ...]


class Part(NamedTuple):
    """Some responses of one dialogue, by the index of their line. One past the end asks for the
    next response."""

    example: Example
    responses: tuple[int, ...]


def targets_of(example: Example) -> tuple[int, ...]:
    return tuple(index for index, line in enumerate(example) if line.is_target)


def context_of(example: Example, response: int, turns: int) -> list[int]:
    """The lines that a response is predicted from: any personas, and the last `turns` others."""
    personas = [index for index in range(response) if example[index].speaker == "persona"]
    spoken = [index for index in range(response) if example[index].speaker != "persona"]
    return personas + spoken[-turns:]
