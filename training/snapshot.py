"""A corpus with its subgraphs in one file, for machines that cannot reach Neo4j.

The file is gzipped JSON. Tokens and triples are stored once each, and referred to by number.
"""

import gzip
import zlib
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from kcmc.errors import InputError
from kcmc.graph.triple import Subgraph, Triple
from kcmc.graph.words import normalise
from kcmc.loaders.dialogue import Speaker
from kcmc.training.corpus import Corpus, Preprocessing
from kcmc.training.examples import Line, Token
from kcmc.training.files import parse_model, replacing
from kcmc.training.memory import collector_paused
from kcmc.training.settings import Settings

FORMAT_VERSION = 1
SUFFIX = ".kcmc"
# The settings that decided what a snapshot holds. Any other can change when training from it.
FIXED_SETTINGS = (
    *("kbi", "history", "max_triples", "max_subjects", "min_count", "max_vocabulary"),
    *(
        "copy_only_names",
        "track_state",
        "learn_aliases",
        "order_results",
        "constraints",
        "order_by",
    ),
)

_StoredLine = tuple[Speaker, str, bool, list[int], list[int], list[int] | None, int]


class _Stored(BaseModel):
    format_version: int
    kb: str
    kb_fingerprint: str
    settings: Settings
    preprocessing: Preprocessing
    triples: list[Triple]
    kb_size: int
    """How many of `triples` are the KB's. The dialogues' own facts follow them."""
    subgraphs: dict[str, list[int]]
    vocabulary_links: dict[str, str]
    other_links: dict[str, str]
    tokens: list[Token]
    splits: dict[str, list[list[_StoredLine]]]


class FrozenKnowledge:
    edition = 1

    def __init__(self, stored: _Stored) -> None:
        self.name, self._fingerprint = stored.kb, stored.kb_fingerprint
        self._triples = stored.triples[: stored.kb_size]
        self._links = stored.other_links, stored.vocabulary_links
        self._subgraphs = {
            entity: tuple(stored.triples[number] for number in numbers)
            for entity, numbers in stored.subgraphs.items()
        }

    def refresh(self, max_age: float = 0.0) -> None:
        """A snapshot never changes."""

    def subgraphs(self, entities: Iterable[str]) -> dict[str, Subgraph]:
        return {entity: self._subgraphs.get(entity, ()) for entity in entities}

    def read_ahead(self, entities: Iterable[str]) -> dict[str, Subgraph]:
        return {}

    def entity_of(self, word: str, in_vocabulary: bool) -> str | None:
        return self._links[in_vocabulary].get(word)

    def triples(self) -> list[Triple]:
        return self._triples

    def fingerprint(self) -> str:
        return self._fingerprint


def is_snapshot(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


@collector_paused()
def write_snapshot(path: Path, corpus: Corpus, settings: Settings) -> None:
    knowledge, vocabulary = corpus.knowledge, corpus.preprocessing.vocabulary
    triples = {triple: number for number, triple in enumerate(knowledge.triples())}
    kb_size = len(triples)
    tokens: dict[Token, int] = {}

    def store(line: Line) -> _StoredLine:
        said, appended = (_numbers(part, tokens) for part in (line.said, line.appended))
        results = None if line.results is None else _numbers(line.results, triples)
        return line.speaker, line.text, line.is_target, said, appended, results, line.subjects_cut

    splits = {
        split: [list(map(store, example)) for example in examples]
        for split, examples in corpus.splits.items()
    }
    every_token = [part for token in tokens for part in (token, *token.parts)]
    subgraphs = knowledge.subgraphs(token.entity for token in every_token if token.entity)
    # Whatever can be copied is read back by the decoder, with a graph of its own.
    reached = [
        *(triple for graph in subgraphs.values() for triple in graph),
        *list(triples)[kb_size:],
    ]
    ends = sorted({end for triple in reached for end in (triple.head, triple.tail)})
    words = sorted({*vocabulary, *map(normalise, ends), *(token.word for token in every_token)})
    vocabulary_links = {w: e for w in vocabulary if (e := knowledge.entity_of(w, True))}
    other_links = {w: e for w in words if (e := knowledge.entity_of(w, False))}
    subgraphs |= knowledge.subgraphs(other_links.values())
    stored = _Stored.model_construct(
        format_version=FORMAT_VERSION,
        kb=knowledge.name,
        kb_fingerprint=knowledge.fingerprint(),
        settings=settings,
        preprocessing=corpus.preprocessing,
        subgraphs={entity: _numbers(graph, triples) for entity, graph in subgraphs.items()},
        triples=list(triples),
        kb_size=kb_size,
        vocabulary_links=vocabulary_links,
        other_links=other_links,
        tokens=list(tokens),
        splits=splits,
    )
    with replacing(path) as partial:
        partial.write_bytes(gzip.compress(stored.model_dump_json().encode(), 6, mtime=0))


@collector_paused()
def read_snapshot(path: Path) -> tuple[Corpus, Settings]:
    """The corpus, and the settings that it was made with."""
    try:
        content = gzip.decompress(path.read_bytes())
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole snapshot: {error}") from error
    stored = parse_model(_Stored, content, path, FORMAT_VERSION)
    token, triple = stored.tokens.__getitem__, stored.triples.__getitem__

    def restore(line: _StoredLine) -> Line:
        speaker, text, is_target, said, appended, results, cut = line
        facts = None if results is None else tuple(map(triple, results))
        tokens = tuple(map(token, said)), tuple(map(token, appended))
        return Line(speaker, text, is_target, *tokens, facts, cut)

    splits = {
        split: [tuple(map(restore, example)) for example in examples]
        for split, examples in stored.splits.items()
    }
    return Corpus(FrozenKnowledge(stored), stored.preprocessing, dict(splits)), stored.settings


def _numbers(items: Iterable, numbered: dict) -> list[int]:
    return [numbered.setdefault(item, len(numbered)) for item in items]
