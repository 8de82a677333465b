"""Links that open Neo4j Browser on a part of a KB."""

import re
from collections.abc import Iterable, Mapping

from kcmc.cypher import query
from kcmc.graph.connection import Database
from kcmc.graph.triple import Triple

# `&`, `#` and `?` mean something to Browser's address parser even when they are encoded, and
# its editor splits statements at `;`.
NOT_SAFE_IN_LINK = re.compile("[&#?;\x00-\x1f\x7f\x85\u2028\u2029]")


def subgraph_link(db: Database, kb: str, triples: Iterable[Triple]) -> str:
    """Opens a query for exactly these triples."""
    return db.browser_link(subgraph_query(kb, triples))


def intersection_link(
    db: Database, kb: str, subjects: Iterable[str], constraints: Mapping[str, str]
) -> str:
    """Opens the subjects of an intersection, each with the (predicate, object) pairs it met."""
    triples = (Triple(subject, *met) for subject in subjects for met in constraints.items())
    return subgraph_link(db, kb, triples)


def subgraph_query(kb: str, triples: Iterable[Triple]) -> str:
    """A link cannot carry parameters, so their values are written into the query."""
    rows = (f"[{','.join(map(_literal, triple))}]" for triple in dict.fromkeys(triples))
    values = {"kb": _literal(kb), "triples": f"[{','.join(rows)}]"}
    return re.sub(r"\$(\w+)", lambda parameter: values[parameter[1]], query("show_triples")).strip()


def _literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return "'" + NOT_SAFE_IN_LINK.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped) + "'"
