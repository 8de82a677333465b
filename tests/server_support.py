"""What the tests of the server, its page and the figure share."""

import json
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import uvicorn

from kcmc.app.server.access import Access
from kcmc.app.server.api import create_app
from kcmc.graph.store import read_weights

KCMC = str(Path(sys.executable).with_name("kcmc"))
SEARCH = "I'm looking for a cheap Italian restaurant in the north"
PHONE = "What is the phone number?"
SCRIPT = [
    *("Hello", "I'm looking for an Italian restaurant in the north", "any price", PHONE),
    *("How about Thai food?", "And the address?", "Thank you, goodbye"),
]


@contextmanager
def served(bot, api_key=None):
    """The URL of a new server for `bot`, on loopback."""
    access = Access(api_key=api_key)
    server = uvicorn.Server(uvicorn.Config(create_app(bot, "demo", access), log_level="warning"))
    with access.listen(0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield access.url(listener)
        finally:
            server.should_exit = True
            thread.join()


def alternating(*texts):
    return [
        {"role": "assistant" if at % 2 else "user", "content": text}
        for at, text in enumerate(texts)
    ]


def ask(url, *texts, headers=None, **fields):
    body = json.dumps({"messages": alternating(*texts), **fields})
    headers = {"Content-Type": "application/json", **(headers or {})}
    return httpx.post(f"{url}/v1/chat/completions", content=body, headers=headers, timeout=60)


def triples_of(bot):
    return list(read_weights(bot.knowledge.kb.db, bot.knowledge.name))
