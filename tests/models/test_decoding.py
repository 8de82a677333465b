from concurrent.futures import ThreadPoolExecutor
from itertools import chain, product
from unittest.mock import Mock

import pytest
import torch
from model_support import (
    EXTRAS,
    VOCABULARY,
    Talk,
    generator_of,
    losses_of,
    make_batch,
    make_model,
    make_talk,
    make_world,
    needs_cuda,
)
from plain_equations import PlainKCMC

from kcmc.models import decoding
from kcmc.models.batch import END, START, UNK
from kcmc.models.search import Search

WORLD = make_world(1)
TALKS = [make_talk(WORLD, number) for number in range(5)]
CONTEXTS = [talk.context(at) for talk in TALKS for at, _ in talk.responses]
SINGLES = [Talk(context, [(len(context), [END])]) for context in CONTEXTS]


def generate(model, talks=TALKS, **options):
    search = Search(never_say=(UNK, START), **options)
    return generator_of(model, WORLD)(make_batch(WORLD, talks), search)


def one_by_one(model, **options):
    return [generate(model, [talk], **options)[0] for talk in SINGLES]


def words_of(responses):
    return [[choice.word for choice in response] for response in responses]


@pytest.fixture(scope="module")
def model():
    model = make_model(1)
    with torch.no_grad():
        model.mixture.w_1.bias[END] += 1.5  # So that responses end at different steps.
    return model


def test_greedy_search_takes_the_likeliest_word_of_the_plain_equations(model):
    responses = words_of(generate(model, max_tokens=6, min_tokens=0))
    assert len(set(map(len, responses))) > 1
    for context, words in zip(CONTEXTS, responses, strict=True):
        said = [*words, END][:6]
        distributions = PlainKCMC(model, WORLD).distributions(context, said)
        assert [END + int(p[END:].argmax()) for p in distributions] == said


@needs_cuda
@pytest.mark.parametrize("beams", [1, 3])
def test_a_gpu_says_what_the_cpu_says(beams):
    on_cpu = generate(make_model(1), beams=beams, max_tokens=20)
    assert words_of(generate(make_model(1).cuda(), beams=beams, max_tokens=20)) == words_of(on_cpu)


def test_a_beam_as_wide_as_the_vocabulary_finds_the_likeliest_response(model):
    words = range(END + 1, VOCABULARY + EXTRAS)
    candidates = list(map(list, product(words, repeat=2)))
    found = words_of(generate(model, TALKS[:2], beams=len(words), min_tokens=2, max_tokens=2))
    for context, response in zip(CONTEXTS, found, strict=False):
        talk = Talk(context, [(len(context), candidate) for candidate in candidates])
        assert response == candidates[losses_of(model, WORLD, [talk]).view(-1, 2).sum(1).argmin()]


def test_beam_search_does_not_depend_on_batch_mates(model):
    alone = [words for talk in TALKS for words in words_of(generate(model, [talk], beams=3))]
    assert words_of(generate(model, beams=3)) == alone


def test_a_copied_word_points_at_where_it_stands():
    model, batch, sources = make_model(1), make_batch(WORLD, TALKS), set()
    for parameter in model.mixture.gates.parameters():
        parameter.detach().zero_()  # Both gates half open
    for response in generate(model, temperature=1.0, seed=0, min_tokens=8, max_tokens=8):
        for choice in response:
            sources.add(choice.source)
            if choice.source != "vocabulary":
                words = batch.token_word if choice.source == "context" else batch.graphs.far_word
                assert words[choice.copied_from()] == choice.word
            weights = choice.turn_weights(), *choice.token_weights()[1:], choice.triple_weights()[1]
            assert [float(part.sum()) for part in weights] == pytest.approx([1] * 4)
    assert sources == {"vocabulary", "context", "graph"}


@pytest.mark.parametrize("word", [VOCABULARY - 1, VOCABULARY, VOCABULARY + EXTRAS - 1])
def test_a_word_in_or_beyond_the_vocabulary_is_read_back_as_in_the_plain_equations(model, word):
    responses = generate(model, opening=(word,), min_tokens=4, max_tokens=4)
    for context, words in zip(CONTEXTS, words_of(responses), strict=True):
        distributions = PlainKCMC(model, WORLD).distributions(context, words)
        assert [END + 1 + int(p[END + 1 :].argmax()) for p in distributions][1:] == words[1:]


