import json
import subprocess
import sys

import pytest
from graph_support import cypher

import kcmc.loaders.ingest
from kcmc.errors import InputError, KcmcError
from kcmc.graph.store import read_triples, read_weights
from kcmc.loaders.ingest import ingest
from kcmc.loaders.kbs import read_kb


@pytest.mark.parametrize("replace", [False, True])
def test_a_bad_last_line_changes_nothing(database, make_kb, tmp_path, replace):
    kb = make_kb([("a", "r", "b")])
    (tmp_path / "kb.tsv").write_text("x\tr\ty\n" * 500 + "broken\n")
    before = database.version()
    with pytest.raises(InputError, match="line 501"):
        ingest(tmp_path / "kb.tsv", kb, replace=replace, db=database)
    assert database.version() == before


def test_the_script_takes_the_commands_arguments(database, make_kb, tmp_path):
    kb = make_kb([("a", "r", "b")])
    (tmp_path / "kb.txt").write_text("r,b,c\nr,b,c\n")
    arguments = [tmp_path / "kb.txt", "--kb", kb, "--format", "relation-first", "--json"]
    done = subprocess.run(
        [sys.executable, kcmc.loaders.ingest.__file__, *arguments], capture_output=True, text=True
    )
    assert done.stderr == ""
    expected = {"triples": 2, "entities": 3, "relations": 1, "added": 1, "skipped": 1}
    assert expected.items() <= json.loads(done.stdout).items()


def test_a_graph_that_is_already_in_neo4j(database, make_kb, tmp_path):
    kb, file = make_kb(), tmp_path / "films.cypher"
    cypher(
        database,
        "CREATE (film:Own {mark: $kb, name: 1917}), "
        "(:Own {mark: $kb, name: 'Ada'})-[:SAW {stars: 4}]->(film), "
        "(:Own {mark: $kb})-[:SAW]->(film)",
        kb=kb,
    )
    match = f"MATCH (a:Own {{mark: '{kb}'}})-[r]->(b) "
    file.write_text(
        match + "RETURN a.name AS head, type(r) AS relation, b.name AS tail, r.stars AS weight;"
    )
    assert ingest(file, kb).skipped_by_reason == {"no name": 1}
    assert read_weights(database, kb) == {("Ada", "SAW", "1917"): 4.0}

    for ending, message in {
        "DELETE r RETURN 'a' AS head, 'r' AS relation, 'b' AS tail": "read access mode",
        "RETURN a AS head, r AS relation, b AS tail": "row 1 .*found a Node",
        "RETURN a.name": "expected a head",
    }.items():
        file.write_text(match + ending)
        with pytest.raises(KcmcError, match=message):
            ingest(file, kb, replace=True)
    assert cypher(database, match + "DETACH DELETE a, b RETURN count(r)")[0][0] == 2


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("conceptnet/ccm_triples.tsv.gz", (120_850, 22_590, 44)),
        ("conceptnet/assertions_sample.csv", (88, 88, 10)),
        ("babi/dialog-babi-kb-all.txt", (8400, 3635, 7)),
        ("babi/dialog-babi-task6-dstc2-kb.txt", (649, 484, 6)),
    ],
)
def test_public_kbs_load_whole_and_once(database, make_kb, real_data, name, size):
    kb = make_kb()
    first = ingest(real_data / name, kb, db=database)
    version = database.version()
    second = ingest(real_data / name, kb, db=database)
    for report in (first, second):
        assert (report.triples, report.entities, report.relations) == size
    assert database.version() == version
    assert set(read_triples(database, kb)) == set(read_kb(real_data / name)[0].weights)


def test_conceptnet_100k_is_read_relation_first(real_data):
    facts, skipped = read_kb(real_data / "conceptnet/train100k.txt.gz")
    assert len(facts) + skipped.total() == 100_000
    assert len(facts.relations) == 34
    assert facts.weights["hockey", "ReceivesAction", "play on ice"] == pytest.approx(3.4594, 1e-4)
