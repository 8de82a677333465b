"""Holding a task bot to the graph in chat.

Recorded systems mishear users, and a model learns that too: it leaves a constraint out of a call,
or repeats an offer that no longer fits.
"""

from kcmc.loaders.dialogue import API_CALL
from kcmc.training.constraints import asked_by, opening
from kcmc.training.grounding import Grounding


def completed_call(text: str, grounding: Grounding) -> str:
    """The model's API call, with what the user has asked for in place of what it has instead."""
    task, state = grounding.tagger.domain.task, grounding.state
    _, *arguments = grounding.tagger.tag(text, state.is_on_offer)
    if len(arguments) != len(task.slots):
        return text
    words = [API_CALL]
    for slot, argument in zip(task.slots, arguments, strict=True):
        dropped = slot in state.changed and task.fillers and argument.word not in task.fillers
        words.append(
            state.constraints.get(slot or "", task.fillers[0] if dropped else argument.text)
        )
    return " ".join(words)


def better_opening(text: str, grounding: Grounding, may_call: bool) -> list[str]:
    """If `text` is at odds with what matches the user's new request: how to begin instead."""
    task, state = grounding.tagger.domain.task, grounding.state
    if (found := state.matches()) is None:
        return []
    tokens = grounding.tagger.tag(text, state.is_on_offer)
    refuses = opening(tokens) in task.refusals
    named = set(state.subjects_in(tokens))
    # After a call, the model is on the ground that it knows best.
    call = [API_CALL] if may_call and task.slots else []
    if found.total:
        return call if refuses or named - set(found.subjects) else []
    goes_on_asking = asked_by(tokens, task) and not named
    if refuses or goes_on_asking or not task.refusals:
        return []
    return call or task.refusals[0].split()
