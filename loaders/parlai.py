"""ParlAI's two text formats. ConvAI2 and dialog bAbI use the numbered one."""

import re
from collections.abc import Iterator
from pathlib import Path

from kcmc.errors import InputError
from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import Dialogue
from kcmc.loaders.messages import DialogueBuilder
from kcmc.loaders.text import bad_line, first_line, read_lines

NUMBERED_LINE = re.compile(r"\s*(\d+)(?:(?=\t)|\s)(.*)")
FIELD = re.compile(r"\w+:")
# The partner's lines keep their prefix, which tells them from the bot's own.
PERSONA = re.compile(r"your persona:|(?=partner['’]s persona:)", re.IGNORECASE)
NO_RESULT = "api_call no result"
PARLAI_SILENCE = "__SILENCE__"


def read_parlai(path: Path) -> Iterator[Dialogue]:
    has_fields = FIELD.match(first_line(path))
    builder = DialogueBuilder()
    for number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            if has_fields:
                if _add_fields(builder, line):
                    yield builder.finish()
                    builder = DialogueBuilder()
            elif match := NUMBERED_LINE.match(line):
                if match[1] == "1":
                    yield builder.finish()
                    builder = DialogueBuilder()
                _add_numbered(builder, match[2])
            else:
                raise InputError("expected the line to start with its turn's number")
        except InputError as error:
            raise bad_line(path, number, str(error)) from error
    yield builder.finish()


def _add_numbered(builder: DialogueBuilder, line: str) -> None:
    """`user's turn<TAB>reply`, perhaps with a reward and candidates behind it."""
    said, reply, *_ = (*map(str.strip, line.split("\t")), "")
    words = said.split()
    follows_call = bool(builder.turns) and builder.turns[-1].is_api_call
    if reply:
        builder.user("" if said == PARLAI_SILENCE else said)
        builder.reply(reply)
    elif persona := PERSONA.match(said):
        builder.persona(said[persona.end() :].strip())
    elif said == NO_RESULT:
        builder.results()
    # Three words alone could as well be a turn that lost its reply.
    elif len(words) == 3 and (follows_call or words[1].startswith("R_")):
        builder.results(Triple(*words))
    else:
        raise InputError("expected a turn, a tab and its reply; a persona; or a result")


def _add_fields(builder: DialogueBuilder, line: str) -> bool:
    """`text:…<TAB>labels:…<TAB>episode_done:True`. Returns whether the dialogue ends here."""
    fields = {name: value for name, _, value in (f.partition(":") for f in line.split("\t"))}
    labels = fields.get("labels", fields.get("eval_labels"))
    if "text" not in fields or labels is None:
        raise InputError("expected the fields text: and labels:, between tabs")
    said = []
    for part in _unescape(fields["text"]).split("\n"):
        if persona := PERSONA.match(part):
            builder.persona(part[persona.end() :].strip())
        elif part.strip() != PARLAI_SILENCE:
            said.append(part)
    builder.user("\n".join(said).strip())
    builder.reply(_unescape(labels.split("|")[0]).strip())
    return fields.get("episode_done", "").strip().lower() in ("true", "1")


def _unescape(text: str) -> str:
    return text.replace("\\t", "\t").replace("\\n", "\n").replace("__PIPE__", "|")
