"""The commands that read, train and report, and what they say of bad input."""

import json
import subprocess
import sys
from urllib.parse import unquote

import pytest
from command_support import call_kcmc

TINY = ["--set=hidden_size=8", "--set=word_size=4", "--set=entity_size=4"]


def result(capsys, *arguments):
    return json.loads(call_kcmc(capsys, *arguments, "--json").out)


def test_help_loads_no_heavy_library(tmp_path):
    code = "import sys, kcmc.app.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split()
    assert not {"torch", "spacy", "neo4j", "numpy", "fastapi"} & set(loaded)


def test_retrieve_shows_each_tokens_graph(make_kb, capsys):
    kb = make_kb([("inn", "serves", "asian_oriental"), ("pub", "serves", "asian_oriental")])
    graphs = result(capsys, "retrieve", "Asian Oriental inns?", "--kb", kb, "--max-triples", 1)
    assert [(graph["token"], graph["triples"]) for graph in graphs["graphs"]] == [
        ("Asian Oriental", [["inn", "serves", "asian_oriental"]]),
        ("inns", [["inn", "serves", "asian_oriental"]]),
        ("?", []),
    ]


def test_retrieve_opens_an_intersection_in_browser(make_kb, capsys, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    kb = make_kb([("inn", "area", "north"), ("inn", "price", "low"), ("pub", "area", "north")])
    found = result(capsys, "retrieve", "north low", "--kb", kb, "--intersect", "--browser")
    assert (found["subjects"], opened) == (["inn"], [found["browser"]])
    assert "['inn','price','low']" in unquote(opened[0]) and "pub" not in unquote(opened[0])


def test_retrieve_with_a_run_includes_the_subjects_that_it_appends(demo_run, capsys):
    graphs = result(capsys, "retrieve", "Thai food", "--run", demo_run)["graphs"]
    assert [graphs[-1]["token"], "cuisine", "Thai"] in graphs[-1]["triples"]


def test_augment_writes_a_pair_a_line(make_kb, tmp_path, capsys):
    kb, file = make_kb([("inn", "area", "north")]), tmp_path / "talk.txt"
    file.write_text(
        "1 the north\tapi_call north\n2 inn R_area north\n3 <SILENCE>\ttry inn\n4 ok\tbye\n"
    )
    output = call_kcmc(capsys, "augment", file, "--kb", kb, "--kbi", "intersect", "--history", 100)
    assert list(map(json.loads, output.out.splitlines())) == [
        {"dialogue": 0, "turn": 0, "input": ["the", "north", "inn"], "response": "try inn"},
        {"dialogue": 0, "turn": 1, "input": ["ok", "inn"], "response": "bye"},
    ]


def test_data_show_gives_the_share_of_tokens_that_link(make_kb, tmp_path, capsys):
    kb, file = make_kb([("camp", "has", "tent")]), tmp_path / "talk.txt"
    file.write_text("We camp __eou__ In tents __eou__\n")
    assert result(capsys, "data", "show", file, "--kb", kb)["linked_share"] == 0.5
    assert "system*   in [tents]" in call_kcmc(capsys, "data", "show", file, "--kb", kb).out
    assert result(capsys, "data", "show", file)["responses"] == 1


def test_train_and_eval_report_their_figures(tiny, tmp_path, capsys):
    (files, kb), run, out = tiny, tmp_path / "run", tmp_path / "responses.jsonl"
    options = "--valid", files.valid, "--kb", kb, "--out", run, "--kbi=all", "--history=50", *TINY
    assert result(capsys, "train", files.train, *options, "--max-minutes", 0.001)["steps"] < 10
    figures = result(capsys, "eval", run, files.valid, "--responses", out)
    assert {"perplexity", "bleu", "accuracy", "entity_f1", "entity_score"} <= set(figures)
    assert figures["responses"] == len(out.read_text().splitlines()) > 0


def test_bench_has_the_yardsticks_keys(tiny, capsys):
    figures = result(capsys, "bench", tiny[0].valid, "--kb", tiny[1], "--steps", 1, *TINY)
    speeds = "train_target_tokens_per_s", "batch_replies_per_s", "single_reply_ms"
    sizes = "peak_rss_mb", "vocabulary", "target_tokens_per_epoch"
    assert all(figures[key] > 0 for key in (*speeds, *sizes))


def test_bench_reports_an_error_of_its_decoding_process_in_one_line(tmp_path, capsys):
    (snapshot := tmp_path / "cut.kcmc").write_text("half")
    (line,) = call_kcmc(capsys, "bench", snapshot, status=1).err.splitlines()
    assert "cut.kcmc is not a whole snapshot" in line


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--valid", "missing.txt"], "missing.txt"),
        (["--valid", "broken.jsonl"], "broken.jsonl:2"),
        (["--kb", "nowhere"], "no KB named 'nowhere'"),
        (["--preset", "huge"], "setting preset"),
        (["--set", "layers=0"], "setting layers"),
        (["--set", "colour=red"], "NAME is one of"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_run(
    tiny, tmp_path, monkeypatch, capsys, change, message
):
    files, kb = tiny
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.jsonl").write_text(files.valid.read_text().splitlines()[0] + "\n{oops\n")
    options = "--valid", files.valid, "--kb", kb, "--out", "run", *change
    (line,) = call_kcmc(capsys, "train", files.train, *options, status=1).err.splitlines()
    assert message in line.replace(", line ", ":")
    assert not (tmp_path / "run").exists()
