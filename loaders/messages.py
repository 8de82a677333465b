"""Chat messages with roles, and JSON Lines of them: `{"messages": [{"role", "content"}, …]}`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kcmc.errors import InputError
from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import SILENCE, Dialogue, Turn
from kcmc.loaders.text import bad_line, read_json_lines

RESULT_SHAPE = 'a tool message holds a list of triples, as in [["prezzo", "R_price", "moderate"]]'


class DialogueBuilder:
    """Every dialogue format comes down to these four kinds of message."""

    def __init__(self) -> None:
        self.turns: list[Turn] = []
        self._results: tuple[Triple, ...] | None = None

    def persona(self, text: str) -> None:
        if text:
            self.turns.append(Turn("persona", text))

    def user(self, text: str) -> None:
        self.turns.append(Turn("user", text or SILENCE, results=self._results))
        self._results = None

    def reply(self, text: str) -> None:
        if not text:
            raise InputError("the reply is empty")
        # A greeting, or what is said about a call's results, answers the user's silence.
        if self._results is not None or all(turn.speaker == "persona" for turn in self.turns):
            self.user("")
        self.turns.append(Turn("system", text, is_target=True))

    def results(self, *triples: Triple) -> None:
        self._results = (*(self._results or ()), *triples)

    def message(self, role: str, content: Any) -> None:
        match role:
            case "user":
                self.user(_text(content))
            case "assistant":
                self.reply(_text(content))
            case "system" | "developer":
                self.persona(_text(content))
            case "tool":
                self.results(*_triples(content))
            case _:
                raise InputError(f"the role {role!r} is none of user, assistant, system and tool")

    def finish(self) -> Dialogue:
        if self._results is not None:
            self.user("")
        return tuple(self.turns)


def read_message_lines(path: Path) -> Iterator[Dialogue]:
    for number, record in read_json_lines(path):
        try:
            yield _dialogue(record)
        except InputError as error:
            raise bad_line(path, number, str(error)) from error


def _dialogue(record: Any) -> Dialogue:
    messages = _fields(record).get("messages")
    if not isinstance(messages, list):
        raise InputError('expected {"messages": [{"role": …, "content": …}, …]}')
    builder = DialogueBuilder()
    for message in map(_fields, messages):
        if message.get("tool_calls"):
            raise InputError("write an API call as an assistant message that starts `api_call `")
        if not {"role", "content"} <= message.keys():
            raise InputError('each message needs a "role" and a "content"')
        builder.message(str(message["role"]).strip().lower(), message["content"])
    return builder.finish()


def _fields(value: Any) -> dict[str, Any]:
    return {key.lower(): field for key, field in value.items()} if isinstance(value, dict) else {}


def _text(content: Any) -> str:
    parts = [_fields(p).get("text") for p in content] if isinstance(content, list) else [content]
    if not all(isinstance(part, str) for part in parts):
        raise InputError("a message's content must be text")
    return " ".join(map(str, parts)).strip()


def _triples(content: Any) -> list[Triple]:
    if isinstance(content, str):
        try:
            content = json.loads(content.strip() or "[]", parse_int=str, parse_float=str)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(RESULT_SHAPE) from error
    if not isinstance(content, list) or not all(map(_is_triple, content)):
        raise InputError(RESULT_SHAPE)
    return [Triple(*map(str.strip, names)) for names in content]


def _is_triple(names: Any) -> bool:
    if not isinstance(names, list) or len(names) != 3:
        return False
    return all(isinstance(name, str) and name.strip() for name in names)
