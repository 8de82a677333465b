import csv
import gzip
import json

import pytest
from graph_support import AWKWARD_TRIPLES

from kcmc.errors import InputError
from kcmc.graph import facts
from kcmc.loaders.kbs import read_kb

CLEAN = {("O'Brien", "serves", "café"): 1.5, ("007", "is a", "null"): 2.0}
ROWS = "O'Brien,serves,café,1.5\n007,is a,null,2\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="kb.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found, skipped = read_kb(path, **options)
        return found.weights, dict(skipped)

    return read


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        ROWS.replace(",", "\t"),
        ROWS.replace(",", "|"),
        ROWS.replace(",", " , "),
        ROWS.replace("\n", "\r\n"),
        ROWS.replace("\n", "\r"),
        ROWS.replace("\n", ",,\n"),
        ROWS.rstrip(),
        "\ufeff" + ROWS,
        "\n,,,\n" + ROWS.replace("\n", "\n\n,,,\n"),
        "head,relation,tail,weight\n" + ROWS,
        "\ufeffSUBJECT, Predicate ,OBJECT,Weight (0-5)\r\n" + ROWS,
        "My KB, second draft\nExported in May,,,\n\nhead,relation,tail,weight\n" + ROWS,
        "sep=;\nhead;relation;tail;weight\nO'Brien;serves;café;1,5\n007;is a;null;2,000\n",
        "O'Brien;serves;café;1,5\n007;is a;null;2\n",
        '"O\'Brien","serves","café","1,5"\n"007","is a","null","2"\n',
        '"O\'Brien"\t"serves"\t"café"\t"1.5"\n"007"\t"is a"\t"null"\t"2"\n',
        "id,weight,tail,source,head,relation\n1,1.5,café,web,O'Brien,serves\n2,2,null,,007,is a\n",
        "head,relation,tail,weight\n" + ROWS.replace("\n007", "\nhead,relation,tail,weight\n007"),
        '{"Tail": "café", "head": "O\'Brien", "relation": "serves", "weight": 1.5}\n\n'
        '["007", "is a", "null", "2"]\n',
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read, text):
    assert read(text) == (CLEAN, {})


