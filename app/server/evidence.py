"""The `kcmc` field of a completion: the facts behind a reply, and on request its attention."""

from typing import Any

from kcmc.app.attention import Readout
from kcmc.app.reply import Reply
from kcmc.graph.browser import intersection_link, subgraph_link
from kcmc.graph.retrieval import KnowledgeBase
from kcmc.graph.triple import Subgraph
from kcmc.training.responding import Response

MAX_GRAPH_TRIPLES = 24
MAX_MATCHES = 20


def evidence(reply: Reply, words: int) -> dict[str, Any]:
    """For the first `words` words of the reply."""
    shown, matches = reply.tokens[:words], reply.matches
    named = {word.entity for word in shown}
    return reply.as_json() | {
        "text": "".join(word.space + word.text for word in shown),
        "tokens": [word._asdict() for word in shown],
        "triples": list(dict.fromkeys(word.triple for word in shown if word.triple)),
        "facts": {
            entity: triples
            for response in reply.responses
            for entity, triples in _facts(response).items()
            if entity in named
        },
        "matches": matches and {"subjects": matches.subjects[:MAX_MATCHES], "total": matches.total},
    }


def explanation(reply: Reply, found: dict[str, Any], kb: KnowledgeBase) -> dict[str, Any]:
    """What the page shows besides the evidence `found`: attention, and links into Neo4j Browser."""
    behind = [
        [word.triple] if word.triple else found["facts"].get(word.entity) for word in reply.tokens
    ]
    subjects = found["matches"]["subjects"] if found["matches"] and reply.constraints else ()
    return {
        "graphs": [_graph(Readout.of(response), kb) for response in reply.responses],
        "token_links": [
            subgraph_link(kb.db, kb.name, triples) if triples else None for triples in behind
        ],
        "matches_link": (
            intersection_link(kb.db, kb.name, subjects, reply.constraints) if subjects else None
        ),
    }


def _facts(response: Response) -> dict[str, Subgraph]:
    """The subgraph that the model read with each entity that it copied from the context."""
    collated = response.collated
    return {
        word.entity: collated.graphs[int(collated.batch.token_graph[choice.copied_from()])].triples
        for word, choice in zip(response.words, response.choices, strict=True)
        if word.entity and word.source == "context"
    }


def _graph(readout: Readout, kb: KnowledgeBase) -> dict[str, Any]:
    kept = readout.strongest_triples(MAX_GRAPH_TRIPLES)
    triples = [readout.triples[at] for at in kept]
    return {
        "triples": triples,
        "retrieved": len(readout.triples),
        "attention": readout.triple_weights[:, kept].round(4).tolist(),
        "link": subgraph_link(kb.db, kb.name, triples) if triples else None,
    }
