"""One dialogue's text to linked tokens."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from kcmc.graph.linking import Lexicon, Span
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.graph.tokens import Piece, detokenize, tokenize
from kcmc.graph.triple import Triple
from kcmc.graph.words import link_key, normalise
from kcmc.loaders.dialogue import SILENCE
from kcmc.training.examples import Kind, Token
from kcmc.training.facts import DialogueFacts
from kcmc.training.task import Task


class Domain:
    """One edition of a KB, read with what is known of the task. With no task, all are words."""

    def __init__(self, kb: KnowledgeBase, task: Task | None) -> None:
        self.kb, self.edition, self.task = kb, kb.edition, task or Task()
        self.has_task = task is not None
        self.ordinary = frozenset(self.task.ordinary)
        self.lexicon = Lexicon(self.task.absent, self.task.aliases.items(), base=kb.lexicon)
        # Task-oriented dialogues say the same sentences over and over.
        self.spans = lru_cache(maxsize=4096)(partial(_spans, self.lexicon))


class Tagger:
    """Links the turns of one dialogue, to the KB and to the facts that its results have stated."""

    def __init__(self, domain: Domain, marks_names: bool) -> None:
        self.domain, self.facts = domain, DialogueFacts()
        self._marks_names = marks_names
        self._lexicon = Lexicon(base=domain.lexicon)
        self._own_keys: list[str] = []

    def add_results(self, results: Sequence[Triple]) -> None:
        self.facts.add(results)
        names = (end for triple in results for end in (triple.head, triple.tail))
        self._own_keys += map(link_key, self._lexicon.add(names))

    def tag(self, text: str, on_offer: Callable[[str], bool]) -> tuple[Token, ...]:
        """`on_offer` says whether the dialogue has brought up a name that is also a plain word."""
        key = link_key(text) if self._own_keys else ""
        names_own = any(own_key in key for own_key in self._own_keys)
        tokens: list[Token] = []
        for span, own in _spans(self._lexicon, text) if names_own else self.domain.spans(text):
            kind = self.kind(span.entity)
            if kind == "name" and span.entity and self._is_plain(own, span, on_offer):
                tokens += [_token(piece, None, "word", False) for piece in own]
            elif len(own) == 1:
                tokens.append(_token(own[0], span.entity, kind, span.is_name))
            else:
                whole = Piece(own[0].space, detokenize(own).lstrip())
                parts = tuple(_token(piece, span.entity, "word", False) for piece in own)
                tokens.append(_token(whole, span.entity, kind, True)._replace(parts=parts))
        return tuple(tokens)

    def token_of(self, entity: str) -> Token:
        return _token(Piece(" ", entity), entity, self.kind(entity), True)

    def predicates(self, entity: str | None) -> list[str]:
        """The predicates that `entity` is an object of, the KB's commonest first."""
        if entity is None:
            return []
        known = self.domain.kb.catalogue.predicates(entity)
        stated = [] if known else self.facts.about(entity)
        absent = self.domain.task.absent.get(entity)
        found = [*known, *(fact.relation for fact in stated if fact.tail == entity), absent]
        return [predicate for predicate in dict.fromkeys(found) if predicate]

    def is_subject(self, entity: str) -> bool:
        return entity in self.domain.kb.catalogue.subjects or any(
            fact.head == entity for fact in self.facts.about(entity)
        )

    def kind(self, entity: str | None) -> Kind:
        if entity is None or not self.domain.has_task:
            return "word"
        task, predicates = self.domain.task, self.predicates(entity)
        if any(predicate in task.constraints for predicate in predicates):
            return "value"
        identifies = any(predicate in task.identifying for predicate in predicates)
        return "name" if self._marks_names and (identifies or self.is_subject(entity)) else "word"

    def _is_plain(self, pieces: list[Piece], span: Span, on_offer: Callable[[str], bool]) -> bool:
        """Whether a word that matches a name is used in its everyday sense, like the verb "ask"."""
        if len(pieces) > 1 or normalise(pieces[0].text) not in self.domain.ordinary:
            return False
        return not (span.is_name and span.entity and on_offer(span.entity))


def _spans(lexicon: Lexicon, text: str) -> list[tuple[Span, list[Piece]]]:
    pieces = tokenize(text) or [Piece("", SILENCE)]
    spans = lexicon.link([piece.text for piece in pieces])
    return [(span, pieces[span.start : span.end]) for span in spans]


@lru_cache(maxsize=1 << 17)
def _token(piece: Piece, entity: str | None, kind: Kind, as_entity: bool) -> Token:
    """Cached, so that a corpus holds each distinct token once."""
    word = normalise(entity if entity and as_entity else piece.text)
    return Token(word, piece.text, piece.space, entity, kind)
