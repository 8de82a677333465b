"""From text to tensors, against a real KB."""

import gc
from collections import Counter

import pytest
import torch
from graph_support import cypher
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from kcmc.errors import InputError
from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import SILENCE, Turn
from kcmc.models.batch import END, UNK
from kcmc.models.products import Products
from kcmc.training import Settings, live, loader, open_loader
from kcmc.training.collate import Collator
from kcmc.training.examples import Part, targets_of
from kcmc.training.live import live_corpus, read_splits
from kcmc.training.loader import DialogueLoader, Share, plan_batches
from kcmc.training.run import build_model
from kcmc.training.vectors import GraphVectors

FACTS = [
    *(("camp", "RelatedTo", "hiking"), ("camp", "RelatedTo", "tent"), ("boys", "Desires", "camp")),
    *(("camp", "UsedFor", "sleeping outdoors"), ("inn", "phone", "111"), ("inn", "area", "north")),
]
SMALL = {"hidden_size": 8, "word_size": 4, "entity_size": 4, "min_count": 2, "dropout": 0}


def talk(*texts):
    return tuple(
        text if isinstance(text, Turn) else Turn(("user", "system")[at % 2], text, at > 0)
        for at, text in enumerate(texts)
    )


@pytest.fixture
def open_corpus(database, make_kb):
    def open_(*others, **changes):
        settings = Settings.of(**SMALL | changes)
        splits = {"train": [talk("I like camp", "I like a tent")] * 2, "other": others}
        corpus = live_corpus(database, make_kb(FACTS), splits, settings)
        vectors = GraphVectors.train(corpus.knowledge.triples(), settings)
        return corpus, Collator(
            corpus.knowledge, corpus.preprocessing.vocabulary, vectors, settings
        )

    return open_


def parts_of(corpus):
    return [Part(example, targets_of(example)) for example in corpus.splits["other"]]


def targets(collator, collated):
    words = [*collator.vocabulary, *collated.extra_words]
    return [{UNK: "UNK", END: "END"}.get(n, words[n]) for n in collated.batch.target_word.tolist()]


def graphs_of(collated, word):
    graphs = zip(collated.tokens, collated.batch.token_graph.tolist(), strict=True)
    return [set(collated.graphs[graph].triples) for token, graph in graphs if token.word == word]


def test_vocabulary_and_ranking_come_from_the_training_split_alone(open_corpus):
    corpus, collator = open_corpus(*[talk("camp", "hiking hiking")] * 5, max_triples=1)
    assert "hiking" not in collator.vocabulary
    collated = collator.for_scoring(parts_of(corpus)[:1])
    assert graphs_of(collated, "camp") == [{("camp", "RelatedTo", "tent")}]


def test_an_unknown_word_is_a_target_only_where_it_can_be_copied(open_corpus):
    reply = "Zed like hiking, Sleeping Outdoors"
    corpus, collator = open_corpus(talk("camp Zed", reply), talk("I", reply))
    assert targets(collator, collator.for_scoring(parts_of(corpus))) == [
        *("zed", "like", "hiking", "UNK", "sleeping outdoors", "END"),
        *("UNK", "like", "UNK", "UNK", "UNK", "UNK", "END"),
    ]


def test_losses_depend_neither_on_batch_mates_nor_on_later_turns(open_corpus):
    first = talk("camp Zed", "Zed like hiking Yul", "boys Yul", "a tent inn")
    corpus, collator = open_corpus(first, talk("Yul inn", "111 Zed"), first[:2])
    model, parts = build_model(collator.settings, len(collator.vocabulary)), parts_of(corpus)

    def losses(*some):
        return model(collator.for_scoring(some).batch, Products(torch.float32))

    assert_close(losses(*parts), torch.cat([losses(part) for part in parts]))
    assert_close(losses(parts[0])[:5], losses(parts[2]))


def test_a_dialogues_facts_override_the_kb_from_their_turn_and_stay_out_of_it(open_corpus):
    results = Turn("user", "inn", results=(Triple("inn", "phone", "222"),))
    corpus, collator = open_corpus(talk("inn", "ok", results, "222"), talk("inn", "ok"))
    area = ("inn", "area", "north")
    in_kb = {area, ("inn", "phone", "111")}
    collated = collator.for_scoring(parts_of(corpus))
    assert graphs_of(collated, "inn") == [in_kb, {area, ("inn", "phone", "222")}, in_kb]
    assert set(corpus.knowledge.triples()) == set(FACTS)


