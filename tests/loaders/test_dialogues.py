import gzip
import json
import subprocess
import sys
import zipfile

import pytest

from kcmc.errors import InputError
from kcmc.loaders.dialogue import SILENCE, Turn
from kcmc.loaders.dialogues import read_dialogues


def reply(text):
    return Turn("system", text, is_target=True)


BOOKING = (
    Turn("persona", "i am polite."),
    Turn("user", SILENCE),
    reply("Hello , there"),
    Turn("user", "cheap thai"),
    reply("api_call thai cheap"),
    Turn("user", SILENCE, results=()),
    reply("api_call cheap"),
    Turn("user", SILENCE, results=(("ask", "R_price", "cheap"), ("ask", "R_rating", "2"))),
    reply("try ask"),
)
NUMBERED = (
    "1 your persona: i am polite.\n2 \t Hello , there\n3 cheap thai\tapi_call thai cheap\n"
    "4 api_call no result\n5 <SILENCE>\tapi_call cheap\t\tno|api_call cheap\n"
    "6 ask R_price cheap\n7 ask R_rating 2\n8 __SILENCE__\ttry ask\n"
)
MESSAGES = [
    ("system", "i am polite."),
    ("assistant", "Hello , there"),
    ("user", "cheap thai"),
    ("assistant", "api_call thai cheap"),
    ("tool", ""),
    ("assistant", "api_call cheap"),
    ("tool", '[["ask", "R_price", "cheap"], ["ask", "R_rating", 2]]'),
    ("assistant", "try ask"),
]


def json_line(messages):
    return json.dumps({"messages": [{"role": r, "content": c} for r, c in messages]}) + "\n"


def table(separator):
    rows = [
        (text.replace('"', '""'), role.upper(), str(turn), dialogue)
        for turn, (role, text) in reversed(list(enumerate(MESSAGES, 5)))
        for dialogue in "ab"
    ]
    lines = [("Utterance", "Speaker", "Turn", "Dialogue ID"), *rows]
    return "Bookings\n\n" + "".join(separator.join(f'"{c}"' for c in row) + "\n" for row in lines)


@pytest.fixture
def read(tmp_path):
    def read(text, name="talk.txt", format=None):
        path = tmp_path / name
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return read_dialogues(path, format)

    return read


@pytest.mark.parametrize(
    "text",
    [NUMBERED * 2, json_line(MESSAGES) * 2, table(","), table(";"), table("\t")],
    ids=["numbered", "json", "commas", "semicolons", "tabs"],
)
def test_every_format_gives_the_same_dialogues_however_it_was_saved(read, text):
    assert read(text) == [BOOKING, BOOKING]
    assert read("\ufeff\r\n" + text.replace("\n", "\r\n\r\n"), "talk.txt.gz") == [BOOKING, BOOKING]


def test_tool_results_as_a_list_and_content_in_parts(read):
    messages = [("user", [{"type": "text", "text": "hi"}]), ("tool", [["a", "r", 1.5]])]
    assert read(json_line(messages)) == [
        (Turn("user", "hi"), Turn("user", SILENCE, results=(("a", "r", "1.5"),)))
    ]


def test_parlai_fields(read):
    text = (
        "text:your persona: i ski.\\npartner's persona: i surf.\\nhi\tlabels:a__PIPE__b|c\n"
        "text:bye\tlabels:ciao\tlabel_candidates:x|ciao\tepisode_done:True\n"
    )
    personas = Turn("persona", "i ski."), Turn("persona", "partner's persona: i surf.")
    turns = Turn("user", "hi"), reply("a|b"), Turn("user", "bye"), reply("ciao")
    assert read(text * 2) == [personas + turns] * 2


def test_dailydialog_as_text_as_zip_and_as_a_table_of_two_people(read, tmp_path):
    text = "I ’ m in . __eou__ Good , far.Can you ? __eou__ Yes __eou__\n"
    expected = [
        (Turn("user", "I ’ m in ."), reply("Good , far.Can you ?"), Turn("user", "Yes", True))
    ]
    assert read(text) == expected
    with zipfile.ZipFile(tmp_path / "test.zip", "w") as archive:
        archive.writestr("test/dialogues_act_test.txt", "1 2 1")
        archive.writestr("test/dialogues_test.txt", text)
    assert read_dialogues(tmp_path / "test.zip") == expected
    people = "dialogue;speaker;text\n1;B;I ’ m in .\n1;A;Good , far.Can you ?\n1;B;Yes\n"
    assert read(people) == expected


def test_system_is_the_bot_in_a_table_with_no_assistant(read):
    text = 'dialogue,role,text\n1,user,"two\nlines"\n1,system,fine\n'
    assert read(text) == [(Turn("user", "two\nlines"), reply("fine"))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "holds no dialogues"),
        ("just some prose\n", "no known dialogue format"),
        ("1 hi\tho\n2 lost its reply\n", "line 2: expected a turn"),
        ("1 hi\tho\nunnumbered\tline\n", "line 2: .*number"),
        ("a __eou__ b __eou__\nno marks\n", "line 2: expected turns"),
        ("text:hi\tlabels:ho\ntext:alone\n", "line 2: expected the fields"),
        (json_line(MESSAGES) + '{"messages": [', "line 2: expected one JSON"),
        ('{"turns": []}', "line 1: expected"),
        (json_line([("narrator", "hi")]), "line 1: the role 'narrator'"),
        (json_line([("user", None)]), "line 1: .*must be text"),
        (json_line([("assistant", " ")]), "line 1: the reply is empty"),
        (json_line([("tool", "sunny")]), "line 1: a tool message holds"),
        (json_line([("tool", [["a", "b"]])]), "line 1: a tool message holds"),
        ("dialogue,role,text\n1,user,hi, you\n", "line 2: 4 cells"),
        ("dialogue,role,text\n1,user,hi\n,bot,ho\n", "line 3: every row needs"),
        ("dialogue,role,text\n1,user,hi\n1,clerk,ho\n", "line 3: the role 'clerk'"),
        ("dialogue,role,text\n1,A,hi\n1,B,ho\n1,C,hu\n", "line 4: 'c' is a third"),
    ],
)
def test_bad_input_is_named_with_its_file_and_line(read, text, message):
    with pytest.raises(InputError, match=rf"talk\.txt.*{message}"):
        read(text)


def test_a_missing_file_a_damaged_zip_and_an_unknown_format(read, tmp_path):
    for name in ("missing.txt", "missing.zip"):
        with pytest.raises(InputError, match="no such file"):
            read_dialogues(tmp_path / name)
    with pytest.raises(InputError, match="not a zip"):
        read("text", "train.zip")
    with pytest.raises(InputError, match="unknown dialogue format"):
        read(NUMBERED, format="xml")


def test_reading_dialogues_needs_no_heavy_library():
    check = (
        "import sys, kcmc.loaders.dialogues;"
        "sys.exit(bool({'neo4j', 'spacy', 'torch'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(
    ("name", "dialogues", "targets"),
    [
        ("dailydialog/train.zip", 11_118, 76_053),
        ("dailydialog/test.zip", 1000, 6740),
        ("convai2/valid_self_original_no_cands.txt.gz", 1000, 7801),
        ("babi/dialog-babi-task6tst.txt.gz", 1117, 11_237),
    ],
)
def test_public_corpora(real_data, name, dialogues, targets):
    found = read_dialogues(real_data / name)
    assert len(found) == dialogues
    assert sum(turn.is_target for dialogue in found for turn in dialogue) == targets
