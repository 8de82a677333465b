"""A bot's answers held to the graph, with a model that has had one step and answers at random."""

import pytest

from kcmc.app import Bot
from kcmc.app.checks import better_opening, completed_call
from kcmc.loaders.dialogue import API_CALL, Turn
from kcmc.models.search import Search
from kcmc.training import train

REFUSAL = "Sorry, no restaurant matches that request."


@pytest.fixture(scope="module")
def bot(tiny, tmp_path_factory):
    (files, kb), out = tiny, tmp_path_factory.mktemp("checks")
    brief = {"max_steps": 1, "hidden_size": 8, "select_by": "perplexity"}
    train(files.train, valid=files.valid, kb=kb, out=out, kbi="intersect", **brief)
    with Bot.load(out, search=Search(max_tokens=8)) as loaded:
        yield loaded


def after(bot, *messages):
    grounding = bot.knowledge.grounding()
    for message in messages:
        grounding.add(Turn("user", message))
    return grounding


def lacking(bot):
    return f"a restaurant serving {min(bot.knowledge.domain.task.absent)} food"


def test_a_call_carries_what_the_user_asked_for(bot):
    grounding = after(bot, "Thai food in the north", "Indian food in any area")
    call = completed_call("api_call Thai north cheap", grounding)
    assert call == "api_call Indian anything cheap"
    assert completed_call("api_call anything", grounding) == "api_call anything"


def test_an_unfit_offer_or_a_false_refusal_becomes_a_call(bot):
    grounding = after(bot, "Thai food")
    fit, unfit = (
        bot.knowledge.kb.intersect({"cuisine": c}).subjects[0] for c in ("Thai", "French")
    )
    answers = f"Try {fit}.", f"Try {unfit}.", REFUSAL
    openings = [better_opening(answer, grounding, may_call=True) for answer in answers]
    assert openings == [[], [API_CALL], [API_CALL]]


def test_with_no_match_it_may_refuse_or_go_on_asking(bot):
    grounding = after(bot, lacking(bot))
    assert better_opening("Goodbye!", grounding, may_call=True) == [API_CALL]
    for answer in (REFUSAL, "Which price range would suit you?"):
        assert better_opening(answer, grounding, may_call=True) == []


def test_a_user_who_asks_for_what_the_kb_lacks_is_told_so(bot):
    asking = [bot.responder.collator.ids[word] for word in bot.knowledge.domain.task.cues]
    history = [Turn("user", lacking(bot))]
    (reply,) = bot.respond([history], Search(max_tokens=8, never_say=tuple(asking)))
    assert reply.text == REFUSAL
