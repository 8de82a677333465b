"""What the tests of the store and the loaders share."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from kcmc.graph.server import PrivateServer
from kcmc.graph.triple import Triple

AWKWARD_NAMES = [
    *(
        "null",
        "nan",
        "007",
        "1.10",
        "True",
        "O'Brien",
        "O’Brien",
        "café",
        "cafe\u0301",
        "東京",
        "🍜",
    ),
    *("back`tick", "``", "\\u0060", "\\u0027", "back\\", '"quoted"', 'say "hi"', "'single'"),
    *("x'}) DETACH DELETE n //", "`]->() DETACH DELETE n //", "$kb", "a&b#c?arg=d", "50% + 1"),
    *("a;b,c|d", "<b>&amp;", "=1+1", "'=1+1", "@home", "-ish", "-5", "#tag", "a:b"),
]
AWKWARD_TRIPLES = [Triple(name, name, f"{name} end") for name in AWKWARD_NAMES]


def password():
    return os.environ.get("NEO4J_PASSWORD") or PrivateServer().password


def cypher(db, text, **parameters):
    """Run any query, as a user would in Browser."""
    return db._driver.execute_query(text, parameters, database_=db.name).records


def node_count(db, kb):
    """Debris included."""
    return cypher(db, "MATCH (e:KcmcEntity {kb: $kb}) RETURN count(e)", kb=kb)[0][0]


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serving(folder, handler=QuietHandler):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
