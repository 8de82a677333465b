import json
import shutil

import pytest
from command_support import call_kcmc
from hypothesis import given
from hypothesis import strategies as st

from kcmc.app import Bot, figure
from kcmc.errors import InputError
from kcmc.training import Settings
from kcmc.training.experiments import compare_models
from kcmc.training.experiments.comparison import VARIANTS
from kcmc.training.experiments.grid import cross_validation
from kcmc.training.run import Run

BRIEF = {"steps": 2, "hidden_size": 8, "word_size": 8, "entity_size": 4, "batch_size": 4}
BRIEF_OPTIONS = [f"--set={name}={value}" for name, value in BRIEF.items()]


def write_dialogues(path, dialogues):
    roles = ("user", "assistant")
    lines = (
        {"messages": [{"role": roles[at % 2], "content": text} for at, text in enumerate(turns)]}
        for turns in dialogues
    )
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.fixture(scope="module")
def files(tmp_path_factory, make_session_kb):
    folder = tmp_path_factory.mktemp("experiment")
    kb = make_session_kb([("alba", "food", "thai"), ("bruno", "food", "thai"), ("cy", "food", "x")])
    train = [["hello", "Hi there!", "thai please", "try alba"]] * 8
    test = [["Hello!", "hi there", "thai zzz", "try zzz or bruno"]]
    return write_dialogues(folder / "a.jsonl", train), write_dialogues(folder / "b.jsonl", test), kb


def compare(files, out, **options):
    train, test, kb = files
    return compare_models(train, test=test, kb=kb, out=out, **BRIEF | options)


@pytest.fixture(scope="module")
def compared(files, tmp_path_factory):
    out = tmp_path_factory.mktemp("comparison")
    return out, compare(files, out)


def test_every_model_is_scored_on_the_same_tokens_and_on_the_unseen_pairs(compared):
    out, summary = compared
    assert (summary.results.keys(), summary.missing) == (VARIANTS.keys(), [])
    for name, result in summary.results.items():
        test, unseen = result.figures["test"], result.figures["unseen"]
        assert (test["responses"], unseen["responses"], result.steps) == (2, 1, 2)
        assert test["unk_rate"] == 3 / 8
        assert test["perplexity"] < 100
        assert f"| `{name}` | {test['perplexity']:.2f} [" in (out / "results.md").read_text()
    assert len({Run(out / "runs" / name).settings.design for name in VARIANTS}) == len(VARIANTS)
    assert json.loads((out / "results.json").read_text())["results"].keys() == VARIANTS.keys()
    assert (out / "scores.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("name", ["hred", "copynet", "no-graph_attention"])
def test_a_baseline_chats_and_is_explained(compared, name):
    with Bot.load(compared[0] / "runs" / name) as bot:
        reply = bot.conversation().say("thai please")
    assert reply.text
    assert figure.explain(reply).axes


def test_shards_from_two_folders_add_up_to_the_whole(files, compared, tmp_path):
    only = ["seq2seq", "kcmc"]
    assert compare(files, tmp_path / "a", only=only, shard=(1, 2)).missing == ["kcmc"]
    assert compare(files, tmp_path / "b", only=only, shard=(2, 2)).missing == ["seq2seq"]
    shutil.copytree(tmp_path / "b/trials", tmp_path / "a/trials", dirs_exist_ok=True)
    merged = compare(files, tmp_path / "a", only=only)
    assert (merged.estimated_minutes, merged.missing) == (0, [])
    assert compare(files, tmp_path / "a", only=["kcmc"]).results == merged.results
    for name in only:
        assert merged.results[name].figures == compared[1].results[name].figures


def test_a_dry_run_estimates_and_writes_nothing(files, tmp_path):
    summary = compare(files, tmp_path / "new", only=["hred"], dry_run=True)
    assert summary.estimated_minutes > 0
    assert not (tmp_path / "new").exists()


def test_results_are_never_mixed_with_other_settings_or_files(files, compared, tmp_path):
    with pytest.raises(InputError, match="made with another steps"):
        compare(files, compared[0], steps=3)
    shutil.copytree(compared[0] / "trials", tmp_path / "trials")
    with pytest.raises(InputError, match=r"copynet\.json was made with another data_fingerprint"):
        compare((files[0], files[0], files[2]), tmp_path)
    (tmp_path / "results.md").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        compare(files, tmp_path)


def test_the_grid(files, tmp_path, capsys):
    train, _, kb = files
    options = "--kb", kb, "--out", tmp_path, "--folds=2", "--history=100", *BRIEF_OPTIONS
    results = json.loads(call_kcmc(capsys, "experiment", "kbi", train, *options, "--json").out)
    tokens = {name: r["figures"]["input_tokens"] for name, r in results["results"].items()}
    # "hello", then "thai please" with two subjects in two modes, and "hello" again in two.
    expected = {"none": (1 + 3) / 2, "all": (1 + 5) / 2, "intersect": (1 + 4) / 2}
    assert tokens == {f"{m}-100-fold{k}": n for m, n in expected.items() for k in (1, 2)}
    assert "| `all` | 3.0 ± 0.0 |" in call_kcmc(capsys, "experiment", "kbi", train, *options).out
    assert {"accuracy.png", "seconds.png"} <= {path.name for path in tmp_path.iterdir()}


@given(st.integers(2, 10), st.integers(0, 40))
def test_folds_test_each_dialogue_once_and_never_train_on_it(folds, more):
    dialogues = list(range(2 * folds + more))
    splits = cross_validation(dialogues, folds)
    assert sorted(d for fold in splits for d in fold["test"]) == dialogues
    for fold in splits:
        assert all(fold.values())
        assert sorted(fold["train"] + fold["valid"] + fold["test"]) == dialogues


def test_settings_that_a_model_cannot_follow_are_refused():
    assert Settings.of(model="seq2seq", kbi="intersect", history=50).preset == "small"
    with pytest.raises(InputError, match="copies from the context"):
        Settings.of("task", model="copynet")
    with pytest.raises(InputError, match="parts of model kcmc only"):
        Settings.of(model="hred", copying=False)
