"""These tests kill and restart a server, so they have one of their own."""

import json
import os
import socket
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from graph_support import cypher, node_count

from kcmc.errors import GraphUnavailableError
from kcmc.graph import writer
from kcmc.graph.connection import Database
from kcmc.graph.facts import Facts
from kcmc.graph.server import PrivateServer, _free_ports
from kcmc.graph.store import read_triples

KCMC = Path(sys.executable).with_name("kcmc")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = PrivateServer(tmp_path_factory.mktemp("own home, café"))
    yield server
    server.stop()


def kcmc(server, *arguments):
    environment = {name: value for name, value in os.environ.items() if "NEO4J_" not in name}
    return subprocess.Popen(
        [KCMC, *arguments, "--json"],
        env=environment | {"KCMC_HOME": str(server.folder.parent)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def connect_to(server):
    return Database(server.start().bolt, "neo4j", server.password)


def test_commands_that_start_at_once_share_one_server_and_schema(server, tmp_path):
    file = tmp_path / "kb.csv"
    file.write_text("a,r,b\n")
    commands = [kcmc(server, "ingest", file, "--kb", name) for name in ("one", "one", "two")]
    results, notes = zip(*(command.communicate() for command in commands), strict=True)
    assert [command.returncode for command in commands] == [0, 0, 0], notes
    assert [json.loads(result)["triples"] for result in results] == [1, 1, 1]
    assert len("".join(notes).splitlines()) == 1
    assert "Started Neo4j" in "".join(notes)


def test_the_server_is_private(server):
    endpoints = server.start()
    connections = psutil.Process(endpoints.pid).net_connections()
    listening = {c.laddr for c in connections if c.status == psutil.CONN_LISTEN}
    assert {(address.ip.removeprefix("::ffff:"), address.port) for address in listening} == {
        ("127.0.0.1", endpoints.bolt_port),
        ("127.0.0.1", endpoints.http_port),
    }
    assert stat.S_IMODE(server.password_file.stat().st_mode) == 0o600
    assert stat.S_IMODE(server.folder.stat().st_mode) == 0o700
    with connect_to(server) as db:
        settings = dict(cypher(db, "SHOW SETTINGS YIELD name, value"))
    assert settings["dbms.usage_report.enabled"] == settings["client.allow_telemetry"] == "false"
    with Database(endpoints.bolt, "neo4j", "neo4j") as db, pytest.raises(GraphUnavailableError):
        db.version()


def test_a_server_killed_during_a_load_keeps_the_old_kb(server, monkeypatch):
    def batches(items):
        first, *rest = items
        yield [first]
        psutil.Process(server.status().pid).kill()
        yield rest

    old, new = [("a", "r", "b")], [("x", "r", "y"), ("y", "r", "z")]
    with connect_to(server) as db, connect_to(server) as idle:
        writer.write_kb(db, "kb", Facts.of(old))
        idle.version()
        with monkeypatch.context() as patch, pytest.raises(GraphUnavailableError):
            patch.setattr(writer, "_batches", batches)
            writer.write_kb(db, "kb", Facts.of(new), replace=True)
        server.start()
        assert read_triples(idle, "kb") == read_triples(db, "kb") == old
        assert node_count(db, "kb") == 4
        writer.write_kb(db, "kb", Facts.of(new), replace=True)
        assert (read_triples(db, "kb"), node_count(db, "kb")) == (new, 3)


def test_a_start_straight_after_a_kill_keeps_the_ports(server):
    before = server.start()
    psutil.Process(before.pid).kill()
    while server.status():
        pass
    after = server.start()
    assert (after.bolt, after.browser) == (before.bolt, before.browser)


def test_status_and_stop(server):
    endpoints = server.start()
    status = kcmc(server, "db", "status").communicate()[0]
    expected = {"bolt": endpoints.bolt, "browser": endpoints.browser, "pid": endpoints.pid}
    assert expected.items() <= json.loads(status).items()
    assert server.password not in status
    assert json.loads(kcmc(server, "db", "stop").communicate()[0])["pid"] is None
    assert server.status() is None


def test_another_program_with_the_recorded_pid_is_not_the_server(tmp_path):
    server = PrivateServer(tmp_path)
    server.folder.mkdir()
    (server.folder / "server.json").write_text(json.dumps({"pid": os.getpid()}))
    assert server.status() is None


def test_a_failed_start_says_why(tmp_path, monkeypatch):
    monkeypatch.setenv("KCMC_NEO4J_HEAP", "plenty")
    with pytest.raises(GraphUnavailableError, match="Invalid maximum heap size"):
        PrivateServer(tmp_path).start()


def test_a_port_that_is_taken_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert _free_ports(port) != [port]
    assert _free_ports(port) == [port]
