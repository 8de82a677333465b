import csv
import io
import json

import networkx
import pytest
from graph_support import AWKWARD_TRIPLES, cypher

from kcmc.app.cli import main
from kcmc.graph.store import kb_names, read_weights

TRIPLES = [("ask", "area", "centre"), ("ask", "price", "cheap"), ("zizzi", "area", "centre")]


@pytest.fixture
def kcmc(database, capsys, monkeypatch):
    def run(*arguments, typed="", status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert exit.value.code == status, err
        return err if status else out

    return run


def test_list_and_stats(kcmc, make_kb):
    kb = make_kb(TRIPLES)
    size = {"triples": 3, "entities": 4, "relations": 2}
    assert {"name": kb} | size in json.loads(kcmc("kb", "list", "--json"))["kbs"]
    by_relation = {"triples_by_relation": {"area": 2, "price": 1}}
    assert json.loads(kcmc("kb", "stats", kb, "--json")) == size | by_relation
    assert kb in kcmc("kb", "list")
    assert "2  area" in kcmc("kb", "stats", kb)


@pytest.mark.parametrize("name", ["kb.tsv", "kb.tsv.gz"])
def test_exported_tsv_loads_as_the_same_kb(kcmc, database, make_kb, tmp_path, name):
    kb, copy = make_kb([*AWKWARD_TRIPLES, ("a", "r", "b", 1.234)]), make_kb()
    kcmc("kb", "export", kb, "--out", tmp_path / name)
    kcmc("ingest", tmp_path / name, "--kb", copy)
    assert list(read_weights(database, copy).items()) == list(read_weights(database, kb).items())


def test_awkward_names_are_retrieved_as_written(kcmc, make_kb):
    triples = [[head, relation, "hub"] for head, relation, _ in AWKWARD_TRIPLES]
    out = kcmc("retrieve", "hub 東京", "--kb", make_kb(triples), "--max-triples", 0, "--json")
    hub, tokyo = json.loads(out)["graphs"]
    assert sorted(hub["triples"]) == sorted(triples)
    assert tokyo["triples"] == [["東京", "東京", "hub"]]


def test_exported_tsv_holds_no_formula(kcmc, make_kb):
    out = kcmc("kb", "export", make_kb([("=1+1", "@r", "-5"), ("+a", "-b", "null")]))
    assert list(csv.reader(io.StringIO(out), delimiter="\t")) == [
        ["head", "relation", "tail"],
        ["'=1+1", "'@r", "-5"],
        ["'+a", "'-b", "null"],
    ]


def test_graphml(kcmc, make_kb, tmp_path):
    triples = [*AWKWARD_TRIPLES, ("a", "r", "b"), ("a", "s", "b")]
    kcmc("kb", "export", make_kb(triples), "--out", tmp_path / "kb.graphml")
    edges = networkx.read_graphml(tmp_path / "kb.graphml").edges(data="relation")
    assert sorted((head, relation, tail) for head, tail, relation in edges) == sorted(triples)


def test_export_overwrites_only_when_told(kcmc, make_kb, tmp_path):
    kb, file = make_kb(TRIPLES), tmp_path / "kb.tsv"
    file.write_text("mine")
    assert "--overwrite" in kcmc("kb", "export", kb, "--out", file, status=1)
    assert file.read_text() == "mine"
    kcmc("kb", "export", kb, "--out", file, "--overwrite")
    assert len(file.read_text().splitlines()) == 4


def test_drop_asks_first(kcmc, database, make_kb):
    kb, other = make_kb(TRIPLES), make_kb(TRIPLES)
    for typed in ("", "\n", "n\n"):
        kcmc("kb", "drop", kb, typed=typed, status=1)
    assert kb in kb_names(database)
    kcmc("kb", "drop", kb, typed="y\n")
    kcmc("kb", "drop", other, "--yes")
    assert not {kb, other} & set(kb_names(database))


def test_aliases_load_all_or_nothing(kcmc, database, make_kb, tmp_path):
    kb, file = make_kb(TRIPLES), tmp_path / "aliases.csv"
    stored = "MATCH (e:KcmcEntity {kb: $kb}) WHERE e.aliases IS NOT NULL RETURN e.name, e.aliases"
    file.write_text("center,centre\nbargain,cheep\n")
    assert "line 2: " in kcmc("kb", "aliases", kb, file, status=1)
    assert cypher(database, stored, kb=kb) == []
    file.write_text("Entity;Alias\r\ncentre;center\r\ncentre;down town\r\n")
    for added in (2, 0):
        report = json.loads(kcmc("kb", "aliases", kb, file, "--json"))
        assert report == {"aliases": 2, "added": added}
    assert dict(cypher(database, stored, kb=kb)) == {"centre": ["center", "down town"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ingest missing.tsv --kb x", "missing.tsv: no such file"),
        ("ingest bad.tsv --kb x", "bad.tsv, line 2"),
        ("ingest good.tsv --kb=", "name is empty"),
        ("kb stats missing", "no KB named 'missing'"),
        ("kb export missing", "no KB named 'missing'"),
        ("kb drop missing", "no KB named 'missing'"),
        ("data get missing", "no data set named 'missing'"),
    ],
)
def test_a_mistake_gives_one_line(kcmc, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.tsv").write_text("a\tr\tb\n")
    (tmp_path / "bad.tsv").write_text("a\tr\tb\nc\n")
    (line,) = kcmc(*arguments.split(), status=1).splitlines()
    assert message in line


def test_a_wrong_password_gives_one_line(kcmc, database, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", database.uri)
    monkeypatch.setenv("NEO4J_USERNAME", "stranger")
    (line,) = kcmc("kb", "list", status=1).splitlines()
    assert "refused the password" in line


def test_data_list_shows_licences(kcmc):
    datasets = json.loads(kcmc("data", "list", "--json"))["datasets"]
    assert {data["name"]: data["licence"] for data in datasets}["dailydialog"] == "CC BY-NC-SA 4.0"
    assert "CC BY-NC-SA 4.0" in kcmc("data", "list")
