import json
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import httpx
import openai
import pytest
from server_support import PHONE, SCRIPT, SEARCH, alternating, ask, served, triples_of
from typer.testing import CliRunner

from kcmc.app.bot import MAX_MESSAGE_CHARACTERS
from kcmc.app.cli import app
from kcmc.app.samples import RESTAURANTS
from kcmc.app.server.protocol import MAX_HISTORY_CHARACTERS, MAX_MESSAGES, MAX_REQUEST_BYTES


def client_of(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0)


def answer(client, said, stream=False, **options):
    """The reply's text and its extra field."""
    result = client.chat.completions.create(
        model="demo", messages=alternating(*said), stream=stream, **options
    )
    if not stream:
        return result.choices[0].message.content, result.kcmc
    chunks = list(result)
    assert chunks[-1].choices[0].finish_reason == "stop"
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks), chunks[-1].kcmc


def converse(client, script, **options):
    said, replies = [], []
    for message in script:
        text, extra = answer(client, [*said, message], **options)
        said += [message, text]
        replies.append({key: extra[key] for key in ("tokens", "constraints", "api_calls")})
        replies[-1]["text"] = text
    return replies


def chat(run, *options):
    result = CliRunner().invoke(app, ["chat", str(run), "--json", *options], "\n".join(SCRIPT))
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def chatted(demo_run):
    replies = chat(demo_run)
    assert len(replies) == len(SCRIPT)
    assert sum(len(reply["api_calls"]) for reply in replies) >= 2
    return replies


@pytest.mark.parametrize("stream", [False, True])
def test_openais_client_gets_the_replies_of_kcmc_chat(url, chatted, stream):
    replies = converse(client_of(url), SCRIPT, stream=stream)
    assert replies == chatted
    assert not any("api_call" in reply["text"] for reply in replies)


def test_a_conversation_goes_on_across_restarts(bot, chatted):
    said = []
    for message, expected in zip(SCRIPT, chatted, strict=True):
        with served(bot) as url:
            extra = ask(url, *said, message).json()["kcmc"]
        assert {key: extra[key] for key in expected} == expected
        said += [message, extra["text"]]


def test_a_seed_samples_as_it_does_in_kcmc_chat(url, demo_run, chatted):
    expected = chat(demo_run, "--temperature", "2", "--seed", "3")
    assert expected != chatted
    client = client_of(url)
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(converse, client, SCRIPT, temperature=2, seed=3) for _ in range(3)]
    assert [run.result() for run in runs] == [expected] * 3


def test_conversations_at_once_are_batched_and_never_mixed(url, bot, monkeypatch):
    cuisines, areas = (slot.values for slot in RESTAURANTS.slots[:2])
    wishes = list(product(cuisines, areas, ["cheap", "expensive"]))[:32]
    scripts = [
        [f"I need a restaurant serving {cuisine} food in the {area}", price, PHONE]
        for cuisine, area, price in wishes
    ]
    expected = [[reply.text for reply in map(bot.conversation().say, s)] for s in scripts]
    sizes, respond, client = [], bot.respond, client_of(url)
    monkeypatch.setattr(bot, "respond", lambda all_, s: sizes.append(len(all_)) or respond(all_, s))
    with ThreadPoolExecutor(len(scripts)) as pool:
        replies = list(pool.map(lambda script: converse(client, script), scripts))
    assert [[reply["text"] for reply in own] for own in replies] == expected
    assert [set(own[-1]["constraints"].values()) for own in replies] == list(map(set, wishes))
    assert sum(sizes) == 3 * len(scripts)
    assert max(sizes) > 1


def test_the_extra_field_has_the_triples_used(url, bot):
    offer = ask(url, SEARCH).json()["kcmc"]
    extra = ask(url, SEARCH, offer["text"], PHONE).json()["kcmc"]
    name = offer["matches"]["subjects"][0]
    (phone,) = (triple for triple in triples_of(bot) if triple[:2] == (name, "phone"))
    assert phone.tail in extra["text"]
    assert list(phone) in extra["triples"]
    assert list(phone) in offer["facts"][name]


