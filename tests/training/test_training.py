import json
import logging
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from command_support import KCMC, call_kcmc
from graph_support import cypher
from safetensors.torch import load_file
from torch.testing import assert_close

from kcmc.errors import InputError
from kcmc.graph.connection import connect
from kcmc.graph.server import PrivateServer
from kcmc.loaders.ingest import ingest
from kcmc.training import evaluate, evaluator, train
from kcmc.training.learner import Learner
from kcmc.training.run import Run

SMALL = {"hidden_size": 16, "word_size": 8, "entity_size": 8, "batch_size": 12, "max_tokens": 12}
SMALL_OPTIONS = [f"--set={name}={value}" for name, value in SMALL.items()]


def train_tiny(tiny, out, **options):
    files, kb = tiny
    return train(files.train, **{"valid": files.valid, "kb": kb, "out": out, **SMALL, **options})


def assert_same_state(first, second):
    states = (load_file(folder / "checkpoint.safetensors") for folder in (first, second))
    assert_close(*states, rtol=0, atol=0)


@pytest.fixture(scope="module")
def unbroken(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    train_tiny(tiny, out, kbi="intersect", max_steps=36)
    return out


def test_a_run_folder_holds_data_and_no_code(unbroken):
    assert {path.suffix for path in unbroken.glob("[!.]*.*")} == {".json", ".safetensors"}
    assert json.loads((unbroken / "settings.json").read_text())["format_version"] == 1
    assert list((unbroken / "logs").glob("events.out.tfevents.*"))


def test_resuming_after_kills_ends_as_an_unbroken_run(tiny, unbroken, tmp_path):
    files, kb = tiny
    command = [KCMC, "train", files.train, "--valid", files.valid, "--kb", kb, "--out", tmp_path]
    command += [*SMALL_OPTIONS, "--kbi=intersect", "--max-steps=36", "--checkpoint-seconds=0"]
    with subprocess.Popen([*command, "--resume"]) as process:
        # The kill comes while one checkpoint is being written over another.
        while process.poll() is None and not (
            (tmp_path / "checkpoint.safetensors").exists() and list(tmp_path.glob(".*.partial"))
        ):
            time.sleep(0.0005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert train_tiny(tiny, tmp_path, resume=True, max_steps=33).steps == 33
    assert train_tiny(tiny, tmp_path, resume=True, max_steps=36).steps == 36
    assert_same_state(tmp_path, unbroken)


def test_training_waits_for_a_restart_of_neo4j(tiny, unbroken, tmp_path, monkeypatch, caplog):
    monkeypatch.delenv("NEO4J_URI", raising=False)
    monkeypatch.setenv("KCMC_HOME", str(tmp_path / "home"))
    step, steps, restarts = Learner.step, [], []

    def interrupted_step(*arguments):
        steps.append(step(*arguments))
        if len(steps) == 5:
            PrivateServer().stop()
            restarts.append(subprocess.Popen([KCMC, "db", "start"]))
        return steps[-1]

    monkeypatch.setattr(Learner, "step", interrupted_step)
    try:
        ingest(tiny[0].kb, tiny[1])
        train_tiny(tiny, tmp_path / "run", kbi="intersect", max_steps=36, cache=False)
        assert restarts[0].wait() == 0
    finally:
        PrivateServer().stop()
    assert "waiting up to" in caplog.text
    assert_same_state(tmp_path / "run", unbroken)


def test_resuming_says_that_the_kb_has_changed(tiny, make_kb, tmp_path, caplog):
    ingest(tiny[0].kb, kb := make_kb())
    train_tiny(tiny, tmp_path, kb=kb, max_steps=1)
    train_tiny(tiny, tmp_path, kb=kb, max_steps=2, resume=True)
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]
    with connect() as db:
        cypher(db, "MATCH (e:KcmcEntity {kb: $kb, name: 'Thai'}) SET e.name = 'Lao'", kb=kb)
    train_tiny(tiny, tmp_path, kb=kb, max_steps=3, resume=True)
    assert "has changed since this run began" in caplog.text


def test_a_run_is_never_overwritten_or_changed_unasked(tiny, unbroken, tmp_path):
    before = {path: path.read_bytes() for path in unbroken.glob("*.*")}
    with pytest.raises(InputError, match="already holds a run"):
        train_tiny(tiny, unbroken)
    with pytest.raises(InputError, match="started with seed = 0"):
        train_tiny(tiny, unbroken, resume=True, seed=1)
    with pytest.raises(InputError, match="other dialogues"):
        train_tiny(tiny, unbroken, resume=True, valid=tiny[0].test)
    assert before == {path: path.read_bytes() for path in unbroken.glob("*.*")}
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        train_tiny(tiny, tmp_path, overwrite=True)


def test_batches_side_by_side_score_as_they_do_in_turn(tiny, unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluator, "_BATCH_SIZE", 2)
    cores, perplexities = torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            figures = evaluate(unbroken, tiny[0].valid, responses=tmp_path / str(threads))
            perplexities.append(figures["perplexity"])
    finally:
        torch.set_num_threads(cores)
    assert figures["responses"] > 12
    assert (tmp_path / "1").read_text() == (tmp_path / "3").read_text()
    assert perplexities[0] == pytest.approx(perplexities[1], rel=1e-4)


def test_early_stopping_keeps_the_best_weights(tiny, tmp_path):
    progress = train_tiny(tiny, tmp_path, learning_rate=0.5, validate_every=2, patience=2)
    assert progress.finished and progress.steps == progress.best_step + 4
    found = evaluate(tmp_path, tiny[0].valid)["perplexity"]
    assert found == pytest.approx(progress.validation["perplexity"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("settings.json", '{"format_version": 99}', "has format 99"),
        ("vocabulary.json", "{", "is damaged"),
        ("weights.safetensors", "cos\nsystem\n", "is damaged"),
    ],
)
def test_a_damaged_or_newer_run_is_refused(unbroken, tmp_path, name, content, message):
    for path in unbroken.glob("*.*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        Run(tmp_path).model()


FROM_A_SNAPSHOT = """
import json, sys
sys.modules["neo4j"] = sys.modules["spacy"] = None  # Importing either now fails.
from kcmc.training import evaluate, train
for snapshot, out in zip(sys.argv[1::2], sys.argv[2::2]):
    train(snapshot, out=out, max_steps=6)
    print(json.dumps(evaluate(out, snapshot, split="valid")))
"""


def test_a_snapshot_trains_and_scores_as_live_queries_do(tiny, tmp_path, capsys):
    (files, kb), jobs, live = tiny, [], []
    for preset in ("task", "small"):
        snapshot = tmp_path / f"{preset}.kcmc"
        options = "--valid", files.valid, "--kb", kb, "--preset", preset, *SMALL_OPTIONS
        call_kcmc(capsys, "snapshot", files.train, *options, "--out", snapshot)
        train_tiny(tiny, tmp_path / f"live-{preset}", preset=preset, max_steps=6)
        live.append(json.dumps(evaluate(tmp_path / f"live-{preset}", files.valid)))
        jobs += [snapshot, tmp_path / preset]
    printed = subprocess.check_output([sys.executable, "-c", FROM_A_SNAPSHOT, *jobs], cwd=tmp_path)
    assert printed.decode().splitlines() == live
    for preset in ("task", "small"):
        assert_same_state(tmp_path / preset, tmp_path / f"live-{preset}")
    with pytest.raises(InputError, match="made with max_triples = 20"):
        train(snapshot, out=tmp_path / "other", max_triples=5)


def test_two_processes_have_the_gradients_of_one(tiny, tmp_path):
    (files, kb), script = tiny, Path(__file__).with_name("two_processes.py")
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    subprocess.run(
        [sys.executable, *launch, script, files.train, files.valid, kb, tmp_path],
        check=True,
        env=os.environ
        | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"},
        cwd=tmp_path,
    )
    together, alone = (load_file(tmp_path / f"{name}.safetensors") for name in ("two", "one"))
    assert_close(together, alone, rtol=1e-4, atol=1e-7)
    assert len(load_file(tmp_path / "run/checkpoint.safetensors")["random"]) == 2
    assert evaluate(tmp_path / "run", files.valid)["responses"] > 0
