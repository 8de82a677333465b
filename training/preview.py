"""Text as a model would be given it, for people to look at."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kcmc.graph.connection import Database
from kcmc.graph.retrieval import KnowledgeBase, TokenGraph
from kcmc.graph.tokens import tokenize
from kcmc.graph.words import normalise
from kcmc.loaders.dialogue import Dialogue, Turn
from kcmc.loaders.dialogues import read_dialogues
from kcmc.training.examples import Example, Line, Part, Token
from kcmc.training.live import LiveKnowledge
from kcmc.training.metrics import Ratio
from kcmc.training.settings import Settings
from kcmc.training.sources import open_live


def graphs_for_run(
    db: Database, folder: Path, text: str, kb: str | None, max_triples: int | None
) -> tuple[KnowledgeBase, list[TokenGraph]]:
    """The graphs in the batch that a run gets for `text`, those of appended subjects included."""
    from kcmc.training.collate import Collator
    from kcmc.training.run import Run

    run = Run(folder)
    cap = run.settings.max_triples if max_triples is None else max_triples
    settings = run.settings.model_copy(update={"max_triples": cap})
    knowledge = LiveKnowledge.open(db, kb or run.manifest.kb, settings, run.preprocessing)
    line = knowledge.grounding().add(Turn("user", text))
    collator = Collator(knowledge, run.preprocessing.vocabulary, run.vectors(), settings)
    collated = collator.for_generating([Part((line,), (1,))])
    graphs = zip(collated.tokens, collated.batch.token_graph.tolist(), strict=True)
    return knowledge.kb, [
        TokenGraph(t.text, t.entity, collated.graphs[at].triples) for t, at in graphs
    ]


def preview(
    file: Path, kb: str | None, settings: Settings, limit: int, format: str | None = None
) -> dict[str, Any]:
    """Counts of the whole file, and its first `limit` dialogues. With no `kb`, nothing links."""
    if kb is None:
        examples, task = list(map(_unlinked, read_dialogues(file, format))), None
    else:
        with open_live({"train": file}, kb, settings, format=format) as corpus:
            examples, task = list(corpus.splits["train"]), corpus.preprocessing.task
    lines = [line for example in examples for line in example]
    linked = Ratio()
    for token in (token for line in lines for token in line.said):
        size = len(token.parts) or 1
        linked.add(size * (token.entity is not None), size)
    return {
        "dialogues": len(examples),
        "responses": sum(line.is_target for line in lines),
        "tokens": int(linked.denominator),
        "linked_share": linked.value if kb else None,
        "task": task
        and task.model_dump(include={"constraints", "identifying", "order", "aliases"}),
        "examples": [list(map(_shown, example)) for example in examples[:limit]],
    }


def describe(shown: dict[str, Any]) -> Iterator[str]:
    for example in shown["examples"]:
        for line in example:
            if line["results"] is not None:
                yield f"{'results':9} {line['results']} triples"
            words = (f"[{word}]" if entity else word for word, entity in line["tokens"])
            appended = f"  + {' '.join(line['appended'])}" if line["appended"] else ""
            yield f"{line['speaker'] + '*' * line['is_target']:9} {' '.join(words)}{appended}"
        yield ""
    yield "* is a response to learn, [...] links to the KB, and + is what KB integration appends."
    yield "{dialogues:,} dialogues, {responses:,} responses, {tokens:,} tokens".format(**shown)
    if shown["linked_share"] is not None:
        yield f"{shown['linked_share']:.1%} of the tokens link to the KB"
    for name, value in (shown["task"] or {}).items():
        yield f"{name}: {value}"


def _unlinked(dialogue: Dialogue) -> Example:
    def tokens(text: str) -> tuple[Token, ...]:
        return tuple(Token(normalise(piece.text), piece.text) for piece in tokenize(text))

    return tuple(
        Line(t.speaker, t.text, t.is_target, tokens(t.text), (), t.results) for t in dialogue
    )


def _shown(line: Line) -> dict[str, Any]:
    return {
        "speaker": line.speaker,
        "is_target": line.is_target,
        "tokens": [(token.word, token.entity) for token in line.said],
        "appended": [token.word for token in line.appended],
        "results": None if line.results is None else len(line.results),
    }
