import networkx as nx
import pytest
from graph_support import cypher
from hypothesis import given, settings
from hypothesis import strategies as st

from kcmc.errors import InputError
from kcmc.graph.retrieval import KnowledgeBase, Order
from kcmc.loaders.ingest import ingest

NAMES = ["a", "b", "c", "d", "e", "null", "007", "O'Brien", "東京", "x`}) DETACH DELETE n //"]
RELATIONS = ["r", "s", "has `part`"]
names, relations = st.sampled_from(NAMES), st.sampled_from(RELATIONS)
graphs = st.dictionaries(
    st.tuples(names, relations, names), st.sampled_from([1.0, 2.5]), min_size=1, max_size=30
)


def stored(make_kb, weights):
    graph = nx.MultiDiGraph()
    for (head, relation, tail), weight in weights.items():
        graph.add_edge(head, tail, relation, weight=weight)
    return make_kb([(*triple, weight) for triple, weight in weights.items()]), graph


@settings(max_examples=15)
@given(graphs, st.integers(0, 4), st.none() | st.dictionaries(names, st.integers(1, 3)))
def test_subgraphs_are_the_best_ranked_edges_of_networkx(
    database, make_session_kb, weights, cap, frequency
):
    name, graph = stored(make_session_kb, weights)
    found = KnowledgeBase(database, name, max_triples=cap, frequency=frequency).subgraphs(NAMES)

    def edges(entity):
        return {*graph.in_edges(entity, keys=True), *graph.out_edges(entity, keys=True)}

    for entity in NAMES:

        def rank(edge, entity=entity):
            head, tail, relation = edge
            far = tail if head == entity else head
            count = len(edges(far)) if frequency is None else frequency.get(far, 0)
            return -count, -graph.edges[edge]["weight"], far, relation, head == entity

        best = sorted(edges(entity), key=rank)[: cap or None] if entity in graph else []
        assert list(found[entity]) == [(head, relation, tail) for head, tail, relation in best]


@settings(max_examples=15)
@given(graphs, st.data())
def test_intersections_are_the_common_predecessors_in_networkx(
    database, make_session_kb, weights, data
):
    name, graph = stored(make_session_kb, weights)
    kb, subjects = KnowledgeBase(database, name), list(dict.fromkeys(h for h, _, _ in weights))
    pairs = st.sampled_from([triple[1:] for triple in weights]) | st.tuples(relations, names)
    for constraints in data.draw(st.lists(st.lists(pairs, max_size=3).map(dict), min_size=4)):
        wanted = constraints.items()
        expected = [s for s in subjects if all(graph.has_edge(s, o, p) for p, o in wanted)]
        assert kb.intersect(constraints) == (tuple(expected), len(expected))


def test_subjects_follow_a_number_and_the_limit_counts_what_it_cuts(database, make_kb):
    stars = {"b": "9", "c": "10", "d": "unrated", "e": "9"}
    triples = [(s, "kind", "inn") for s in "abcde"] + [(s, "stars", n) for s, n in stars.items()]
    kb, inns = KnowledgeBase(database, make_kb(triples)), {"kind": "inn"}
    assert kb.intersect(inns, Order("stars")) == (tuple("cbead"), 5)
    assert kb.intersect(inns, Order("stars", descending=False), limit=2) == (("b", "e"), 5)


def test_edits_typed_in_cypher_arrive_at_the_next_refresh(database, make_kb):
    name = make_kb([("inn", "phone", "111")])
    kb = KnowledgeBase(database, name)
    before = kb.fingerprint()
    assert [graph.triples for graph in kb.retrieve("inn tavern")] == [
        (("inn", "phone", "111"),),
        (),
    ]
    cypher(
        database,
        "MATCH (phone:KcmcEntity {kb: $kb, name: '111'}) SET phone.name = '222' "
        "CREATE (:KcmcEntity {kb: $kb, name: 'Old Tavern', aliases: ['tavern']})-[:phone]->(phone)",
        kb=name,
    )
    kb.refresh()
    assert [graph.triples for graph in kb.retrieve("inn tavern")] == [
        (("inn", "phone", "222"),),
        (("Old Tavern", "phone", "222"),),
    ]
    assert kb.intersect({"phone": "222"}).subjects == ("inn", "Old Tavern")
    assert kb.fingerprint() != before


def test_other_kbs_and_foreign_nodes_are_not_retrieved(database, make_kb):
    name, other = make_kb([("a", "r", "b")]), make_kb([("a", "r", "c")])
    cypher(
        database,
        "MATCH (a:KcmcEntity {kb: $kb, name: 'a'}), (c:KcmcEntity {kb: $other, name: 'c'}) "
        "CREATE (a)-[:r]->(c), (c)-[:r]->(a)",
        kb=name,
        other=other,
    )
    kb = KnowledgeBase(database, name)
    assert kb.subgraphs(["a"]) == {"a": (("a", "r", "b"),)}
    assert kb.intersect({"r": "a"}).total == 0


def test_a_replaced_kb_is_noticed_even_between_refreshes(database, make_kb, tmp_path):
    kb = KnowledgeBase(database, make_kb([("a", "r", "b")]))
    (tmp_path / "new.tsv").write_text("a\tr\tc\n")
    ingest(tmp_path / "new.tsv", kb.name, replace=True)
    assert (kb.subgraphs(["a"]), kb.edition) == ({"a": (("a", "r", "c"),)}, 2)


def test_an_unknown_kb_is_named(database):
    with pytest.raises(InputError, match="no KB named 'nowhere'"):
        KnowledgeBase(database, "nowhere")


def test_camp_has_the_triples_of_the_kcmc_papers_table_3(database, make_kb, real_data):
    ingest(real_data / "conceptnet/ccm_triples.tsv.gz", name := make_kb())
    (camp,) = KnowledgeBase(database, name, max_triples=0).retrieve("camp")
    related = [
        "experience",
        "campfire",
        "fishing",
        "forest",
        "gathering",
        "hiking",
        "kids",
        "lakes",
    ]
    assert len(camp.triples) == 96
    assert {("boys", "Desires", "camp"), *(("camp", "RelatedTo", r) for r in related)} <= {
        *camp.triples
    }
    assert len(KnowledgeBase(database, name).retrieve("Camp")[0].triples) == 20
