"""Tables 1, 2 and 5 of the KB-integration paper, on a KB that has what they show."""

import pytest

from kcmc.graph.integration import take
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.graph.triple import Triple
from kcmc.loaders.dialogue import SILENCE, Turn
from kcmc.loaders.ingest import ingest
from kcmc.training.augment import augment, without_api_calls

RESTAURANTS = {
    "Liza": ("expensive", "Paris", "Lebanese"),
    "Chez_Pippo": ("expensive", "Paris", "French"),
    "Il_Sorrentino": ("expensive", "Paris", "Italian"),
    "Napoli": ("cheap", "Madrid", "Italian"),
}
BOOK = "I would like to book a reservation at an expensive restaurant in Paris"
ITALIAN, THREE = "Italian would be great", "Liza Chez_Pippo Il_Sorrentino"
SAID = ["Hello", BOOK, SILENCE, ITALIAN]

# None stands for a row of the paper that its own rules contradict; docs/retrieval.md lists them.
TABLES = {
    ("none", 0): SAID,
    ("none", 50): ["Hello", BOOK, None, None],
    ("none", 100): [
        *("Hello", f"{BOOK} Hello", f"{SILENCE} {BOOK} Hello"),
        f"{ITALIAN} {SILENCE} {BOOK} Hello",
    ],
    ("all", 0): ["Hello", f"{BOOK} {THREE}", SILENCE, f"{ITALIAN} Il_Sorrentino Napoli"],
    ("all", 50): ["Hello", f"{BOOK} {THREE}", None, None],
    ("all", 100): [
        *("Hello", f"{BOOK} {THREE} Hello", f"{SILENCE} {BOOK} {THREE} Hello"),
        f"{ITALIAN} Il_Sorrentino Napoli {SILENCE} {BOOK} {THREE} Hello",
    ],
    ("intersect", 0): ["Hello", f"{BOOK} {THREE}", SILENCE, f"{ITALIAN} Il_Sorrentino"],
    ("intersect", 50): ["Hello", f"{BOOK} {THREE}", f"{SILENCE} Liza Chez_Pippo", None],
    ("intersect", 100): [
        "Hello",
        f"{BOOK} {THREE}",
        f"{SILENCE} {THREE}",
        f"{ITALIAN} Il_Sorrentino",
    ],
}


@pytest.fixture(scope="module")
def kb(database, make_session_kb):
    predicates = "hasPrice", "hasLocation", "hasCuisine"
    facts = [
        (n, *pair) for n, row in RESTAURANTS.items() for pair in zip(predicates, row, strict=True)
    ]
    return KnowledgeBase(database, make_session_kb(facts))


def inputs(kb, said, mode, history):
    dialogue = tuple(t for text in said for t in (Turn("user", text), Turn("system", "ok", True)))
    return [" ".join(pair["input"]) for pair in augment([dialogue], kb, mode, history)]


@pytest.mark.parametrize(("mode", "history"), TABLES)
def test_the_papers_tables(kb, mode, history):
    expected, found = TABLES[mode, history], inputs(kb, SAID, mode, history)
    assert [row and found[at] for at, row in enumerate(expected)] == expected


def test_history_is_a_share_of_the_previous_input(kb):
    assert inputs(kb, SAID, "none", 50)[2:] == [
        f"{SILENCE} I would like to book a",
        f"{ITALIAN} {SILENCE} I would like",
    ]


def test_halves_round_to_even():
    assert [len(take(50, range(size))) for size in range(6)] == [0, 0, 1, 2, 2, 2]


@pytest.mark.parametrize("mode", ["all", "intersect"])
def test_the_later_object_of_a_predicate_stands(kb, mode):
    assert inputs(kb, ["Paris no Madrid"], mode, 0) == ["Paris no Madrid Napoli"]


def test_an_empty_intersection_is_not_replaced_by_history(kb):
    assert inputs(kb, ["cheap", "Paris", "well"], "intersect", 100) == [
        "cheap Napoli",
        "Paris",
        "well",
    ]


def test_api_calls_go_with_their_results_and_their_silence():
    dialogue = (
        *(Turn("user", "cheap please"), Turn("system", "api_call cheap", True)),
        *(Turn("user", SILENCE, results=(Triple("a", "r", "b"),)), Turn("system", "try a", True)),
    )
    assert without_api_calls(dialogue) == (dialogue[0], dialogue[3])


def test_three_turns_narrow_the_dstc2_kb_to_three_restaurants(database, make_kb, real_data):
    ingest(real_data / "babi/dialog-babi-task6-dstc2-kb.txt", name := make_kb())
    last = inputs(KnowledgeBase(database, name), ["cheap", "italian", "centre"], "intersect", 0)[-1]
    assert sorted(last.split()[1:]) == ["ask", "pizza_hut_city_centre", "zizzi_cambridge"]
