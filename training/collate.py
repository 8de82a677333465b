"""Linked dialogues to a batch: one query for their subgraphs, then PyG's tensors."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import torch
from torch import Tensor

from kcmc.graph.triple import Subgraph, Triple
from kcmc.models.batch import END, UNK, DialogueBatch, Subgraphs
from kcmc.training.corpus import Knowledge
from kcmc.training.examples import Line, Mark, Part, Token, context_of
from kcmc.training.facts import DialogueFacts
from kcmc.training.hiding import Hiding
from kcmc.training.packing import Graph, GraphPacker, Packed
from kcmc.training.settings import Settings
from kcmc.training.vectors import GraphVectors
from kcmc.training.vocabulary import UNKNOWN, UNSET

_SPEAKER_MARKS = {"user": (Mark.USER,), "system": (Mark.SYSTEM,), "persona": (Mark.PERSONA,)}
_WORDS_PER_CHUNK = 2048


@dataclass(frozen=True)
class Collated:
    """A batch, and what its numbers stand for."""

    batch: DialogueBatch
    tokens: list[Token]
    """The batch's tokens, as `batch.token_word` has them."""
    lines: list[Line]
    """The line behind each of the batch's turns."""
    graphs: list[Packed]
    extra_words: list[str]
    cuts: Counter[str]
    """What the limits left out."""

    def triple(self, index: int) -> Triple | None:
        """The batch's triple at `index`; None for Not-A-Fact."""
        graph = int(self.batch.graphs.edge_graph[index])
        triples = self.graphs[graph].triples
        return triples[index - int(self.batch.graphs.ptr[graph])] if triples else None

    def context_tokens(self, row: int) -> list[int]:
        batch = self.batch
        turns = batch.context_turn[batch.context_ptr[row] : batch.context_ptr[row + 1]]
        ends = zip(batch.turn_ptr[turns].tolist(), batch.turn_ptr[turns + 1].tolist(), strict=True)
        return [token for start, end in ends for token in range(start, end)]

    def far_words(self, row: int, among: set[str]) -> set[str]:
        """Those words that are far ends of the triples in a row's context."""
        graphs = {self._token_graphs[token] for token in self.context_tokens(row)}
        return set().union(*(among & self.graphs[graph].far_words for graph in graphs))

    @cached_property
    def _token_graphs(self) -> list[int]:
        return self.batch.token_graph.tolist()


class Collator:
    def __init__(
        self,
        knowledge: Knowledge,
        vocabulary: Sequence[str],
        vectors: GraphVectors,
        settings: Settings,
    ) -> None:
        self.knowledge, self.vocabulary, self.settings = knowledge, vocabulary, settings
        self.ids = {word: number for number, word in enumerate(vocabulary)}
        self.packer = GraphPacker(knowledge, vectors, self.ids, settings.role_vectors)

    def for_training(self, parts: Sequence[Part], seed: str) -> Collated:
        """Responses are cut to the limit, and `seed` decides which values and facts are hidden."""
        builder = _Builder(self, parts, self.settings.design.reads_triples)
        builder.hide(seed)
        return builder.with_targets(self.settings.max_tokens)

    def for_scoring(self, parts: Sequence[Part]) -> Collated:
        return _Builder(self, parts).with_targets(None)

    def for_generating(self, parts: Sequence[Part]) -> Collated:
        return _Builder(self, parts).without_targets()

    def vocabulary_graphs(self) -> Iterator[tuple[Subgraphs, Tensor]]:
        """The graph of each word of the vocabulary, a chunk of words at a time."""
        for start in range(0, len(self.vocabulary), _WORDS_PER_CHUNK):
            words = self.vocabulary[start : start + _WORDS_PER_CHUNK]
            entities = [self.knowledge.entity_of(word, True) for word in words]
            found = self.knowledge.subgraphs(filter(None, entities))
            graphs = [Graph(), *(Graph(name, found.get(name or "", ())) for name in entities)]
            packed = self.packer.prepare(graphs)
            self._fetch_far_ends(packed)
            yield self.packer.batch(graphs, packed), torch.arange(1, len(graphs))

    def read_ahead(self, parts: Sequence[Part]) -> None:
        """Fill the caches for generating in two queries, where each batch would take two."""
        examples = (part.example for part in parts)
        said = (token for example in examples for line in example for token in line.said)
        found = self.knowledge.read_ahead(token.entity for token in said if token.entity)
        self._fetch_far_ends(self.packer.prepare([Graph(*graph) for graph in found.items()]))

    def _fetch_far_ends(self, packed: Sequence[Packed]) -> None:
        """A copied word is read back with its own graph, which a reply should not wait for."""
        words = {word for graph in packed for _, word in graph.unknown}
        entities = (self.knowledge.entity_of(word, False) for word in sorted(words))
        self.knowledge.read_ahead(filter(None, entities))


