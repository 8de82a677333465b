"""Small random dialogues with graphs, as plain lists and as a batch."""

import random
from dataclasses import dataclass
from itertools import accumulate

import pytest
import torch

from kcmc.models.batch import END, NO_WORD, DialogueBatch, Subgraphs
from kcmc.models.decoding import Generator
from kcmc.models.design import DESIGNS
from kcmc.models.network import Network
from kcmc.models.products import Products
from kcmc.models.sizes import Sizes

VOCABULARY, EXTRAS, ENTITY, CONTEXT_TURNS = 12, 3, 4, 3

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@dataclass
class World:
    """Graph 0 is Not-A-Fact. A triple is (head, relation, tail, far word)."""

    entities: torch.Tensor
    relations: torch.Tensor
    graphs: list
    marks: list
    graph_of_word: list


@dataclass
class Talk:
    """Turns of (word, graph) pairs, and the responses as (index of the turn replaced, words)."""

    turns: list
    responses: list

    def context(self, at):
        return self.turns[max(0, at - CONTEXT_TURNS) : at]


def make_model(seed=0, layers=2, marks=0, dtype=torch.float64, design=DESIGNS["kcmc"]):
    torch.manual_seed(seed)
    model = Network(Sizes(VOCABULARY, 5, ENTITY, 6, layers, 0.0, marks, design)).to(dtype)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.mul_(3)  # Sharp attention shows mistakes that uniform attention hides.
    return model


def make_world(seed, with_facts=True, dtype=torch.float64):
    chance, generator = random.Random(seed), torch.Generator().manual_seed(seed)
    entities, relations = (torch.randn(n, ENTITY, generator=generator).to(dtype) for n in (8, 4))
    entities[0] = relations[0] = 0

    def triple():
        head, tail, word = *chance.sample(range(1, 8), 2), chance.randrange(3, VOCABULARY + EXTRAS)
        return head, chance.randrange(1, 4), tail, word

    graphs = [[(0, 0, 0, NO_WORD)]]
    graphs += [[triple() for _ in range(chance.randint(1, 4))] for _ in range(5 * with_facts)]
    marks = [[0, 0, 0]] + [[chance.randrange(4) for _ in range(3)] for _ in graphs[1:]]
    of_word = [0] * 3 + [chance.randrange(len(graphs)) for _ in range(3, VOCABULARY + EXTRAS)]
    return World(entities, relations, graphs, marks, of_word)


def make_talk(world, seed):
    chance = random.Random(seed)

    def turn():
        words = [chance.randrange(3, VOCABULARY + EXTRAS) for _ in range(chance.randint(1, 5))]
        return [(word, chance.randrange(len(world.graphs))) for word in words]

    talk = Talk([turn() for _ in range(chance.randint(1, 5))], [])
    for at in range(1, len(talk.turns) + 1):
        tokens = [token for turn in talk.context(at) for token in turn]
        far = [triple[3] for _, graph in tokens if graph for triple in world.graphs[graph]]
        sayable = [0, *range(3, VOCABULARY), *(word for word, _ in tokens), *far]
        talk.responses.append((at, [*chance.choices(sayable, k=chance.randint(0, 6)), END]))
    return talk


def offsets(runs):
    return torch.tensor(list(accumulate(map(len, runs), initial=0)))


def make_subgraphs(world):
    heads, relations, tails, far = torch.tensor([t for graph in world.graphs for t in graph]).T
    ptr = offsets(world.graphs)
    return Subgraphs(
        x=world.entities,
        relations=world.relations,
        edge_index=torch.stack([heads, tails]),
        edge_type=relations,
        edge_graph=torch.repeat_interleave(ptr.diff()),
        far_word=far,
        ptr=ptr,
        marks=torch.tensor(world.marks),
    )


def make_batch(world, talks):
    turns, contexts, targets = [], [], []
    for talk in talks:
        for at, words in talk.responses:
            contexts.append([len(turns) + n for n in range(max(0, at - CONTEXT_TURNS), at)])
            targets.append(words)
        turns += talk.turns
    token_word, token_graph = torch.tensor([token for turn in turns for token in turn]).T
    target_word = torch.tensor([word for words in targets for word in words])
    return DialogueBatch(
        graphs=make_subgraphs(world),
        token_word=token_word,
        token_graph=token_graph,
        turn_ptr=offsets(turns),
        context_turn=torch.tensor([turn for context in contexts for turn in context]),
        context_ptr=offsets(contexts),
        target_word=target_word,
        target_graph=torch.tensor(world.graph_of_word)[target_word],
        target_ptr=offsets(targets),
        extra_graph=torch.tensor(world.graph_of_word[VOCABULARY:]),
    )


def losses_of(model, world, talks, **options):
    return model(make_batch(world, talks), Products(world.entities.dtype), **options)


def generator_of(model, world):
    generator = Generator(model, world.entities.dtype)
    generator.learn_word_graphs(
        [(make_subgraphs(world), torch.tensor(world.graph_of_word[:VOCABULARY]))]
    )
    return generator


def gradients(model, losses):
    names, parameters = zip(*model.named_parameters(), strict=True)
    return dict(zip(names, torch.autograd.grad(losses.sum(), parameters), strict=True))
