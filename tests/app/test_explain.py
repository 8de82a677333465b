import json
from xml.etree import ElementTree

import numpy as np
import pytest
from server_support import PHONE, SEARCH, alternating
from typer.testing import CliRunner

from kcmc.app import Bot, explain
from kcmc.app.attention import Readout
from kcmc.app.cli import app
from kcmc.errors import InputError


@pytest.fixture(scope="module")
def bot(demo_run):
    with Bot.load(demo_run) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def reply(bot):
    conversation = bot.conversation()
    conversation.say(SEARCH)
    return conversation.say(PHONE)


def run(folder, *arguments):
    command = ["explain", str(folder), "--json", *map(str, arguments)]
    return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)


def texts_of(svg):
    return [text.text for text in ElementTree.parse(svg).iterfind(".//{*}text")]


def test_the_levels_of_attention_add_up(reply):
    readout = Readout.of(reply.responses[0])
    assert readout.turns[-1].text == PHONE
    said = [own.token for own in readout.tokens if not own.is_appended]
    assert said[-2].text == "number"
    np.testing.assert_allclose(readout.turn_weights.sum(1), 1, atol=1e-2)
    in_turn = np.eye(len(readout.turns))[[own.turn for own in readout.tokens]]
    np.testing.assert_allclose(readout.token_weights @ in_turn, readout.turn_weights, atol=1e-2)
    assert (readout.triple_weights.sum(1) < 1.01).all()
    at = next(at for at, word in enumerate(readout.words) if word.text.startswith("555"))
    assert readout.triples[readout.triple_weights[at].argmax()] == readout.words[at].triple
    assert readout.gates[at, 0] > 0.5 > readout.gates[at, 1]


def test_a_readout_has_nothing_of_the_rest_of_its_batch(bot):
    alone = Readout.of(bot.conversation().say(SEARCH).responses[0])
    others = (bot.conversation(), "I need a cheap Thai restaurant")
    batched = Readout.of(bot.say([others, (bot.conversation(), SEARCH)])[1].responses[0])
    assert (batched.turns, batched.tokens) == (alone.turns, alone.tokens)
    order = [batched.triples.index(triple) for triple in alone.triples]
    assert len(order) == len(batched.triples)
    np.testing.assert_allclose(batched.triple_weights[:, order], alone.triple_weights, atol=0.05)


def test_the_figure_has_every_level_with_the_rest_summed(reply, tmp_path):
    figure = explain(reply, tmp_path / "figure.png", rows=3)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    *levels, gates = (axes.collections[0].get_array() for axes in figure.axes)
    assert (len(levels), gates.shape) == (3, (2, len(reply.tokens)))
    for weights in levels:
        np.testing.assert_allclose(weights.sum(0), 1, atol=1e-2)
    words = [label.get_text() for label in figure.axes[0].get_xticklabels()]
    assert words == [word.text for word in reply.tokens]


def test_a_context_with_no_fact_attends_to_not_a_fact(bot):
    triples = explain(bot.conversation().say("zxqv")).axes[2]
    assert [label.get_text() for label in triples.get_yticklabels()] == ["Not-A-Fact"]
    np.testing.assert_allclose(triples.collections[0].get_array(), 1)


def test_users_text_stays_text(demo_run, tmp_path):
    text, out = r"$x$ $\bad$ <b>& 🍜", tmp_path / "figure.svg"
    run(demo_run, "--turn", text, "--turn", "\x07", "--turn", "zxqv", "--out", out)
    assert {f"1. user: {text}", r"2. system: \x07", "3. user: zxqv"} <= set(texts_of(out))


def test_messages_and_files_give_the_same_reply(demo_run, reply, bot, tmp_path):
    out, file = tmp_path / "figure.svg", tmp_path / "dialogue.jsonl"
    assert run(demo_run, "-m", SEARCH, "-m", PHONE, "--out", out)["text"] == reply.text
    offer = bot.conversation().say(SEARCH)
    said = [SEARCH, *(turn.text for turn in offer.turns), PHONE, "Not what it would say."]
    file.write_text(json.dumps({"messages": alternating(*said)}))
    assert run(demo_run, "--file", file, "--out", out)["text"] == reply.text
    assert run(demo_run, "--file", file, "--response", 2, "--out", out)["text"] == offer.text


def test_max_triples_takes_the_place_of_the_runs_cap(demo_run, tmp_path):
    def triples_drawn(cap):
        out = tmp_path / "figure.svg"
        run(demo_run, "-m", SEARCH, "--rows", 200, "--max-triples", cap, "--out", out)
        return len(texts_of(out))

    assert triples_drawn(1) < triples_drawn(0)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([], "one way"),
        (["-m", "Hello", "--turn", "Hello"], "one way"),
        (["-m", "Hello", "--out", "figure.gif"], ".png or .svg"),
        (["--file", "dialogue.jsonl", "--dialogue", 2], "has only 1"),
        (["--file", "dialogue.jsonl", "--response", 2], "has only 1"),
    ],
)
def test_bad_options_are_told_why(tmp_path, monkeypatch, arguments, problem):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dialogue.jsonl").write_text(json.dumps({"messages": alternating("Hi", "Hello")}))
    with pytest.raises(InputError, match=problem):
        run("run", *arguments)
