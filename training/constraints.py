"""Reading constraints from what a user says, and from an API call."""

import re
from collections.abc import Sequence
from itertools import takewhile

from kcmc.graph.tokens import is_stop_word
from kcmc.training.examples import Token
from kcmc.training.tagging import Tagger
from kcmc.training.task import Task, frame_keys

# English ways to say that a question's answer does not matter.
_INDIFFERENT = re.compile(
    r"\b(do|does) ?(n ?'? ?t|not) (really )?(care|mind|matter)\b|\bno preference\b"
    r"|\b(whatever|whichever|anywhere)\b|^(\w+ )?any(thing)?( (one|is|will|would)\b.*|\W*)$"
)
# How far after "any" its subject may stand, as in "any kind of food".
_REACH_OF_ANY = 3


def wording(tokens: Sequence[Token]) -> str:
    """A turn's words, with each name and value replaced by its kind."""
    return " ".join(token.word if token.kind == "word" else f"<{token.kind}>" for token in tokens)


def opening(tokens: Sequence[Token]) -> str:
    """A turn's words up to its first name or value."""
    return " ".join(token.word for token in takewhile(lambda token: token.kind == "word", tokens))


def asked_by(tokens: Sequence[Token], task: Task) -> str | None:
    """The predicate whose value a system turn asks for, if there is just one."""
    cued = {task.cues[token.word] for token in tokens if token.word in task.cues}
    return task.questions.get(wording(tokens)) or (cued.pop() if len(cued) == 1 else None)


def with_unknown_values(tokens: Sequence[Token], tagger: Tagger) -> tuple[Token, ...]:
    """Tags as a value each unknown word that stands where values do: "serves klingon food"."""
    domain, words = tagger.domain, [token.word for token in tokens]
    return tuple(
        token._replace(entity=token.word, kind="value")
        if token.entity is None
        and token.word.isalnum()
        and token.word not in domain.ordinary
        and not is_stop_word(token.word)
        and _framed(words, at, domain.task)
        else token
        for at, token in enumerate(tokens)
    )


def stated_by_user(
    tokens: Sequence[Token], asked: str | None, tagger: Tagger
) -> dict[str, str | None]:
    """Each predicate that a user's turn sets, with None where any value will do."""
    task, words = tagger.domain.task, [token.word for token in tokens]
    stated: dict[str, str | None] = {}
    for at, token in enumerate(tokens):
        if token.kind == "value":
            framed = _framed(words, at, task)
            possible = [p for p in tagger.predicates(token.entity) if p in task.constraints]
            likely = [p for p in (framed, asked) if p and (p in possible or not possible)]
            stated[(likely + possible)[0]] = token.entity
        elif token.word == "any":
            following = tokens[at + 1 : at + 1 + _REACH_OF_ANY]
            cued = [task.cues[word.word] for word in following if word.word in task.cues]
            if cued and all(word.kind == "word" for word in following[:2]):
                stated.setdefault(cued[0], None)
    if _INDIFFERENT.search(" ".join(words)):
        cued = [task.cues[word] for word in words if word in task.cues]
        unstated = [predicate for predicate in cued if predicate not in stated]
        for predicate in unstated or ([asked] if asked else []):
            stated.setdefault(predicate, None)
    return stated


def stated_by_call(tokens: Sequence[Token], tagger: Tagger) -> dict[str, str]:
    """The constraints of an API call. A value that the KB lacks stays one, and matches nothing."""
    task, arguments = tagger.domain.task, tokens[1:]
    slots = task.slots if len(task.slots) == len(arguments) else [None] * len(arguments)
    stated = {}
    for slot, token in zip(slots, arguments, strict=True):
        if token.word in task.fillers:
            continue
        possible = [p for p in tagger.predicates(token.entity) if p in task.constraints]
        predicate = slot if slot in possible or not possible else possible[0]
        if predicate:
            stated[predicate] = token.entity or token.word
    return stated


def _framed(words: list[str], at: int, task: Task) -> str | None:
    return next((task.frames[key] for key in frame_keys(words, at) if key in task.frames), None)
