import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from graph_support import cypher

from kcmc.errors import GraphUnavailableError, InputError, KcmcError
from kcmc.graph.connection import Database, connect
from kcmc.graph.store import current_load


def test_version_changes_with_anyones_write_and_not_with_reads(database, make_kb):
    kb = make_kb([("a", "r", "b")])
    before = database.version()
    database.read("kbs")
    assert database.version() == before
    with connect() as other:
        cypher(other, "MATCH (e:KcmcEntity {kb: $kb, name: 'a'}) SET e.aliases = ['x']", kb=kb)
    assert len({before, database.version()}) == 2


def test_threads_share_a_database(database, make_kb):
    kb = make_kb([("a", "r", "b")])
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: current_load(database, kb), range(64)))) == 1


def test_a_query_given_as_text_cannot_write(database):
    with pytest.raises(KcmcError, match="read access mode"):
        list(database.stream("CREATE (:Stray)"))


def test_a_wrong_password_is_named_but_not_shown(database):
    with (
        Database(database.uri, "nobody", "not-the-password") as wrong,
        pytest.raises(GraphUnavailableError, match="refused the password") as caught,
    ):
        wrong.version()
    assert "not-the-password" not in str(caught.value)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_an_unreachable_server(monkeypatch, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("NEO4J_URI", f"{scheme}://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(GraphUnavailableError, match="cannot reach Neo4j"):
            connect()


@pytest.mark.parametrize(
    "uri",
    ["127.0.0.1", "http://127.0.0.1:7474", "bolt://127.0.0.1:x", "bolt://me:secret@127.0.0.1"],
)
def test_an_unusable_address(uri):
    with pytest.raises(InputError) as caught:
        Database(uri, "neo4j", "")
    assert "secret" not in str(caught.value)
