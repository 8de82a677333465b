import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from graph_support import AWKWARD_TRIPLES, cypher, node_count

from kcmc.errors import InputError, KcmcError
from kcmc.graph import writer
from kcmc.graph.aliases import add_aliases
from kcmc.graph.facts import MAX_NAME_LENGTH, Facts
from kcmc.graph.store import (
    current_load,
    kb_names,
    kb_stats,
    read_consistently,
    read_triples,
    read_weights,
    stream_triples,
)
from kcmc.graph.writer import drop_kb, write_kb

OLD = [("a", "r", "b"), ("c", "s", "a")]

KILLED_LOADER = """
import os, signal, sys
from kcmc.graph import writer
from kcmc.graph.connection import connect
from kcmc.graph.facts import Facts

def first_batch_then_death(items, batches=writer._batches):
    for batch in batches(items):
        yield batch
        os.kill(os.getpid(), signal.SIGKILL)

writer.BATCH_SIZE, writer._batches = 5, first_batch_then_death
facts = Facts.of((f"n{i}", "r", f"n{i + 1}") for i in range(20))
writer.write_kb(connect(), sys.argv[1], facts, replace=sys.argv[2] == "replace")
"""


def chain(prefix, length=20):
    return [(f"{prefix}{i}", "r", f"{prefix}{i + 1}") for i in range(length)]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(writer, "BATCH_SIZE", 5)


def test_awkward_names_survive_as_entities_and_relations(database, make_kb, small_batches):
    longest = "🍜" * MAX_NAME_LENGTH
    triples = [*AWKWARD_TRIPLES, (longest, longest, longest)]
    assert read_triples(database, make_kb(triples)) == triples


def test_subjects_keep_the_order_in_which_they_became_one(database, make_kb):
    kb = make_kb([("z", "r", "late"), ("y", "r", "early"), ("early", "r", "z")])
    write_kb(database, kb, Facts.of([("new", "r", "x"), ("late", "r", "x"), ("z", "s", "x")]))
    heads = dict.fromkeys(triple.head for triple in read_triples(database, kb))
    assert list(heads) == ["z", "y", "early", "new", "late"]
    assert kb_stats(database, kb).entities == 6


def test_loading_twice_commits_nothing_even_above_the_limit(database, make_kb, monkeypatch):
    monkeypatch.setattr(writer, "MAX_ADDED", 3)
    kb = make_kb(chain("n"))
    before = database.version()
    assert write_kb(database, kb, Facts.of(chain("n"))).added == 0
    assert database.version() == before
    with pytest.raises(InputError, match="at most 3"):
        write_kb(database, kb, Facts.of(chain("m")))
    assert read_triples(database, kb) == chain("n")


def test_a_given_weight_replaces_the_stored_one(database, make_kb):
    kb = make_kb([("a", "r", "b", 2.0), ("a", "r", "c", 3.0), ("a", "s", "b")])
    change = write_kb(database, kb, Facts.of([("a", "r", "b", 0.5), ("a", "r", "c")]))
    assert (change.added, change.reweighted) == (0, 1)
    expected = {("a", "r", "b"): 0.5, ("a", "r", "c"): 3.0, ("a", "s", "b"): 1.0}
    assert read_weights(database, kb) == expected


def test_hand_made_entities_count_until_a_replace(database, make_kb):
    kb = make_kb(OLD)
    cypher(
        database,
        "MATCH (b:KcmcEntity {kb: $kb, name: 'b'}) "
        "CREATE (:KcmcEntity {kb: $kb, name: 'mine'})-[:t]->(b)",
        kb=kb,
    )
    write_kb(database, kb, Facts.of([("mine", "t", "b"), ("a", "t", "mine")]))
    assert set(read_triples(database, kb)) == {*OLD, ("mine", "t", "b"), ("a", "t", "mine")}
    assert node_count(database, kb) == 4
    write_kb(database, kb, Facts.of([("x", "r", "y")]), replace=True)
    assert (read_triples(database, kb), node_count(database, kb)) == ([("x", "r", "y")], 2)