def test_limits_count_what_they_cut_and_personas_stay(open_corpus):
    dialogue = (Turn("persona", "I camp"), *talk("a", "b c d", "e", "f g h i"))
    corpus, collator = open_corpus(dialogue, context_turns=1, max_tokens=2)
    collated = collator.for_training(parts_of(corpus), "seed")
    assert collated.cuts == {"context turns": 3, "context tokens": 1, "response tokens": 3}
    assert [collated.tokens[at].word for at in collated.context_tokens(2)] == ["i", "camp", "e"]


def test_a_first_response_answers_silence(open_corpus):
    corpus, collator = open_corpus((Turn("system", "hello", True),))
    assert [token.text for token in collator.for_scoring(parts_of(corpus)).tokens] == [SILENCE]


def test_an_edit_reaches_a_running_loader_with_a_vector_from_its_neighbours(
    database, open_corpus, monkeypatch
):
    monkeypatch.setattr(loader, "_MAX_AGE_SECONDS", 0)
    corpus, collator = open_corpus(talk("Yurt", "ok"))
    batches = DialogueLoader(corpus.splits["other"], collator)
    assert graphs_of(next(iter(batches)), "yurt") == [set()]
    cypher(
        database,
        "MATCH (camp:KcmcEntity {kb: $kb, name: 'camp'}) "
        "CREATE (camp)-[:RelatedTo]->(:KcmcEntity {kb: $kb, name: 'yurt'})",
        kb=corpus.knowledge.name,
    )
    collated = next(iter(batches))
    assert graphs_of(collated, "yurt") == [{("camp", "RelatedTo", "yurt")}]
    graphs = collated.batch.graphs
    (head, tail), relation = (
        graphs.x[graphs.edge_index[:, 1]],
        graphs.relations[graphs.edge_type[1]],
    )
    assert float(torch.cosine_similarity(head + relation, tail, 0)) == pytest.approx(1)


@pytest.mark.parametrize("ahead", ["dialogues", "vocabulary"])
def test_reading_ahead_leaves_generating_nothing_to_ask(open_corpus, database, monkeypatch, ahead):
    monkeypatch.setattr(live, "_MOST_READ_WHOLE", 0)
    corpus, collator = open_corpus(talk("I like camp", "So do I"))
    parts = parts_of(corpus)
    collator.read_ahead(parts) if ahead == "dialogues" else list(collator.vocabulary_graphs())
    with monkeypatch.context() as patch:
        patch.setattr(database, "read", lambda name, **_: pytest.fail(f"asked for {name}"))
        collated = collator.for_generating(parts)
    graph = collated.batch.extra_graph[collated.extra_words.index("hiking")]
    assert collated.graphs[graph].triples == (("camp", "RelatedTo", "hiking"),)


def test_a_small_kb_is_read_ahead_whole(open_corpus, database, monkeypatch):
    corpus, collator = open_corpus()
    list(collator.vocabulary_graphs())
    with monkeypatch.context() as patch:
        patch.setattr(database, "read", lambda name, **_: pytest.fail(f"asked for {name}"))
        assert corpus.knowledge.subgraphs(["111"]) == {"111": (("inn", "phone", "111"),)}


def test_nothing_is_read_ahead_that_no_cache_would_keep(open_corpus, database, monkeypatch):
    corpus, collator = open_corpus(talk("I like camp", "So do I"))
    corpus.knowledge.kb.cache = False
    batches, read, asked = DialogueLoader(corpus.splits["other"], collator), database.read, []
    monkeypatch.setattr(database, "read", lambda name, **p: asked.append(name) or read(name, **p))
    batches.read_ahead([batches.shares])
    list(collator.vocabulary_graphs())
    assert asked.count("subgraphs") == 1


def test_the_collector_runs_again_after_a_corpus_fails_to_open(tmp_path):
    (file := tmp_path / "empty.jsonl").touch()
    with pytest.raises(InputError):
        read_splits({"train": file}, None)
    assert gc.isenabled()


def test_the_loader_serves_a_model_of_ones_own(tiny):
    files, kb = tiny
    with open_loader(files.train, kb, entity_size=4) as batches:
        rows = [collated.batch.rows for collated in batches if collated.batch.graphs.validate()]
        assert sum(rows) == sum(len(targets_of(example)) for example in batches.examples)


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(1, 30)), min_size=1), st.text(max_size=2))
def test_an_epoch_has_every_response_once_in_batches_of_the_right_mean_size(sizes, seed):
    shares = [Share(n, tuple(range(size)), longest) for n, (size, longest) in enumerate(sizes)]
    plan = plan_batches(shares, 8, seed)
    assert Counter(share for batch in plan for share in batch) == Counter(shares)
    assert abs(len(plan) - sum(size for size, _ in sizes) / 8) < 1.5
