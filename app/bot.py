"""Talking to a trained model, with its facts read from Neo4j at every turn."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from threading import Lock
from typing import Self

from kcmc.app.checks import better_opening, completed_call
from kcmc.app.reply import Reply
from kcmc.errors import InputError
from kcmc.graph.connection import connect
from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import API_CALL, SILENCE, Turn
from kcmc.models.search import Search
from kcmc.training.collate import Collator
from kcmc.training.constraints import wording
from kcmc.training.examples import Part
from kcmc.training.live import LiveKnowledge
from kcmc.training.memory import tune_memory
from kcmc.training.responding import Responder, Response
from kcmc.training.run import Run, product_dtype

MAX_MESSAGE_CHARACTERS = 4000
# How many turns in a row a bot may take before it has to wait for the user.
_MAX_TURNS_IN_A_ROW = 5
# One to make a call, and one to refuse.
_MAX_RETAKES = 2


class Bot:
    """It holds no conversation itself, so threads may share it."""

    def __init__(
        self,
        responder: Responder,
        knowledge: LiveKnowledge,
        search: Search,
        knows_personas: bool = True,
    ) -> None:
        self.responder, self.knowledge, self.search = responder, knowledge, search
        self.knows_personas = knows_personas
        self._lock = Lock()

    @classmethod
    def load(
        cls,
        run: Path | str,
        *,
        kb: str | None = None,
        search: Search | None = None,
        max_triples: int | None = None,
    ) -> Self:
        """The bot of a run folder, answering from the run's KB or from the one named `kb`.
        `max_triples` takes the place of the run's cap on a token's triples; 0 lifts it."""
        tune_memory()
        opened = Run(run)
        model, settings, preprocessing = opened.model(), opened.settings, opened.preprocessing
        if max_triples is not None:
            settings = settings.model_copy(update={"max_triples": max_triples})
        knowledge = LiveKnowledge.open(connect(), kb or opened.manifest.kb, settings, preprocessing)
        collator = Collator(knowledge, preprocessing.vocabulary, opened.vectors(), settings)
        dtype = product_dtype(settings, model.device)
        responder = Responder(model, dtype, collator, preprocessing.spelling)
        responder.catch_up()
        return cls(responder, knowledge, search or Search(), preprocessing.has_personas)

    def close(self) -> None:
        self.knowledge.kb.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def conversation(self, persona: Iterable[str] = ()) -> "Conversation":
        return Conversation(self, [Turn("persona", sentence) for sentence in persona])

    def say(self, messages: Sequence[tuple["Conversation", str]]) -> list[Reply]:
        """One message in each of several conversations, answered as one batch."""
        if len({id(conversation) for conversation, _ in messages}) < len(messages):
            raise InputError("a batch can hold only one message of each conversation")
        histories = [[*conversation.turns, user_turn(text)] for conversation, text in messages]
        replies = self.respond(histories)
        for (conversation, _), history, reply in zip(messages, histories, replies, strict=True):
            conversation.turns = [*history, *reply.turns]
        return replies

    def respond(
        self, histories: Sequence[Sequence[Turn]], search: Search | None = None
    ) -> list[Reply]:
        """The reply to each history, from the KB as it is now. API calls are carried out."""
        search = search or self.search
        with self._lock:
            self.knowledge.refresh()
            self.responder.catch_up()
            exchanges = [_Exchange(self.knowledge, history) for history in histories]
            while waiting := [exchange for exchange in exchanges if not exchange.is_over]:
                alike = defaultdict[Search, list[_Exchange]](list)
                for exchange in waiting:
                    alike[exchange.narrowed(search, self.responder.collator.ids)].append(exchange)
                for narrowed, own in alike.items():
                    self._take_turns(own, narrowed)
            return [exchange.reply() for exchange in exchanges]

    def _take_turns(self, exchanges: list["_Exchange"], search: Search) -> None:
        collated = self.responder.collator.for_generating([each.part() for each in exchanges])
        for exchange, response in zip(exchanges, self.responder(collated, search), strict=True):
            exchange.take(response)


class Conversation:
    def __init__(self, bot: Bot, turns: list[Turn]) -> None:
        self.bot = bot
        self.turns = turns
        """The history, API calls included. A failed reply leaves it as it was."""

    def say(self, text: str) -> Reply:
        return self.bot.say([(self, text)])[0]


def user_turn(text: str) -> Turn:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise InputError(
            f"the message has {len(text):,} characters; the limit is {MAX_MESSAGE_CHARACTERS:,}"
        )
    return Turn("user", text.encode(errors="replace").decode().strip() or SILENCE)


class _Exchange:
    """The bot's turns from one message of the user to the next."""

    def __init__(self, knowledge: LiveKnowledge, history: Sequence[Turn]) -> None:
        self._knowledge, self._grounding = knowledge, knowledge.grounding()
        self._turns: list[Turn] = []
        self._responses: list[Response] = []
        self._awaits_results = False
        self._taken = 0
        self.is_over = False
        for turn in history or [Turn("user", SILENCE)]:
            self._add(turn)
        self._opening: list[str] = []
        is_new_request = knowledge.settings.track_state and self._grounding.state.changed
        self._retakes = _MAX_RETAKES if is_new_request else 0

    @property
    def may_call(self) -> bool:
        called = any(turn.is_api_call for turn in self._turns)
        return not called and self._taken < _MAX_TURNS_IN_A_ROW - 1

    def narrowed(self, search: Search, ids: Mapping[str, int]) -> Search:
        """How the next turn is decoded."""
        barred = (ids[API_CALL],) if API_CALL in ids and not self.may_call else ()
        opening = tuple(ids[word] for word in takewhile(ids.__contains__, self._opening))
        return replace(search, never_say=barred + search.never_say, opening=opening)

    def part(self) -> Part:
        return Part(tuple(self._grounding.lines), (len(self._grounding.lines),))

    def take(self, response: Response) -> None:
        turn, self._opening = Turn("system", response.text), []
        if turn.is_api_call and self._knowledge.settings.track_state:
            turn = Turn("system", completed_call(turn.text, self._grounding))
        elif self._retakes and not self._goes_on(turn):
            self._opening = better_opening(turn.text, self._grounding, self.may_call)
            if self._opening:
                self._retakes -= 1
                return
        goes_on = turn.is_api_call or self._goes_on(turn)
        self._taken += 1
        self._turns.append(turn)
        self._add(turn)
        if not turn.is_api_call:
            self._responses.append(response)
            self.is_over = not goes_on or self._taken == _MAX_TURNS_IN_A_ROW
        if not self.is_over:
            self._turns.append(Turn("user", SILENCE))
            self._add(self._turns[-1])

    def reply(self) -> Reply:
        state = self._grounding.state
        return Reply(tuple(self._turns), tuple(self._responses), state.constraints, state.matches())

    def _goes_on(self, turn: Turn) -> bool:
        said = self._grounding.tagger.tag(turn.text, self._grounding.state.is_on_offer)
        return wording(said) in self._knowledge.domain.task.continues

    def _add(self, turn: Turn) -> None:
        """Results are never kept, so that an edit to the KB also reaches earlier calls."""
        if self._awaits_results and turn.results is None:
            turn = replace(turn, results=self._results())
        self._grounding.add(turn)
        self._awaits_results = turn.is_api_call

    def _results(self) -> tuple[Triple, ...]:
        subjects = self._grounding.state.search().subjects
        graphs = self._knowledge.subgraphs(subjects)
        return tuple(fact for name in subjects for fact in graphs[name] if fact.head == name)
