"""Trained bots, talked to as users do."""

import io
import json

import pytest
from command_support import call_kcmc
from graph_support import cypher

from kcmc.app import Bot
from kcmc.app.samples import COURSES, write_sample
from kcmc.errors import InputError
from kcmc.graph.store import read_triples
from kcmc.loaders.ingest import ingest
from kcmc.models.search import Search
from kcmc.training import evaluate, train

REQUEST = "I want a cheap Italian restaurant in any area"


@pytest.fixture
def bot(demo_folder, demo_run, make_kb):
    """The demo's bot on a KB of its own to edit."""
    ingest(demo_folder / "data/generated-kb.tsv", kb := make_kb())
    with Bot.load(demo_run, kb=kb) as loaded:
        yield loaded


def facts_of(bot):
    return {(h, r): t for h, r, t in read_triples(bot.knowledge.kb.db, bot.knowledge.name)}


def edit(bot, query, **parameters):
    cypher(bot.knowledge.kb.db, query, kb=bot.knowledge.name, **parameters)


def named_in(reply, facts):
    return next(token.text for token in reply.tokens if (token.text, "rating") in facts)


def test_the_demo_names_a_fitting_restaurant_and_its_phone_number(demo_folder, bot):
    shown, facts = json.loads((demo_folder / "demo.json").read_text()), facts_of(bot)
    offer, answer = shown["conversation"][2:4]
    name = offer["tokens"][0]["text"]
    assert (facts[name, "cuisine"], facts[name, "area"]) == ("Italian", "north")
    assert [name, "phone", facts[name, "phone"]] in [token["triple"] for token in answer["tokens"]]
    assert shown["test"]["accuracy"] > 0.95


def test_replies_follow_each_edit_of_the_graph(bot):
    talk, facts = bot.conversation(), facts_of(bot)
    name = named_in(talk.say(REQUEST), facts)
    assert facts[name, "phone"] in talk.say("what is the phone number?").text

    query = "MATCH (:KcmcEntity {kb: $kb, name: $name})-[:phone]->(p) SET p.name = '555-0999'"
    edit(bot, query, name=name)
    assert talk.say("what is the phone number?").text == f"The phone number of {name} is 555-0999."

    assert talk.say("how about Ethiopian food?").text.startswith("Sorry, no restaurant")
    edit(
        bot,
        "MATCH (cheap:KcmcEntity {kb: $kb, name: 'cheap'}) "
        "MATCH (east:KcmcEntity {kb: $kb, name: 'east'}) "
        "CREATE (new:KcmcEntity {kb: $kb, name: 'Café Zenith'}), (new)-[:price]->(cheap), "
        "(new)-[:area]->(east), (new)-[:cuisine]->(:KcmcEntity {kb: $kb, name: 'Ethiopian'}), "
        "(new)-[:phone]->(:KcmcEntity {kb: $kb, name: '555-0777'})",
    )
    talk = bot.conversation()
    assert talk.say(REQUEST.replace("Italian", "ethiopian")).text == (
        "Café Zenith serves Ethiopian food in the east, and its prices are cheap."
    )
    assert "555-0777" in talk.say("phone number please").text
    assert talk.say("what is the address?").text == "Café Zenith is at unknown."

    edit(bot, "MATCH (gone:KcmcEntity {kb: $kb, name: $name}) DETACH DELETE gone", name=name)
    other = named_in(talk.say("how about Italian?"), facts)
    assert other != name and (facts[other, "cuisine"], facts[other, "price"]) == (
        "Italian",
        "cheap",
    )


def test_results_come_by_rating_and_api_calls_stay_hidden(bot):
    talk, facts = bot.conversation(), facts_of(bot)
    replies = [talk.say(REQUEST), talk.say("is there anything else?")]
    ratings = [float(facts[name, "rating"]) for name in replies[0].matches.subjects]
    assert len(ratings) > 1 and ratings == sorted(ratings, reverse=True)
    assert tuple(named_in(reply, facts) for reply in replies) == replies[0].matches.subjects[:2]
    assert replies[0].turns[0].is_api_call
    assert not any("api_call" in reply.text or "SILENCE" in reply.text for reply in replies)


def test_not_even_wild_sampling_states_a_name_that_nothing_supplied(bot):
    facts = facts_of(bot)
    identifying = {
        end for (h, r), t in facts.items() if r in ("phone", "address") for end in (h, t)
    }
    bot.search = Search(
        temperature=5.0,
        seed=0,
        min_tokens=20,
        max_tokens=20,
        never_say=(bot.responder.collator.ids["api_call"],),
    )
    replies = bot.say([(bot.conversation(), "what is the phone number?") for _ in range(20)])
    said = {token.text for reply in replies for token in reply.tokens}
    assert len(said) > 30 and not said & identifying


def test_a_batch_answers_as_single_conversations_do(bot):
    messages = ["hello", REQUEST, "a Thai restaurant", "", "🍜🍜", "zzz qqq"]
    together = bot.say([(bot.conversation(), message) for message in messages])
    alone = [bot.conversation().say(message) for message in messages]
    assert [reply.text for reply in together[:3]] == [reply.text for reply in alone[:3]]
    for reply in together:
        assert reply.text == "".join(token.space + token.text for token in reply.tokens) != ""


def test_a_refused_message_leaves_the_conversation_as_it_was(bot):
    talk = bot.conversation()
    with pytest.raises(InputError, match="the limit is 4,000"):
        talk.say("a" * 5000)
    assert talk.turns == []


@pytest.mark.parametrize("search", [[], ["--beams=3"]])
def test_chat_answers_a_line_with_a_line_of_json(demo_run, capsys, monkeypatch, search):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{REQUEST}\nphone please\n"))
    lines = call_kcmc(capsys, "chat", demo_run, "--json", *search).out.splitlines()
    offer, answer = map(json.loads, lines)
    (phone,) = (t for t in answer["tokens"] if t["text"].startswith("555"))
    assert phone["source"] == "graph"
    assert phone["triple"] == [offer["tokens"][0]["text"], "phone", phone["text"]]


def test_another_domain_without_api_calls_is_learnt_too(make_kb, tmp_path):
    files, run = write_sample(COURSES, tmp_path), tmp_path / "run"
    ingest(files.kb, kb := make_kb())
    brief = {"epochs": 1, "min_steps": 300, "learning_rate": 0.006}
    train(files.train, valid=files.valid, kb=kb, out=run, kbi="intersect", **brief)
    assert evaluate(run, files.test)["accuracy"] > 0.9
    with Bot.load(run) as bot:
        talk, facts = bot.conversation(), facts_of(bot)
        offer = talk.say("I need a course about first aid on any day")
        name = next(token.text for token in offer.tokens if (token.text, "room") in facts)
        assert facts[name, "topic"] == "first aid"
        assert talk.say("what is the room?").text == f"{name} meets in room {facts[name, 'room']}."