class _Builder:
    def __init__(self, collator: Collator, parts: Sequence[Part], retrieves: bool = True) -> None:
        self._collator, self._parts, self._retrieves = collator, parts, retrieves
        self._design = collator.settings.design
        self._ids, self._settings = collator.ids, collator.settings
        self._cuts = Counter[str]()
        self._extras: dict[str, int] = {}
        self._hiding = Hiding()
        self._graphs: dict[Graph, int] = {Graph(): 0}
        self._turns: list[dict[int, list[Token]]] = []  # per part: a line's index -> its tokens
        self._contexts: list[list[int]] = []  # per row: its turns in the batch
        self._responses: list[Line | None] = []
        self._lay_out()
        self._tokens = [token for part in self._turns for turn in part.values() for token in turn]
        sizes = (len(turn) for part in self._turns for turn in part.values())
        self._turn_ptr = list(accumulate(sizes, initial=0))

    def hide(self, seed: str) -> None:
        self._hiding.draw(self._tokens, self._settings.hide_values, self._settings.hide_facts, seed)

    def with_targets(self, limit: int | None) -> Collated:
        responses = [line.said for line in self._responses if line]
        # What each word would read back is fetched now too, so that the batch needs one query.
        said = {part.word for tokens in responses for t in tokens for part in (t, *t.parts)}
        entity_of = self._collator.knowledge.entity_of
        read_back = {entity_of(word, False) for word in said}
        self._retrieve(filter(None, read_back))
        words, graphs, sizes = [], [], []
        feedback: dict[int, int] = {UNK: 0, END: 0}
        for row, response in enumerate(responses):
            targets = [*self._targets(response, row), (END, "")]
            if limit and len(targets) > limit + 1:
                self._cuts["response tokens"] += len(targets) - 1 - limit
                del targets[limit:]
            for number, word in targets:
                if number not in feedback:
                    feedback[number] = self._kb_graph(entity_of(word, number < len(self._ids)))
                words.append(number)
                graphs.append(feedback[number])
            sizes.append(len(targets))
        return self._finish(words, graphs, sizes, [])

    def without_targets(self) -> Collated:
        self._retrieve(())
        for packed in self._packed:
            for _, word in packed.unknown:
                self._extra(word)
        knowledge = self._collator.knowledge
        entities = [knowledge.entity_of(word, False) for word in self._extras]
        self._found |= knowledge.subgraphs(filter(None, entities))
        return self._finish([], [], [0] * len(self._contexts), list(map(self._kb_graph, entities)))

    def _lay_out(self) -> None:
        seen = 0
        for example, responses in self._parts:
            contexts = [context_of(example, at, self._settings.context_turns) for at in responses]
            lines = sorted({line for context in contexts for line in context})
            place = {line: seen + number for number, line in enumerate(lines)}
            seen += len(lines)
            self._turns.append({line: self._shown(example[line]) for line in lines})
            for at, context in zip(responses, contexts, strict=True):
                self._contexts.append([place[line] for line in context])
                self._responses.append(example[at] if at < len(example) else None)
                self._cuts["context turns"] += at - len(context)
                self._cuts["subjects"] += example[at - 1].subjects_cut

    def _shown(self, line: Line) -> list[Token]:
        """A turn's tokens as the encoder reads them."""
        limit = self._settings.max_tokens
        tokens = [
            part
            for token in line.said
            for part in (token.parts if token.parts and token.kind == "word" else (token,))
        ]
        self._cuts["context tokens"] += len(tokens[limit:])
        tokens = tokens[:limit]
        if (
            line.speaker == "system"
            and self._settings.track_state
            and self._settings.copy_only_names
        ):
            # A fact comes from the graph as it is now, never from what was said of it before.
            tokens = [
                token if self._is_free(token) else token._replace(word=UNKNOWN, kind="word")
                for token in tokens
            ]
        if self._settings.marks:
            tokens = [token._replace(marks=_SPEAKER_MARKS[line.speaker]) for token in tokens]
        return [*tokens, *line.appended]

    def _is_free(self, token: Token) -> bool:
        return token.kind == "value" or (token.kind == "word" and token.word in self._ids)

    def _retrieve(self, also: Iterable[str]) -> None:
        """Give each context token its word and its graph, with the facts known by its turn."""
        entities = (token.entity for token in self._tokens if token.entity)
        wanted = [*entities, *also]
        self._found: dict[str, Subgraph] = (
            self._collator.knowledge.subgraphs(wanted)
            if self._retrieves
            else dict.fromkeys(wanted, ())
        )
        self._token_graph: list[int] = []
        cap, marked = self._settings.max_triples, self._settings.marks
        for (example, _), turns in zip(self._parts, self._turns, strict=True):
            facts = DialogueFacts()
            numbers: dict[tuple[str | None, tuple[int, ...]], int] = {}
            for index in range(max(turns) + 1):
                if results := example[index].results:
                    facts.add(results)
                    numbers = {}
                for token in turns.get(index, ()):
                    key = entity, marks = token.entity, token.marks if marked else ()
                    if key not in numbers:
                        triples = facts.over(entity, self._found[entity], cap) if entity else ()
                        triples = self._hiding.thin(entity, triples)
                        numbers[key] = self._number(
                            Graph(entity if triples else None, triples, marks)
                        )
                        self._cuts["subgraphs at the cap"] += 0 < cap == len(triples)
                    self._token_graph.append(numbers[key])
        self._packed = self._collator.packer.prepare(list(self._graphs))
        self._token_word = [self._context_word(token) for token in self._tokens]

    def _context_word(self, token: Token) -> int:
        if token.word in self._ids and not self._hiding.is_unseen(token):
            return self._ids[token.word]
        return self._extra(token.word)

    def _targets(self, tokens: Sequence[Token], row: int) -> Iterator[tuple[int, str]]:
        """Each word's number: its own where it can be generated or copied, and else UNK's."""
        for token in tokens:
            word, known = token.word, self._ids.get(token.word)
            if (known is None or self._hiding.is_unseen(token)) and self._can_copy(word, row):
                yield self._extra(word), word
            elif token.kind == "name" and word in self._hiding.withheld:
                yield self._ids[UNSET], UNSET
            elif known is None and token.parts and token.kind != "name":
                yield from self._targets(token.parts, row)
            else:
                yield UNK if known is None else known, word

    def _can_copy(self, word: str, row: int) -> bool:
        number = self._extras.get(word) if self._design.copies_context else None
        from_graph = self._design.copies_triples and (
            word not in self._ids or word in self._hiding.values
        )
        return any(
            self._token_word[at] == number
            or (from_graph and word in self._packed[self._token_graph[at]].far_words)
            for turn in reversed(self._contexts[row])
            for at in range(self._turn_ptr[turn], self._turn_ptr[turn + 1])
        )

    def _extra(self, word: str) -> int:
        return self._extras.setdefault(word, len(self._ids) + len(self._extras))

    def _number(self, graph: Graph) -> int:
        return self._graphs.setdefault(graph, len(self._graphs))

    def _kb_graph(self, entity: str | None) -> int:
        triples = self._hiding.thin(entity, self._found[entity] if entity else ())
        return self._number(Graph(entity, triples)) if triples else 0

    def _finish(
        self, words: list[int], graphs: list[int], sizes: list[int], extra_graphs: list[int]
    ) -> Collated:
        packer, all_graphs = self._collator.packer, list(self._graphs)
        # Graphs that are only read back offer nothing to copy.
        read_back = packer.prepare(all_graphs[len(self._packed) :])
        packed = self._packed + [graph._replace(unknown=()) for graph in read_back]
        hidden = {
            self._ids[w]: self._extra(w) for w in sorted(self._hiding.values) if w in self._ids
        }
        columns = {
            "token_word": self._token_word,
            "token_graph": self._token_graph,
            "turn_ptr": self._turn_ptr,
            "context_turn": [turn for context in self._contexts for turn in context],
            "context_ptr": list(accumulate(map(len, self._contexts), initial=0)),
            "target_word": words,
            "target_graph": graphs,
            "target_ptr": list(accumulate(sizes, initial=0)),
            "extra_graph": extra_graphs,
        }
        batch = DialogueBatch(
            graphs=packer.batch(all_graphs, packed, self._extra, hidden),
            **{name: torch.tensor(values, dtype=torch.long) for name, values in columns.items()},
        )
        parts = zip(self._parts, self._turns, strict=True)
        lines = [part.example[index] for part, turns in parts for index in turns]
        return Collated(batch, self._tokens, lines, packed, list(self._extras), +self._cuts)
