import pytest
import torch
from model_support import (
    VOCABULARY,
    Talk,
    gradients,
    losses_of,
    make_batch,
    make_model,
    make_talk,
    make_world,
    needs_cuda,
)
from plain_equations import PlainKCMC
from torch.testing import assert_close

from kcmc.models.batch import UNK
from kcmc.models.products import Products


@pytest.mark.parametrize(
    ("seed", "layers", "marks", "with_facts"),
    [(0, 2, 0, True), (1, 1, 0, True), (2, 2, 4, True), (3, 2, 0, False), (4, 3, 0, True)],
)
def test_agrees_with_the_plain_equations_in_loss_and_gradients(seed, layers, marks, with_facts):
    model, world = make_model(seed, layers, marks), make_world(seed, with_facts)
    talks = [make_talk(world, 10 * seed + number) for number in range(3)]
    batched, plain = losses_of(model, world, talks), PlainKCMC(model, world).losses(talks)
    assert_close(batched, plain, rtol=1e-9, atol=1e-9)
    assert_close(gradients(model, batched), gradients(model, plain), rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-4), (torch.bfloat16, 0.08)])
def test_fast_products_agree_with_double_precision(device, dtype, error):
    """Enough rows for the packed, the padded and the tall products."""
    exact_model, exact_world = make_model(), make_world(0)
    talks = [make_talk(exact_world, number) for number in range(30)]
    exact = losses_of(exact_model, exact_world, talks)
    model, world = make_model().float().to(device), make_world(0, dtype=torch.float32)
    fast = model(make_batch(world, talks), Products(dtype))
    assert (fast.cpu() - exact).norm() < error * exact.norm()
    found, expected = gradients(model, fast), gradients(exact_model, exact)
    for name, gradient in expected.items():
        assert (found[name].cpu() - gradient).norm() < 3 * error * gradient.norm(), name


@needs_cuda
def test_the_decoder_loop_never_waits_for_the_gpu(monkeypatch):
    model, world = make_model().float().cuda(), make_world(0, dtype=torch.float32)
    step, steps = model.step, []

    def strict_step(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            steps.append(step(*arguments))
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return steps[-1]

    monkeypatch.setattr(model, "step", strict_step)
    losses_of(model, world, [make_talk(world, number) for number in range(3)])
    assert steps


def test_perplexity_counts_a_copied_word_as_unk():
    model, world = make_model(), make_world(0)
    talk = Talk([[(VOCABULARY, 1), (5, 0)]], [(1, [VOCABULARY]), (1, [UNK])])
    copied, unknown = losses_of(model, world, [talk], extras_as_unk=True)
    assert copied == unknown < losses_of(model, world, [talk]).min()
