"""The KB-integration paper's preprocessed pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from kcmc.graph.integration import Integrator, Mode
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.graph.tokens import tokenize
from kcmc.loaders.dialogue import SILENCE, Dialogue, Turn
from kcmc.training.facts import subjects_of


def without_api_calls(dialogue: Dialogue) -> Dialogue:
    """No calls and no results. The user's turns on both sides of a call become one."""
    turns: list[Turn] = []
    after_call = False
    for turn in dialogue:
        if after_call and turn.speaker == "user" and turns and turns[-1].speaker == "user":
            spoken = [text for text in (turns[-1].text, turn.text) if text != SILENCE]
            turns[-1] = replace(turns[-1], text=" ".join(spoken) or SILENCE)
        elif not turn.is_api_call:
            turns.append(replace(turn, results=None))
        after_call = turn.is_api_call
    return tuple(turns)


def augment(
    dialogues: Iterable[Dialogue], kb: KnowledgeBase, mode: Mode, history: int
) -> Iterator[dict[str, Any]]:
    """A pair for each response: the turn before it with what `mode` appends. Both count from 0."""
    for number, dialogue in enumerate(dialogues):
        integrator, pairs = Integrator(kb, mode, history, str), 0
        before = Turn("user", SILENCE)
        for turn in dialogue:
            if turn.is_target:
                said = [piece.text for piece in tokenize(before.text)]
                entities = [span.entity for span in kb.lexicon.link(said)]
                results = None if before.results is None else subjects_of(before.results)
                tokens = said + integrator.appended(said, entities, results)
                yield {"dialogue": number, "turn": pairs, "input": tokens, "response": turn.text}
                pairs += 1
            if turn.speaker != "persona":
                before = turn
