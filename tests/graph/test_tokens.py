import pytest
from hypothesis import given
from hypothesis import strategies as st

from kcmc.graph.linking import Lexicon
from kcmc.graph.tokens import detokenize, lemma, tokenize
from kcmc.graph.words import normalise
from kcmc.loaders.dialogues import read_dialogues


def texts(text):
    return [piece.text for piece in tokenize(text)]


def linked(lexicon, text):
    tokens = texts(text)
    return [(" ".join(tokens[s.start : s.end]), s.entity) for s in lexicon.link(tokens) if s.entity]


def test_markers_and_names_are_one_token():
    assert texts("<SILENCE>") == ["<SILENCE>"]
    assert texts("Try saint_johns_chop_house, or resto_5m!") == [
        *("Try", "saint_johns_chop_house", ",", "or", "resto_5m", "!")
    ]


def test_curly_and_straight_apostrophes_give_the_same_words():
    assert [*map(normalise, texts("I’m sure it isn’t"))] == [
        *map(normalise, texts("I'm sure it isn't"))
    ]


@given(st.text())
def test_any_text_survives_the_round_trip(text):
    assert detokenize(tokenize(text)) == text.rstrip()


@pytest.mark.parametrize(
    "name",
    [
        "dailydialog/train.zip",
        "dailydialog/test.zip",
        "convai2/valid_self_original_no_cands.txt.gz",
        "babi/dialog-babi-task5tst-OOV.txt.gz",
        "babi/dialog-babi-task6tst.txt.gz",
    ],
)
def test_every_corpus_survives_the_round_trip(real_data, name):
    said = {turn.text for dialogue in read_dialogues(real_data / name) for turn in dialogue}
    assert [text for text in said if detokenize(tokenize(text)) != text] == []


def test_linking_ignores_case_and_takes_the_longest_phrase():
    lexicon = Lexicon(["asian_oriental", "asian", "O'Brien's Café", "555-0142"])
    assert linked(lexicon, "ASIAN Oriental or asian at o’brien’s café, 555-0142") == [
        ("ASIAN Oriental", "asian_oriental"),
        ("asian", "asian"),
        ("o’brien ’s café", "O'Brien's Café"),
        ("555 - 0142", "555-0142"),
    ]


def test_a_lemma_is_tried_only_when_nothing_matches_and_never_for_a_stop_word():
    lexicon = Lexicon(["camp", "dog", "dogs", "be", "four"], lemma=lemma)
    assert linked(lexicon, "four dogs were at camps") == [
        *(("four", "four"), ("dogs", "dogs"), ("camps", "camp"))
    ]


def test_the_exact_spelling_wins_and_a_name_beats_an_alias():
    lexicon = Lexicon(["Polish", "polish", "centre"], [("center", "centre"), ("polish", "centre")])
    assert [entity for _, entity in linked(lexicon, "polish Polish POLISH Center")] == [
        *("polish", "Polish", "Polish", "centre")
    ]