def test_aliases_survive_a_replace_where_the_entity_does(database, make_kb):
    kb = make_kb(OLD)
    assert add_aliases(database, kb, {"a": ["first"], "b": ["second"]}) == 2
    assert add_aliases(database, kb, {"a": ["first", "alpha", "alpha"]}) == 1
    write_kb(database, kb, Facts.of([("a", "r", "z")]), replace=True)
    found = cypher(database, "MATCH (e:KcmcEntity {kb: $kb}) RETURN e.name, e.aliases", kb=kb)
    assert dict(found) == {"a": ["first", "alpha"], "z": None}


def test_other_kbs_and_a_users_own_nodes_are_untouched(database, make_kb):
    kb, other = make_kb(OLD), make_kb(OLD)
    cypher(database, "CREATE (:Mine {kb: $kb, name: 'a', load: 5})-[:r]->(:Mine {kb: $kb})", kb=kb)
    write_kb(database, kb, Facts.of(chain("n")), replace=True)
    drop_kb(database, kb)
    assert kb not in kb_names(database)
    assert node_count(database, kb) == 0
    assert read_triples(database, other) == OLD
    remove = "MATCH (a:Mine {kb: $kb})-[:r]->(b) DETACH DELETE a, b RETURN count(*)"
    assert cypher(database, remove, kb=kb)[0][0] == 1


@pytest.mark.parametrize("mode", ["first", "add", "replace"])
def test_a_killed_loader_leaves_the_old_kb_and_a_rerun_clears_up(database, make_kb, mode):
    old = [] if mode == "first" else OLD
    kb = make_kb(old)
    loader = subprocess.run([sys.executable, "-c", KILLED_LOADER, kb, mode])
    assert loader.returncode == -signal.SIGKILL
    if old:
        assert read_triples(database, kb) == old
    else:
        assert kb not in kb_names(database)
    assert node_count(database, kb) == {"first": 6, "add": 3, "replace": 9}[mode]

    write_kb(database, kb, Facts.of(chain("n")), replace=mode == "replace")
    assert read_triples(database, kb) == (old if mode == "add" else []) + chain("n")
    assert node_count(database, kb) == kb_stats(database, kb).entities


@pytest.mark.parametrize("replace", [False, True])
def test_loads_at_once_take_turns(database, make_kb, small_batches, replace):
    kb = make_kb()
    files = [chain("a"), chain("b"), chain("a"), chain("c")]
    with ThreadPoolExecutor(len(files)) as pool:
        list(pool.map(lambda f: write_kb(database, kb, Facts.of(f), replace=replace), files))
    if replace:
        assert read_triples(database, kb) in files
    stats = kb_stats(database, kb)
    assert (stats.triples, node_count(database, kb)) == ((20, 21) if replace else (60, 63))


def test_a_read_that_a_replace_overtakes_starts_again(database, make_kb):
    kb = make_kb(OLD)
    first = current_load(database, kb)

    def read(load):
        if load == first:
            write_kb(database, kb, Facts.of(chain("n")), replace=True)
        return [triple for triple, _ in stream_triples(database, kb, load)]

    assert read_consistently(database, kb, read) == chain("n")


def test_a_load_that_loses_entities_is_not_published(database, make_kb, monkeypatch):
    def batches(items):
        first, *rest = items
        yield [first]
        cypher(database, "MATCH (e:KcmcEntity {kb: $kb, name: 'n1'}) DETACH DELETE e", kb=kb)
        yield rest

    kb = make_kb(OLD)
    monkeypatch.setattr(writer, "_batches", batches)
    with pytest.raises(KcmcError, match="deleted during the load"):
        write_kb(database, kb, Facts.of(chain("n")), replace=True)
    assert read_triples(database, kb) == OLD


def test_an_unknown_kb_names_the_known_ones(database, make_kb):
    known = make_kb(OLD)
    for action in (current_load, drop_kb):
        with pytest.raises(InputError, match=f"no KB named 'missing'.*{known}"):
            action(database, "missing")


def test_a_newer_format_is_refused(database, make_kb):
    kb = make_kb(OLD)
    cypher(database, "MATCH (kb:KcmcKb {name: $kb}) SET kb.format_version = 99", kb=kb)
    with pytest.raises(KcmcError, match="format 99"):
        read_triples(database, kb)
    with pytest.raises(KcmcError, match="format 99"):
        write_kb(database, kb, Facts.of(chain("n")))
