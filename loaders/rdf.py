"""N-Triples and Turtle. A resource is named by its label, or else by the end of its IRI."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import rdflib
from rdflib.exceptions import ParserError
from rdflib.namespace import RDFS, SKOS
from rdflib.plugins.parsers.notation3 import BadSyntax
from rdflib.plugins.parsers.ntriples import W3CNTriplesParser
from rdflib.store import Store
from rdflib.term import BNode, Literal, Node

from kcmc.errors import InputError
from kcmc.graph.facts import MAX_NAME_LENGTH
from kcmc.loaders.kb_row import KbRow, Skipped
from kcmc.loaders.text import bad_line, read_lines

LABELS = (SKOS.prefLabel, RDFS.label)
MAX_CHARACTERS = 200_000_000  # Labels may come last, so the whole file is held in memory.

Statement = tuple[Node, Node, Node]

# A literal's text is its name: "007"^^xsd:integer stays 007, and an odd date is no fault.
rdflib.NORMALIZE_LITERALS = False
logging.getLogger("rdflib.term").setLevel(logging.ERROR)


class _Statements(Store):
    """Keeps the file's order, which rdflib's own stores do not."""

    def __init__(self) -> None:
        super().__init__()
        self.in_order: list[Statement] = []

    def add(self, triple: Statement, context: Any, quoted: bool = False) -> None:
        self.in_order.append(triple)

    def triple(self, subject: Node, predicate: Node, object_: Node) -> None:
        self.in_order.append((subject, predicate, object_))


def read_rdf(path: Path, format: str, language: str) -> Iterator[KbRow | Skipped]:
    statements = _parse(path, format)
    names = _names(statements, language)
    for number, (subject, predicate, object_) in enumerate(statements, 1):
        if not _is_in(language, object_):
            yield "other language"
        elif predicate in LABELS:
            yield "label, used as a name"
        elif subject not in names or not (object_ in names or isinstance(object_, Literal)):
            yield "blank node without a label"
        elif not 0 < len(tail := names.get(object_) or _one_line(object_)) <= MAX_NAME_LENGTH:
            yield "empty or overlong literal"
        else:
            yield number, names[subject], names[predicate], tail, None


def _parse(path: Path, format: str) -> list[Statement]:
    lines, size = [], 0
    for _, line in read_lines(path):
        lines.append(line)
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise InputError(f"{path}: RDF is limited to {MAX_CHARACTERS:,} characters a file")
    statements = _Statements()
    if format == "ntriples":
        parser = W3CNTriplesParser(statements)  # type: ignore[arg-type]
        for number, line in enumerate(lines, 1):
            try:
                parser.parsestring(line)
            except (ParserError, ValueError) as error:
                raise bad_line(path, number, "expected `subject predicate object .`") from error
        return statements.in_order
    try:
        rdflib.Graph(statements).parse(data="".join(lines), format="turtle", publicID="file:///")
    except BadSyntax as error:
        raise bad_line(path, error.lines + 1, f"not Turtle: {error._why}") from error
    except Exception as error:  # rdflib has no one error for a file that is cut short.
        raise InputError(f"{path} is not Turtle, or ends within a statement: {error}") from error
    return statements.in_order


def _names(statements: list[Statement], language: str) -> dict[Node, str]:
    labels: dict[Node, str] = {}
    for kind in LABELS:
        for subject, predicate, label in statements:
            if predicate == kind and _is_in(language, label) and _one_line(label):
                labels.setdefault(subject, _one_line(label))

    def name(resources: Iterator[Node]) -> dict[Node, str]:
        names = {
            node: labels.get(node) or _local_name(node)
            for node in dict.fromkeys(resources)
            if node in labels or not isinstance(node, Literal | BNode)
        }
        return _tell_apart(names)

    facts = [statement for statement in statements if statement[1] not in LABELS]
    predicates = name(predicate for _, predicate, _ in facts)
    return predicates | name(end for subject, _, object_ in facts for end in (subject, object_))


def _tell_apart(names: dict[Node, str]) -> dict[Node, str]:
    """Two cities called Paris must not become one entity: the second is `Paris (2)`."""
    taken, seen = set(names.values()), Counter[str]()
    for node, name in names.items():
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[node] = f"{name} ({seen[name]})"
    return names


def _is_in(language: str, node: Node) -> bool:
    tag = node.language if isinstance(node, Literal) else None
    return not tag or f"{tag}-".lower().startswith(f"{language}-".lower())


def _local_name(iri: Node) -> str:
    return _one_line(unquote(re.split(r"[/#]", str(iri).rstrip("/#"))[-1]))


def _one_line(text: object) -> str:
    return " ".join(str(text).split())
