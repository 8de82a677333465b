import os
import re
import signal
import subprocess

import httpx
import pytest
from server_support import KCMC, PHONE, SEARCH, ask, triples_of

from kcmc.graph.connection import connect
from kcmc.graph.facts import Facts
from kcmc.graph.server import PrivateServer
from kcmc.graph.writer import write_kb

KEY = {"Authorization": "Bearer key"}


@pytest.fixture
def own_neo4j(bot, tmp_path, monkeypatch):
    """A server that may be stopped, with the bot's KB in it."""
    facts = Facts.of(triples_of(bot))
    for name in [name for name in os.environ if name.startswith("NEO4J_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KCMC_HOME", str(tmp_path))
    try:
        with connect() as db:
            write_kb(db, bot.knowledge.name, facts)
        yield PrivateServer()
    finally:
        PrivateServer().stop()


def test_kcmc_serve_answers_503_while_neo4j_is_stopped_and_then_recovers(demo_run, own_neo4j):
    command = [KCMC, "serve", demo_run, "--port", "0"]
    environment = os.environ | {"KCMC_API_KEY": "key"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            said = [SEARCH, ask(url, SEARCH, headers=KEY).json()["kcmc"]["text"], PHONE]
            before = ask(url, *said, headers=KEY).json()["kcmc"]

            own_neo4j.stop()
            for response in (
                ask(url, *said, headers=KEY),
                ask(url, *said, headers=KEY, stream=True),
                httpx.get(f"{url}/health", headers=KEY),
            ):
                assert response.status_code == 503
                assert "cannot reach Neo4j at bolt://" in response.json()["error"]["message"]
            without_key = httpx.get(f"{url}/health")
            assert without_key.status_code == 503
            assert "bolt://" not in without_key.text

            own_neo4j.start()
            assert ask(url, *said, headers=KEY).json()["kcmc"] == before
            assert httpx.get(f"{url}/health").status_code == 200
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.stderr.read()
    assert server.returncode == 0