@pytest.mark.parametrize("shortlist", [3, 5])
@pytest.mark.parametrize(
    "options",
    [
        {"min_tokens": 0},
        {"min_tokens": 40, "max_tokens": 40},
        {"min_tokens": 9, "no_repeat": 2},
        {"opening": (VOCABULARY, 9), "max_tokens": 5},
    ],
)
def test_guessing_ahead_changes_no_word_source_or_attention(model, monkeypatch, shortlist, options):
    plain = one_by_one(model, **options)
    monkeypatch.setattr(decoding, "_SHORTLIST", shortlist)
    guessed = one_by_one(model, **options)
    assert words_of(guessed) == words_of(plain)
    for found, wanted in zip(chain(*guessed), chain(*plain), strict=True):
        assert (found.source, found.gates) == (wanted.source, wanted.gates)
        assert found.triple_weights()[1].equal(wanted.triple_weights()[1])


@pytest.mark.parametrize(("favourite", "steps", "full_products"), [(4, 40, 3), (9, 40 + 26, 40)])
def test_right_guesses_save_products_and_wrong_ones_waste_few_steps(
    monkeypatch, favourite, steps, full_products
):
    model = make_model(1)
    with torch.no_grad():
        model.mixture.w_1.bias[favourite] = model.mixture.gates.bias[1] = 100
    monkeypatch.setattr(decoding, "_SHORTLIST", 5)
    monkeypatch.setattr(model.mixture, "softmax", softmax := Mock(wraps=model.mixture.softmax))
    assert words_of(generate(model, SINGLES[:1], max_tokens=40)) == [[favourite] * 40]
    assert softmax.call_count == steps + full_products


def test_threads_that_share_a_generator_say_what_it_says_alone():
    world = make_world(1, dtype=torch.float32)
    generator = generator_of(make_model(1, dtype=torch.float32), world)
    batches = [make_batch(world, [talk]) for talk in SINGLES] * 3
    for number, batch in enumerate(batches):
        batch.extra_graph = (batch.extra_graph + number) % len(world.graphs)

    def gates_of(batch):
        search = Search(opening=(VOCABULARY,), min_tokens=10, max_tokens=10)
        return [choice.gates for choice in generator(batch, search)[0]]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(gates_of, batches)) == list(map(gates_of, batches))


def test_sampling_follows_its_seed_and_narrows_to_greedy(model):
    first, again, other = (words_of(generate(model, temperature=1.0, seed=s)) for s in (1, 1, 2))
    assert first == again != other
    assert words_of(generate(model, temperature=1.0, top_p=0.01)) == words_of(generate(model))


@pytest.mark.parametrize("beams", [1, 3])
def test_responses_begin_with_a_given_opening(model, beams):
    responses = words_of(generate(model, opening=(5, 3), beams=beams, min_tokens=3, max_tokens=4))
    assert all(words[:2] == [5, 3] and len(words) > 2 for words in responses)


@pytest.mark.parametrize("size", [1, 2])
def test_blocked_n_grams_are_not_repeated(model, size):
    def repeats(**options):
        responses = words_of(generate(model, min_tokens=7, max_tokens=7, **options))
        grams = [[tuple(w[at : at + size]) for at in range(8 - size)] for w in responses]
        return any(len(set(each)) < len(each) for each in grams)

    assert repeats() and not repeats(no_repeat=size)


def test_a_word_found_by_beam_search_has_the_source_that_it_has_on_its_own():
    model, sources = make_model(1), set()
    for parameter in model.mixture.gates.parameters():
        parameter.detach().zero_()
    for row, response in enumerate(generate(model, beams=4, min_tokens=6, max_tokens=6)):
        forced = generate(model, opening=tuple(choice.word for choice in response), max_tokens=6)
        assert [choice.source for choice in response] == [choice.source for choice in forced[row]]
        sources |= {choice.source for choice in response}
    assert len(sources) > 1
