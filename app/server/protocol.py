"""OpenAI's chat completions: the request with its limits, and the answer whole or in chunks."""

import json
import time
import uuid
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, field_validator

from kcmc.app.bot import user_turn
from kcmc.app.reply import Reply
from kcmc.app.server.evidence import evidence
from kcmc.errors import InputError
from kcmc.loaders.dialogue import Turn
from kcmc.loaders.messages import DialogueBuilder
from kcmc.models.search import Search

MAX_REQUEST_BYTES = 256 * 1024
MAX_MESSAGES = 200
MAX_HISTORY_CHARACTERS = 32_000
# Colder than this, sampling is greedy search with a risk of overflow.
_MIN_TEMPERATURE = 0.01


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | Annotated[list[TextPart], Field(fail_fast=True)]

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return " ".join(part.text for part in self.content)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: Literal["text"]


class ChatRequest(BaseModel):
    """Fields that would change the answer are honoured or refused. The others are ignored."""

    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    explain: bool = False
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    tool_choice: Literal["none", "auto"] | None = None
    response_format: ResponseFormat | None = None
    stop: object = None

    @field_validator("stop")
    @classmethod
    def _refuse_stop(cls, stop: object) -> None:
        if stop:
            raise ValueError("stop sequences are not supported")

    def turns(self, with_personas: bool) -> list[Turn]:
        if self.messages[-1].role != "user":
            raise InputError("the last message must be the user's")
        if (size := sum(len(message.text) for message in self.messages)) > MAX_HISTORY_CHARACTERS:
            raise InputError(
                f"the messages have {size:,} characters in all; the limit is "
                f"{MAX_HISTORY_CHARACTERS:,}, so leave out the oldest"
            )
        builder = DialogueBuilder()
        for number, message in enumerate(self.messages):
            try:
                builder.message(message.role, message.text.strip() and user_turn(message.text).text)
            except InputError as error:
                raise InputError(f"messages.{number}: {error}") from error
        # Many clients always send a system prompt, which derails a model that never saw a persona.
        return [turn for turn in builder.turns if with_personas or turn.speaker != "persona"]

    def search(self, default: Search) -> Search:
        if (temperature := self.temperature or 0) < _MIN_TEMPERATURE:
            return default
        top_p = 1.0 if self.top_p is None else self.top_p
        return replace(default, beams=1, temperature=temperature, top_p=top_p, seed=self.seed)


class Completion:
    def __init__(self, model: str, request: ChatRequest, reply: Reply, search: Search) -> None:
        # The limit cuts what is shown. Given to the search, it would cut API calls too.
        all_words = reply.tokens
        self._words = all_words[: request.max_completion_tokens or request.max_tokens]
        ran_on = len(reply.responses[-1].words) == search.max_tokens
        self._finish = "length" if ran_on or len(self._words) < len(all_words) else "stop"
        self._head = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "created": int(time.time()),
            "model": model,
        }
        last = reply.responses[-1]
        read, written = len(last.collated.context_tokens(last.row)), len(self._words)
        self._usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        self.evidence = evidence(reply, len(self._words))

    def whole(self) -> dict[str, Any]:
        text = "".join(word.space + word.text for word in self._words)
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "message": message, "finish_reason": self._finish}
        body = {"choices": [choice], "usage": self._usage, "kcmc": self.evidence}
        return self._head | {"object": "chat.completion"} | body

    def events(self, options: StreamOptions | None) -> str:
        """Server-sent events, a word in each. The one that finishes has the evidence."""
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"content": word.space + word.text} for word in self._words]
        chunks = [_chunk(delta, None) for delta in deltas]
        chunks.append(_chunk({}, self._finish) | {"kcmc": self.evidence})
        if options and options.include_usage:
            chunks.append({"choices": [], "usage": self._usage})
        head = self._head | {"object": "chat.completion.chunk"}
        events = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
        return "".join(f"data: {event}\n\n" for event in events)


def _chunk(delta: dict[str, str], finish: str | None) -> dict[str, Any]:
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
