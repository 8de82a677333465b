import asyncio

import pytest
from server_support import PHONE, SCRIPT, SEARCH

from kcmc.app.server.history import Histories, _turns
from kcmc.loaders.dialogue import SILENCE, Turn


@pytest.fixture
def asked(bot, monkeypatch):
    """Every history that reaches the bot."""
    histories, respond = [], bot.respond

    def record(batch, search=None):
        histories.extend(map(list, batch))
        return respond(batch, search)

    monkeypatch.setattr(bot, "respond", record)
    return histories


def reply_to(histories, bot, *texts):
    turns = [Turn("system" if at % 2 else "user", text) for at, text in enumerate(texts)]
    return asyncio.run(histories.respond(turns, bot.search))


@pytest.mark.parametrize("capacity", [100, 1])
def test_the_bot_reads_its_own_hidden_turns_remembered_or_not(bot, asked, capacity):
    conversation = bot.conversation()
    said = [text for message in SCRIPT for text in (message, conversation.say(message).text)]
    expected = asked[-1]
    assert any(turn.is_api_call for turn in expected)
    asked.clear()
    histories = Histories(bot, capacity)
    for end in range(1, len(said), 2):
        reply_to(histories, bot, *said[:end])
    assert asked[-1] == expected
    assert (len(asked) > len(SCRIPT)) == (capacity == 1)
    assert len(histories._plans) <= capacity


def test_the_clients_text_stands_as_what_was_said(bot, asked):
    histories = Histories(bot)
    said = [SCRIPT[1], reply_to(histories, bot, SCRIPT[1]).text, SCRIPT[2]]
    offer = reply_to(histories, bot, *said)
    other = offer.matches.subjects[-1]
    assert offer.turns[0].is_api_call and other not in offer.text
    reply = reply_to(histories, bot, *said, f"Try {other}.", PHONE)
    assert asked[-1][3:-1] == [*offer.turns[:-1], Turn("system", f"Try {other}.")]
    assert [word.triple[:2] for word in reply.tokens if word.triple][-1] == (other, "phone")


def test_a_call_that_the_client_shows_is_not_made_twice(bot, asked):
    call = bot.conversation().say(SEARCH).turns[0].text
    reply_to(Histories(bot), bot, SEARCH, call, SILENCE)
    assert [turn.text for turn in asked[-1]] == [SEARCH, call, SILENCE]


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("a\nb", ["a", SILENCE, "api_call x", SILENCE, "b"]),
        ("a\nb\nc", ["a", SILENCE, "api_call x", SILENCE, "b\nc"]),
        ("a", ["a"]),
    ],
)
def test_a_reply_of_several_turns_has_one_a_line(said, expected):
    assert [turn.text for turn in _turns((None, "api_call x", None), said)] == expected
