from importlib.resources import files

from graph_support import cypher

from kcmc.cypher import query
from kcmc.graph.store import read_triples


def test_the_ready_queries_answer(database, make_kb):
    kb = make_kb([("camp", "r", "tent"), ("tent", "r", "field"), ("tent", "s", "pole")])
    make_kb([("camp", "r", "field")])

    def run(script, **parameters):
        return cypher(database, query(f"explore/{script}"), kb=kb, **parameters)

    assert len(run("neighbourhood", name="tent")) == 3
    assert [len(path) for (path,) in run("paths", name="camp", other="field")] == [2]
    assert tuple(run("hubs")[0]) == ("tent", 3)
    assert [entity["name"] for (entity,) in run("search", name="AMP")] == ["camp"]
    run("add_triple", name="hut", relation="is near", other="camp")
    assert ("hut", "is near", "camp") in read_triples(database, kb)
    assert len(list(files("kcmc.cypher").joinpath("explore").iterdir())) == 5
