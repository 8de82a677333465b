"""What is learnt of a task, and how a dialogue's state follows from it."""

import pytest

from kcmc.errors import InputError
from kcmc.loaders.dialogue import Turn
from kcmc.loaders.dialogues import read_dialogues
from kcmc.loaders.ingest import ingest
from kcmc.training import Settings
from kcmc.training.live import live_corpus


def corpus_of(database, kb, dialogues, **changes):
    return live_corpus(database, kb, {"train": dialogues}, Settings.of("task", **changes))


@pytest.fixture(scope="module")
def dstc2(database, make_session_kb, real_data):
    ingest(real_data / "babi/dialog-babi-task6-dstc2-kb.txt", kb := make_session_kb())
    return corpus_of(database, kb, read_dialogues(real_data / "babi/dialog-babi-task6trn.txt.gz"))


def after(corpus, *texts):
    grounding = corpus.knowledge.grounding()
    for at, text in enumerate(texts):
        grounding.add(Turn(("user", "system")[at % 2], text))
    return grounding


def test_constraints_identifiers_and_order_are_learnt(database, tiny):
    corpus = corpus_of(database, tiny[1], read_dialogues(tiny[0].train))
    task = corpus.preprocessing.task
    assert task.constraints == ["cuisine", "area", "price"]
    assert {"phone", "address"} <= set(task.identifying)
    assert (task.order, task.fillers) == (("rating", True), ["anything"])
    names = {
        end.lower() for h, r, t in corpus.knowledge.triples() if r == "phone" for end in (h, t)
    }
    assert not names & set(corpus.preprocessing.vocabulary)


def test_constraints_and_order_can_be_declared(database, tiny):
    dialogues = read_dialogues(tiny[0].train)
    corpus = corpus_of(database, tiny[1], dialogues, constraints=["area"], order_by="rating")
    assert corpus.preprocessing.task.order == ("rating", False)
    assert after(corpus, "cheap food in the north").state.constraints == {"area": "north"}
    with pytest.raises(InputError, match="no predicate 'colour'"):
        corpus_of(database, tiny[1], dialogues, constraints=["colour"])


def test_a_number_that_is_a_rating_is_no_constraint(database, make_kb, real_data):
    ingest(real_data / "babi/dialog-babi-kb-all.txt", kb := make_kb())
    dialogues = read_dialogues(real_data / "babi/dialog-babi-task5trn.txt.gz")[:60]
    corpus = corpus_of(database, kb, dialogues)
    assert after(corpus, "a table for 6 in rome").state.constraints == {"R_location": "rome"}
    assert after(corpus, "a table for six").state.constraints == {"R_number": "six"}
    assert "i 'm on it" in corpus.preprocessing.task.continues


@pytest.mark.parametrize(
    ("said", "values"),
    [
        (["a moderately priced place in the center"], {"moderate", "centre"}),
        (["Asian Oriental food"], {"asian_oriental"}),
        (["cheap, in the north", "ok", "make it the south"], {"cheap", "south"}),
        (["cheap, in the north", "ok", "any area"], {"cheap"}),
        (["cheap, in the north", "ok", "i dont care about the price range"], {"north"}),
        (["thai, north", "What part of town do you have in mind?", "it doesnt matter"], {"thai"}),
        (["cheap, in the north", "ok", "is there anything else"], {"cheap", "north"}),
        (["cheap, in the north", "api_call thai R_location cheap"], {"cheap", "thai"}),
    ],
)
def test_constraints_follow_how_people_talk(dstc2, said, values):
    assert set(after(dstc2, *said).state.constraints.values()) == values


@pytest.mark.parametrize("cuisine", ["tuscan", "klingon"])
def test_a_value_that_the_kb_lacks_matches_nothing(dstc2, cuisine):
    words = [token.word for token in after(dstc2, f"cheap {cuisine} food").lines[-1].appended]
    assert words == [cuisine, "<no value>", "cheap", "<no match>"]


def test_ask_is_a_restaurant_only_while_it_is_on_offer(dstc2):
    def kinds(*said):
        return [token.kind for token in after(dstc2, *said).lines[-1].said if token.word == "ask"]

    assert kinds("hello", "You can ask for restaurants") == ["word"]
    assert kinds("cheap italian food in the centre", "ask is a nice restaurant") == ["name"]


def test_the_next_subject_is_one_not_yet_offered(dstc2):
    first = [t.entity for t in after(dstc2, "cheap italian centre").lines[-1].appended[4:]]
    later = after(dstc2, "cheap italian centre", f"try {first[1]}", "another").lines[-1]
    assert [token.entity for token in later.appended[4:]] == [first[1], first[0], first[2]]


def test_words_are_spelt_back_into_the_responses(dstc2):
    learnt, lines = dstc2.preprocessing, [line for ex in dstc2.splits["train"] for line in ex]
    known = set(learnt.vocabulary)

    def spelt(line):
        copied = [t.kind == "name" or t.word not in known for t in line.said]
        words = [
            (t.word, (t.entity or t.text) if c else None)
            for t, c in zip(line.said, copied, strict=True)
        ]
        return "".join(learnt.spelling.write(words))

    right = [spelt(line).lower() == line.text.lower() for line in lines if line.is_target]
    assert sum(right) > 0.998 * len(right)
