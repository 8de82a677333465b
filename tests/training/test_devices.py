"""Work from a stored snapshot, as on a cluster's node: no test here needs Neo4j.

The snapshot holds 40 generated dialogues of `kcmc.app.samples`, at preset `task`.
"""

import json
import os
from pathlib import Path

import pytest
import torch
from command_support import run_kcmc
from model_support import needs_cuda
from safetensors.torch import load_file
from torch.testing import assert_close

from kcmc.training import evaluate, train

SNAPSHOT = Path(__file__).with_name("stored") / "generated-format-1.kcmc"


def kcmc(folder, *arguments, **environment):
    """The command where importing neo4j or spaCy fails, in its subprocesses too."""
    for library in ("neo4j", "spacy"):
        (folder / f"{library}.py").write_text("raise ImportError")
    path = os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = os.environ | environment | {"PYTHONPATH": path}
    return json.loads(run_kcmc(*arguments, "--json", env=environment).stdout)


def test_bench_times_a_snapshot_without_the_graphs_libraries(tmp_path):
    figures = kcmc(tmp_path, "bench", SNAPSHOT, "--preset=task", "--steps=1", "--set=batch_size=4")
    assert figures["device"] == ("cuda" if torch.cuda.is_available() else "cpu")
    speeds = "train_target_tokens_per_s", "batch_replies_per_s", "single_reply_ms"
    assert all(figures[key] > 0 for key in speeds)


@needs_cuda
def test_a_run_from_a_gpu_has_learnt_and_scores_the_same_on_a_cpu(tmp_path):
    progress = train(SNAPSHOT, out=tmp_path, max_steps=60, precision="fp32")
    assert progress.device == "cuda"
    on_gpu = evaluate(tmp_path, SNAPSHOT, split="valid")
    assert on_gpu["perplexity"] < 3
    on_cpu = kcmc(tmp_path, "eval", tmp_path, SNAPSHOT, "--split=valid", CUDA_VISIBLE_DEVICES="")
    for metric in ("perplexity", "accuracy"):
        assert on_cpu[metric] == pytest.approx(on_gpu[metric], 1e-4)


@needs_cuda
def test_resuming_on_a_gpu_goes_on_with_the_same_dropout_and_optimiser(tmp_path):
    folders = unbroken, resumed = tmp_path / "unbroken", tmp_path / "resumed"
    losses = [train(SNAPSHOT, out=unbroken, max_steps=4, precision="fp32").loss]
    train(SNAPSHOT, out=resumed, max_steps=2, precision="fp32")
    losses.append(train(SNAPSHOT, out=resumed, max_steps=4, resume=True).loss)
    assert losses[0] == pytest.approx(losses[1], 1e-4)
    random = (load_file(folder / "checkpoint.safetensors")["random"] for folder in folders)
    assert_close(*random)
