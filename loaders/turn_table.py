"""CSV or TSV with a row a turn, under the header `dialogue, role, text`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kcmc.errors import InputError
from kcmc.loaders.dialogue import SILENCE, Dialogue, Turn
from kcmc.loaders.messages import DialogueBuilder
from kcmc.loaders.table import read_table
from kcmc.loaders.text import bad_line

HEADERS = {
    "dialogue": (
        *("dialogue", "dialogueid", "dialog", "dialogid"),
        *("conversation", "conversationid", "convid", "chat", "chatid"),
    ),
    "role": ("role", "speaker", "author", "sender"),
    "text": ("text", "content", "utterance", "message"),
}
ORDER_HEADERS = {"turn": ("turn", "turnid", "turnnumber", "turnindex")}
ROLES = {
    **dict.fromkeys(("user", "usr", "human", "customer", "client"), "user"),
    **dict.fromkeys(("assistant", "bot", "agent", "sys"), "assistant"),
    "persona": "system",
    "tool": "tool",
}


class _Row(NamedTuple):
    turn: int
    line: int
    role: str
    text: str


def read_turn_table(path: Path) -> Iterator[Dialogue]:
    dialogues = _group_rows(path)
    speakers = {row.role for rows in dialogues for row in rows}
    # Corpora call the bot "system"; chat logs, which have another name for it, mean the prompt.
    has_assistant = any(ROLES.get(speaker) == "assistant" for speaker in speakers)
    roles = ROLES | {"system": "system" if has_assistant else "assistant"}
    for rows in dialogues:
        yield _with_roles(path, rows, roles) if speakers & roles.keys() else _two_people(path, rows)


def _group_rows(path: Path) -> list[list[_Row]]:
    table = read_table(path, HEADERS, ORDER_HEADERS)
    if table.positions is None:
        raise InputError(
            f"{path} is in no known dialogue format; a table needs a header with the columns "
            "dialogue, role and text"
        )
    dialogues: dict[str, list[_Row]] = defaultdict(list)
    for number, cells in table.rows:
        row = {column: cells[position] for column, position in table.positions.items()}
        if not row["dialogue"] or not row["role"]:
            raise bad_line(path, number, "every row needs its dialogue and its role")
        turn = row.get("turn", "0").removesuffix(".0")
        if not turn.isdecimal() or len(turn) > 18:
            raise bad_line(path, number, f"the turn {turn[:40]!r} is not a whole number")
        dialogues[row["dialogue"]].append(_Row(int(turn), number, row["role"].lower(), row["text"]))
    return [sorted(rows) for rows in dialogues.values()]


def _with_roles(path: Path, rows: list[_Row], roles: dict[str, str]) -> Dialogue:
    builder = DialogueBuilder()
    for row in rows:
        try:
            builder.message(roles.get(row.role, row.role), row.text)
        except InputError as error:
            raise bad_line(path, row.line, str(error)) from error
    return builder.finish()


def _two_people(path: Path, rows: list[_Row]) -> Dialogue:
    """As in DailyDialog, a model learns both sides."""
    people = list(dict.fromkeys(row.role for row in rows))
    if len(people) > 2:
        third = next(row for row in rows if row.role == people[2])
        raise bad_line(path, third.line, f"{third.role!r} is a third speaker in one dialogue")
    return tuple(
        Turn(
            "user" if row.role == people[0] else "system",
            row.text or SILENCE,
            is_target=position > 0 and bool(row.text),
        )
        for position, row in enumerate(rows)
    )
