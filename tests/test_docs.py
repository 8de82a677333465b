"""The guide's commands and the Python page's code, run as they are written."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pytest
from command_support import call_kcmc

from kcmc.graph.writer import drop_kb

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def users_folder(database, tiny, tmp_path, monkeypatch):
    files = tiny[0]
    for path in (files.kb, files.train, files.valid):
        shutil.copy(path, tmp_path / path.name.removeprefix("generated-"))
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    drop_kb(database, "my-kb")


def test_the_guide(users_folder, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("hello\n"))
    printed = {}
    for line in "".join(blocks("guide.md", "sh")).splitlines():
        _, *arguments = shlex.split(line)
        brief = ["--max-steps=5"] if arguments[0] == "train" else []
        printed[arguments[0]] = call_kcmc(capsys, *arguments, *brief).out
    assert "subjects have price = cheap, cuisine = Italian" in printed["retrieve"]
    assert "constraints: ['cuisine', 'area', 'price']" in printed["data"]
    assert printed["chat"].startswith("bot> ")
    assert (users_folder / "responses.jsonl").stat().st_size


def test_the_python_page(users_folder):
    names = {}
    exec("".join(blocks("python.md", "python")), names)
    assert len(names["replies"]) == 2
    assert names["per_token"].shape == (len(names["batch"].token_word), 16)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, (page.name, target, anchor)