def test_gzip(read):
    assert read(gzip.compress(ROWS.encode()), "KB.CSV.GZ") == (CLEAN, {})
    with pytest.raises(InputError, match="gzip file is damaged"):
        read(gzip.compress(ROWS.encode())[:-10], "kb.csv.gz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no triples"),
        ("head,relation,tail\n", "holds no triples"),
        (ROWS + "a,b\n", "line 3: expected head, relation, tail"),
        (ROWS + "a,,c\n", "line 3: the relation is empty"),
        (ROWS + "a,b,c,1,5\n", "line 3: .* found 5 cell"),
        (ROWS + "Paris, France,is a,city\n", "line 3: the weight 'city' is not a number"),
        (ROWS + "a,b,c,nan\n", "line 3: the weight 'nan'"),
        (ROWS + "a,b,c,1e999\n", "line 3: the weight"),
        (ROWS + 'a,b,c,"1,234"\n', "line 3: .* ambiguous"),
        (ROWS + '"a,b,c\nd,e,f\n', "line 3: unexpected end"),
        (ROWS + '"a,b,c\nd",e,f\n', "line 3: the head holds a tab, a line break"),
        (ROWS + "a,b," + "c" * 1001, "line 3: the tail is longer than 1,000"),
        ("head,relation,tail\nParis, France,is a,city\n", "line 2: 4 cells under a header of 3"),
        ("My KB\n" + ROWS, "line 1: .*title needs a header"),
        ("My KB,,,\n" + ROWS, "line 1: .*title needs a header"),
        ("head,link,tail\na,b,c\n", "line 1: this looks like a header"),
        ("head,relation,tail,tail\na,b,c,d\n", "line 1: two columns"),
        ("a,b,c\nhead,relation,tail\nd,e,f\n", "line 1: a full row above the header"),
        ("a;b;c, d, e\n", "either ';' or ','"),
        (ROWS.encode() + "é,b,c".encode("latin-1"), "line 3: not UTF-8"),
        (ROWS.encode("utf-16"), "line 1: not UTF-8"),
        ('{"head": "a", "relation": "r", "tail": "b"}\n{"head": "a"', "line 2: expected one JSON"),
        ('{"head": "a", "tail": "b"}', "line 1: expected a head, a relation"),
        ('{"head": "a", "relation": "r", "tail": ["b"]}', "line 1: .*found a list"),
        ('{"head": "a", "relation": "r", "tail": null}', "line 1: the tail is empty"),
        ('{"head": "\\ud800", "relation": "r", "tail": "b"}', "line 1: the head holds"),
        ("1 a R_x b\n1 a R_y\n", "line 2: expected a number"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_bad_input_is_named_with_its_file_and_line(read, text, message):
    with pytest.raises(InputError, match=rf"kb\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("separator", ",;\t")
def test_awkward_names_in_tables(tmp_path, separator):
    triples = [triple for triple in AWKWARD_TRIPLES if not triple.head.startswith("'=")]
    with open(tmp_path / "kb.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(triples)
    assert list(read_kb(tmp_path / "kb.csv")[0].weights) == triples


def test_awkward_names_and_numbers_in_json_lines(read):
    text = "".join(f"{json.dumps(triple)}\n" for triple in AWKWARD_TRIPLES) + "[1.10, 2, true]"
    assert list(read(text, "kb.jsonl")[0]) == [*AWKWARD_TRIPLES, ("1.10", "2", "true")]


def test_quotes_in_unquoted_tsv_are_text(read):
    weights, _ = read('"Weird Al" Yankovic\tplays\t12" singles\n"open\tr\ta, b; c, d\n')
    assert list(weights) == [
        ('"Weird Al" Yankovic', "plays", '12" singles'),
        ('"open', "r", "a, b; c, d"),
    ]


def test_a_triple_of_header_words_is_a_triple(read):
    assert len(read("start,RelatedTo,end\nup,RelatedTo,down\n")[0]) == 2
    assert len(read("start,Antonym,end\n", format="head-first")[0]) == 1


def test_duplicates_keep_the_highest_weight(read):
    assert read("a,r,b\na,r,b,3\na,r,b,2\n") == ({("a", "r", "b"): 3.0}, {"duplicate": 2})


def test_other_column_orders(read):
    expected = {("hockey", "ReceivesAction", "play on ice"): 3.5}
    assert read("ReceivesAction\thockey\tplay on ice\t3.5\n")[0] == expected
    assert read("hockey\tplay on ice\tReceivesAction\t3.5\n")[0] == expected
    assert list(read("likes\tAda\ttea\n", format="relation-first")[0]) == [("Ada", "likes", "tea")]


@pytest.mark.parametrize("gap", [" ", "\t"])
def test_babi(read, gap):
    assert list(read(f"1 ask R_price{gap}cheap\r\n", "kb.txt")[0]) == [("ask", "R_price", "cheap")]


def test_conceptnet_dump(read):
    dump = "".join(
        f'/a/[x]\t/r/{relation}\t{start}\t{end}\t{{"weight": {weight}}}\n'
        for relation, start, end, weight in [
            ("IsA", "/c/en/cat/n/wn/animal", "/c/en/pet", 1),
            ("IsA", "/c/en/cat", "/c/en/pet/n", 2.5),
            ("dbpedia/genre", "/c/en/cat", "/c/en/show_tune", 0.5),
            ("Synonym", "/c/fr/chat", "/c/en/cat", 1),
            ("IsA", "/c/fr/chat", "/c/fr/animal", 1),
            ("IsA", "/c/enm/catte", "/c/enm/beste", 1),
            ("ExternalURL", "/c/en/cat", "http://example.org/cat", 1),
        ]
    )
    assert read(dump) == (
        {("cat", "IsA", "pet"): 2.5, ("cat", "dbpedia/genre", "show_tune"): 0.5},
        {"duplicate": 1, "other language": 3, "link to another site": 1},
    )
    assert read(dump, single_word=True)[1]["more than one word"] == 1
    assert list(read(dump, language="FR")[0]) == [("chat", "IsA", "animal")]
    with pytest.raises(InputError, match="line 8: the last column"):
        read(dump + '/a/[x]\t/r/IsA\t/c/en/a\t/c/en/b\t{"wei')


TURTLE = """
@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Q1 :P1 :Ile%20de%20France ; :code "007"^^<http://www.w3.org/2001/XMLSchema#integer> ;
    :motto "Floats"@en-GB, "Flotte"@fr ; :mayor [ :born 1959 ] .
:Q2 :P1 :Texas .
:Q1 rdfs:label "Parigi"@it, "Paris"@en .
:Q2 rdfs:label "Paris" .
:P1 rdfs:label "is in" .
"""


def test_turtle_takes_labels_as_names_and_keeps_namesakes_apart(read):
    weights, skipped = read(TURTLE, "kb.ttl")
    assert list(weights) == [
        ("Paris", "is in", "Ile de France"),
        ("Paris", "code", "007"),
        ("Paris", "motto", "Floats"),
        ("Paris (2)", "is in", "Texas"),
    ]
    assert skipped == {
        "other language": 2,
        "blank node without a label": 2,
        "label, used as a name": 3,
    }
    with pytest.raises(InputError, match="line 10: not Turtle"):
        read(TURTLE + ":a nowhere:b :c .", "kb.ttl")
    with pytest.raises(InputError, match="Turtle"):
        read(TURTLE + ":a :b", "kb.ttl")


def test_ntriples(read):
    text = (
        '_:x <http://example.org/p#knows> "caf\\u00e9" .\r\n# a comment\n'
        '_:x <http://www.w3.org/2000/01/rdf-schema#label> "東京" .\n'
    )
    assert list(read(text, "kb.nt")[0]) == [("東京", "knows", "café")]
    with pytest.raises(InputError, match="line 4: expected"):
        read(text + "<http://example.org/a> oops", "kb.nt")


@pytest.mark.parametrize("limit", ["MAX_RELATIONS", "MAX_TRIPLES"])
def test_limits_stop_the_reading(read, monkeypatch, limit):
    monkeypatch.setattr(facts, limit, 2)
    with pytest.raises(InputError, match="line 3: one load holds at most 2"):
        read("a,r,b\na,s,b\na,t,b\nnot read\n")


def test_options_that_do_not_apply_are_refused(read):
    with pytest.raises(InputError, match="unknown KB format"):
        read(ROWS, format="xlsx")
    with pytest.raises(InputError, match="--language is for"):
        read(ROWS, language="fr")
