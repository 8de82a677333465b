"""The numbered lines of ConvAI2 and dialog bAbI: `N user's turn<TAB>reply`, with N from 1."""

import re
from collections.abc import Iterator
from pathlib import Path

from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import SILENCE, Dialogue, Turn
from kcmc.loaders.text import bad_line, read_lines

NUMBERED_LINE = re.compile(r"\s*(\d+)(?: |(?=\t))(.*)")
# The partner's lines keep their prefix, which tells them from the bot's own.
PERSONA = re.compile(r"your persona:|(?=partner['’]s persona:)", re.IGNORECASE)
NO_RESULT = "api_call no result"


def read_numbered(path: Path) -> Iterator[Dialogue]:
    for lines in _split_dialogues(path):
        turns: list[Turn] = []
        results: tuple[Triple, ...] | None = None
        for number, line in lines:
            said, reply, *_candidates = (*map(str.strip, line.split("\t")), "")
            if reply:
                turns += [user_turn(said, results), Turn("system", reply, is_target=True)]
                results = None
            elif persona := PERSONA.match(said):
                turns.append(Turn("persona", said[persona.end() :].strip()))
            elif said == NO_RESULT:
                results = results or ()
            elif _is_result(words := said.split(), turns):
                results = (*(results or ()), Triple(*words))
            else:
                raise bad_line(
                    path, number, "expected a turn, a tab and its reply; a persona; or a result"
                )
        if results is not None:
            turns.append(user_turn("", results))
        yield tuple(turns)


def user_turn(text: str, results: tuple[Triple, ...] | None = None) -> Turn:
    return Turn("user", SILENCE if text in ("", "__SILENCE__") else text, results=results)


def _is_result(words: list[str], turns: list[Turn]) -> bool:
    # Three words alone could as well be a turn that lost its reply.
    follows_call = bool(turns) and turns[-1].is_api_call
    return len(words) == 3 and (follows_call or words[1].startswith("R_"))


def _split_dialogues(path: Path) -> Iterator[list[tuple[int, str]]]:
    dialogue: list[tuple[int, str]] = []
    for number, line in read_lines(path):
        if not line.strip():
            continue
        match = NUMBERED_LINE.match(line)
        if not match:
            raise bad_line(path, number, "expected the line to start with its turn's number")
        if int(match[1]) == 1 and dialogue:
            yield dialogue
            dialogue = []
        dialogue.append((number, match[2]))
    if dialogue:
        yield dialogue