def test_a_system_message_is_a_persona_only_for_a_bot_that_knows_them(url, bot, monkeypatch):
    messages = [{"role": "system", "content": "You are a helpful assistant."}, *alternating("Hi")]
    plain = ask(url, "Hi").json()
    assert ask(url, messages=messages).json()["usage"] == plain["usage"]
    monkeypatch.setattr(bot, "knows_personas", True)
    read = ask(url, messages=messages).json()["usage"]["prompt_tokens"]
    assert read == plain["usage"]["prompt_tokens"] + 6


def test_the_one_model_is_listed(url):
    client = client_of(url)
    assert [model.id for model in client.models.list()] == ["demo"]
    assert client.models.retrieve("demo").id == "demo"
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("other")


def test_max_tokens_cuts_the_text_and_not_the_api_call(url):
    whole, cut = ask(url, SEARCH).json(), ask(url, SEARCH, max_tokens=2).json()
    assert cut["kcmc"]["tokens"] == whole["kcmc"]["tokens"][:2]
    assert cut["kcmc"]["api_calls"] == whole["kcmc"]["api_calls"] != []
    assert cut["choices"][0]["message"]["content"] == cut["kcmc"]["text"]
    assert cut["choices"][0]["finish_reason"] == "length"


def test_a_stream_ends_with_the_usage_if_asked(url):
    *_, last = client_of(url).chat.completions.create(
        model="demo",
        messages=[{"role": "user", "content": [{"type": "text", "text": SEARCH}]}],
        stream=True,
        stream_options={"include_usage": True},
    )
    assert last.usage.completion_tokens == len(ask(url, SEARCH).json()["kcmc"]["tokens"])


@pytest.mark.parametrize(
    "text",
    ["", " \n", "🍜🍜", "zxqv blorp", "\x00", "\ud800", "$x$ <b>", "x" * MAX_MESSAGE_CHARACTERS],
    ids=lambda text: ascii(text[:12]),
)
def test_any_text_gets_a_reply(url, text):
    first = ask(url, text, explain=True).json()["choices"][0]["message"]["content"]
    assert first
    assert ask(url, text, first, text).status_code == 200


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"messages": []}, "messages"),
        ({"messages": "Hello"}, "messages"),
        ({"messages": [{"role": "tool", "content": "[]"}]}, "messages.0.role"),
        ({"messages": [{"role": "user", "content": None}]}, "messages.0.content"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "content"),
        ({"messages": alternating("Hello", "Hi")}, "must be the user's"),
        ({"messages": alternating("Hello", "", "Hi")}, "messages.1: the reply is empty"),
        ({"messages": alternating(*["a"] * (MAX_MESSAGES + 1))}, f"at most {MAX_MESSAGES}"),
        ({"messages": alternating("a" * (MAX_MESSAGE_CHARACTERS + 1))}, "the limit is 4,000"),
        ({"messages": alternating(*["a" * 3000] * 11)}, f"limit is {MAX_HISTORY_CHARACTERS:,}"),
        ({"temperature": float("nan")}, "temperature"),
        ({"seed": 2**70}, "seed"),
        ({"n": 2}, "n:"),
        ({"stop": ["."]}, "stop"),
        ({"response_format": {"type": "json_object"}}, "response_format"),
    ],
)
def test_a_malformed_request_is_told_why(url, fields, problem):
    response = ask(url, "Hello", **fields)
    assert response.status_code == 400
    assert problem in response.json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"", 400),
        (b"{", 400),
        (b"[]", 400),
        (b"\xff\xfe\xfd", 400),
        (b"[" * 100_000, 400),
        (b" " * (MAX_REQUEST_BYTES + 1), 413),
        ([b" " * MAX_REQUEST_BYTES, b"in chunks, so of no declared length"], 413),
    ],
    ids=["empty", "cut", "list", "binary", "deep", "large", "chunked"],
)
def test_a_body_that_is_no_request_is_refused(url, body, status):
    headers = {"Content-Type": "application/json"}
    response = httpx.post(f"{url}/v1/chat/completions", content=body, headers=headers)
    assert response.status_code == status
