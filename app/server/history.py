"""Putting the turns that clients never see, API calls and silences, back into their histories."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence

from kcmc.app.bot import Bot
from kcmc.app.reply import Reply
from kcmc.app.server.batching import Batcher
from kcmc.loaders.dialogue import API_CALL, SILENCE, Turn
from kcmc.models.search import Search

MAX_REMEMBERED = 20_000

Plan = tuple[str | None, ...]
"""The bot's turns in one reply: each API call, and None for each turn that the client saw."""


class Histories:
    """Replies to visible transcripts. What it has forgotten of one, it generates again."""

    def __init__(self, bot: Bot, capacity: int = MAX_REMEMBERED) -> None:
        self._batcher, self._capacity = Batcher(bot), capacity
        self._plans = OrderedDict[bytes, Plan]()
        calls = API_CALL in bot.responder.collator.ids
        self._hides_turns = calls or bool(bot.knowledge.domain.task.continues)

    async def respond(self, visible: Sequence[Turn], search: Search) -> Reply:
        history: list[Turn] = []
        key = repr(search).encode()
        for turn in visible:
            key = _extend(key, turn)
            answers = turn.speaker == "system" and history and history[-1].speaker == "user"
            if answers and self._hides_turns and not turn.is_api_call:
                plan = self._plans.get(key) or _plan(await self._batcher.respond(history, search))
                self._remember(key, plan)
                history += _turns(plan, turn.text)
            else:
                history.append(turn)
        reply = await self._batcher.respond(history, search)
        self._remember(_extend(key, Turn("system", reply.text)), _plan(reply))
        return reply

    def _remember(self, key: bytes, plan: Plan) -> None:
        self._plans[key] = plan
        self._plans.move_to_end(key)
        if len(self._plans) > self._capacity:
            self._plans.popitem(last=False)


def _extend(key: bytes, turn: Turn) -> bytes:
    return hashlib.sha256(key + f"{turn.speaker}:{turn.text}".encode()).digest()


def _plan(reply: Reply) -> Plan:
    own = (turn for turn in reply.turns if turn.speaker == "system")
    return tuple(turn.text if turn.is_api_call else None for turn in own)


def _turns(plan: Plan, said: str) -> list[Turn]:
    """The plan's calls among the lines of the client's own text, with a silence after each."""
    lines = said.split("\n", plan.count(None) - 1)
    turns = []
    for call in plan:
        if not lines:
            break
        turns += [Turn("system", call or lines.pop(0)), Turn("user", SILENCE)]
    return turns[:-1]
