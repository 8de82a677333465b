"""What holds for every network: KCMC, its ablations and the baselines."""

import pytest
import torch
from model_support import (
    EXTRAS,
    VOCABULARY,
    Talk,
    generator_of,
    gradients,
    losses_of,
    make_batch,
    make_model,
    make_talk,
    make_world,
    needs_cuda,
)
from torch.testing import assert_close

from kcmc.models.batch import END
from kcmc.models.design import DESIGNS, Design
from kcmc.models.products import Products
from kcmc.models.search import Search

ABLATIONS = {f"no {p}": Design.kcmc(**{p: False}) for p in ("fusion", "graph_attention", "copying")}
NETWORKS = DESIGNS | ABLATIONS
WORLD = make_world(0)
TALKS = [make_talk(WORLD, number) for number in range(4)]


@pytest.fixture(params=NETWORKS)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return make_model(design=NETWORKS[name])


def probabilities(model, world, turns, before, words, **options):
    talk = Talk(turns, [(len(turns), [*before, word]) for word in words])
    return (-losses_of(model, world, [talk], **options).view(len(words), -1)[:, -1]).exp()


@pytest.mark.parametrize("with_facts", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_probabilities_sum_to_one(model, seed, with_facts):
    world = make_world(seed, with_facts)
    context = model, world, make_talk(world, seed).turns, [4]
    every_word = probabilities(*context, range(VOCABULARY + EXTRAS))
    fixed_vocabulary = probabilities(*context, range(VOCABULARY), extras_as_unk=True)
    assert [every_word.sum().item(), fixed_vocabulary.sum().item()] == pytest.approx([1, 1], 1e-12)


def test_a_loss_does_not_depend_on_batch_mates(model):
    alone = [
        losses_of(model, WORLD, [Talk(talk.turns, [response])])
        for talk in TALKS
        for response in talk.responses
    ]
    assert_close(losses_of(model, WORLD, TALKS), torch.cat(alone), rtol=1e-11, atol=1e-11)


def test_a_later_turn_or_word_never_changes_an_earlier_prediction(model):
    turns = [[(3, 1), (4, 2)], [(5, 0), (6, 3)], [(7, 4)]]
    before = Talk(turns, [(1, [5, 6, 7, END]), (2, [7, END]), (3, [8, END])])
    after = Talk([*turns[:2], [(9, 2), (3, 5)]], [(1, [5, 6, 9, END]), *before.responses[1:]])
    same = torch.isclose(*(losses_of(model, WORLD, [t]) for t in (before, after)), atol=1e-12)
    assert same.tolist() == [True, True, False, False, True, True, False, False]


def test_the_oldest_turn_of_the_context_counts(model):
    contexts = ([[(word, 0)], [(5, 0)], [(6, 0)]] for word in (3, 4))
    assert not torch.equal(*(probabilities(model, WORLD, turns, [], [7]) for turns in contexts))


def test_every_parameter_has_the_gradient_that_finite_differences_give(model):
    def loss():
        return losses_of(model, WORLD, TALKS[:2], extras_as_unk=True).sum()

    loss().backward()
    for name, parameter in model.named_parameters():
        direction = parameter.grad / parameter.grad.norm()
        with torch.no_grad():
            parameter += 1e-6 * direction
            above = loss()
            parameter -= 2e-6 * direction
            slope = (above - loss()) / 2e-6
            parameter += 1e-6 * direction
        assert slope.item() == pytest.approx(parameter.grad.norm().item(), 1e-4, 1e-7), name


def test_it_uses_the_sources_that_its_name_says(name, model):
    world = make_world(0)
    in_context, in_graph = VOCABULARY, VOCABULARY + 1
    world.graphs[1] = [(1, 1, 2, in_graph)]
    turns = [[(in_context, 0), (4, 1)]]
    copied = probabilities(model, world, turns, [], [in_context, in_graph, 5])
    world.entities = world.entities * 2
    reads_facts = copied[2] != probabilities(model, world, turns, [], [in_context, in_graph, 5])[2]
    assert (*(copied[:2] > 1e-15).tolist(), reads_facts) == {
        "seq2seq": (False, False, False),
        "hred": (False, False, False),
        "memnet": (False, False, True),
        "copynet": (False, True, True),
        "kcmc": (True, True, True),
        "no fusion": (True, True, True),
        "no graph_attention": (True, False, True),
        "no copying": (False, False, True),
    }[name]


def test_greedy_decoding_says_the_words_that_scoring_finds_likeliest(model):
    with torch.no_grad():
        model.mixture.w_1.bias[END] += 1.5  # So that responses end at different steps.
    generator = generator_of(model, WORLD)
    responses = generator(make_batch(WORLD, TALKS), Search(min_tokens=0, max_tokens=4))
    contexts = [talk.context(at) for talk in TALKS for at, _ in talk.responses]
    for turns, response in zip(contexts, responses, strict=True):
        said = [*(choice.word for choice in response), END][:4]
        for at, word in enumerate(said):
            scored = probabilities(model, WORLD, turns, said[:at], range(VOCABULARY + EXTRAS))
            assert scored.argmax() == word


def test_the_host_never_reads_what_the_device_holds(model):
    """Meta tensors have no values, so any read or misplaced tensor raises."""
    model, world = model.float().to("meta"), make_world(0, dtype=torch.float32)
    batch = make_batch(world, TALKS)
    losses = model(batch, Products(torch.float32))
    losses.sum().backward()
    assert losses.shape == batch.target_word.shape
    assert all(parameter.grad.is_meta for parameter in model.parameters())


@needs_cuda
def test_a_gpu_has_the_losses_and_gradients_of_the_cpu(model):
    def results():
        losses = losses_of(model, WORLD, TALKS)
        return losses, gradients(model, losses)

    on_cpu = results()
    model.cuda()
    assert_close(results(), on_cpu, rtol=1e-8, atol=1e-9, check_device=False)
