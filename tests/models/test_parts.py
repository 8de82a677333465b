import pytest
import torch
from torch import nn
from torch.testing import assert_close

from kcmc.models.dropout import Dropout
from kcmc.models.lstm import LstmLayer
from kcmc.models.one_row import OneRow
from kcmc.models.packing import Packing, pack, unpack
from kcmc.models.products import Products
from kcmc.models.ragged import Pairs, group_softmax
from kcmc.models.transe import train_transe


def test_group_softmax_is_a_dense_softmax_per_group():
    scores = torch.randn(6, dtype=torch.float64, requires_grad=True)
    group = torch.tensor([0, 0, 0, 1, 2, 2])
    dense = torch.cat([part.softmax(0) for part in scores.split([3, 1, 2])])
    assert_close(group_softmax(scores, group, 3), dense)
    assert torch.autograd.gradcheck(lambda values: group_softmax(values, group, 3), scores)


def test_the_lstm_is_torchs():
    layer, theirs = LstmLayer(3, 4).double(), nn.LSTM(3, 4).double()
    with torch.no_grad():
        theirs.bias_hh_l0.zero_()
        ours = layer.input.weight, layer.input.bias, layer.recurrent.weight
        for name, value in zip(("weight_ih_l0", "bias_ih_l0", "weight_hh_l0"), ours, strict=True):
            getattr(theirs, name).copy_(value.roll(-4, 0))  # torch has the output gate last
    inputs = torch.randn(8, 3, dtype=torch.float64)
    packing = Packing.of(Pairs.spanning(torch.tensor([0, 2, 7, 8]), torch.arange(3)))
    states = layer(layer.input(pack(inputs, packing)), packing, Products(torch.float64))
    expected = torch.cat([theirs(sequence)[0] for sequence in inputs.split([2, 5, 1])])
    assert_close(unpack(states, packing), expected)


def test_runs_that_keep_no_gradient_share_buffers_and_not_results():
    torch.manual_seed(0)
    layers, products = [LstmLayer(4, 4).double() for _ in range(2)], Products(torch.float64)
    packing = Packing.of(Pairs.spanning(torch.tensor([0, 2, 7, 8]), torch.arange(3)))

    def states_of(inputs):
        for layer in layers:
            inputs = layer(layer.input(inputs), packing, products)
        return inputs

    for inputs in torch.randn(2, 8, 4, dtype=torch.float64):
        expected = states_of(inputs)
        with torch.no_grad():
            assert_close(states_of(inputs), expected)
    assert len(packing.spare) == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(1, 1), (5, 3), (256, 7), (700, 33)])
def test_one_row_gives_the_plain_product(dtype, shape):
    torch.manual_seed(0)
    matrix, row = torch.randn(shape).to(dtype), torch.randn(1, 2 * shape[1]).to(dtype)[:, ::2]
    assert_close(OneRow(matrix)(row), (row.double() @ matrix.double().T).to(dtype))


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout, ones = Dropout(0.1), torch.ones(999, 201)
    dropped = dropout(ones)
    assert float((dropped == 0).float().mean()) == pytest.approx(0.1, abs=0.003)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.005)
    assert dropout.eval()(ones) is ones


def test_transe_puts_a_tail_near_its_head_plus_its_relation():
    torch.manual_seed(0)
    heads = torch.arange(40).repeat(2)
    relations = torch.arange(2).repeat_interleave(40)
    tails = 40 + torch.where(relations == 0, heads % 4, 4 + heads % 5)
    entities, relation_vectors = train_transe(
        torch.stack([heads, relations, tails]), 49, 2, 16, 200
    )
    nearest = torch.cdist(entities[heads] + relation_vectors[relations], entities[40:]).argmin(1)
    assert (nearest + 40 == tails).float().mean() > 0.9
    assert_close(entities.square().mean(1), torch.ones(49))
