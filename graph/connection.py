"""The one way into Neo4j: run a query from `cypher/` by its name."""

import os
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol, Self
from urllib.parse import quote, urlencode, urlsplit

import neo4j
from neo4j import exceptions

from kcmc.cypher import query
from kcmc.errors import GraphUnavailableError, InputError, KcmcError
from kcmc.graph.server import PrivateServer
from kcmc.graph.server_files import USERNAME

HOSTED_BROWSER = "https://browser.neo4j.io/"
ALL_RECORDS = -1


class RunQuery(Protocol):
    def __call__(self, name: str, /, **parameters: Any) -> list[neo4j.Record]: ...


class Database:
    """One Neo4j database. Threads may share it; it must not cross a fork."""

    def __init__(
        self,
        uri: str,
        username: str,
        password: str,
        database: str = "neo4j",
        browser: str | None = None,
    ) -> None:
        if "@" in uri:
            raise InputError("give the user in NEO4J_USERNAME and NEO4J_PASSWORD, not in the URI")
        try:
            if not uri.startswith(("bolt", "neo4j")):
                raise ValueError("it must start with bolt:// or neo4j://, or their +s forms")
            self.browser = browser or _usual_browser(uri)
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=(username, password),
                connection_timeout=2,
                connection_acquisition_timeout=5,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (exceptions.ConfigurationError, ValueError) as error:
            raise InputError(f"{uri!r} is not an address like bolt://HOST:7687: {error}") from error
        self.uri, self.username, self.name = uri, username, database
        # On a cluster, no read may be older than what this object has already seen.
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()

    def read(self, name: str, /, **parameters: Any) -> list[neo4j.Record]:
        return self._read(query(name), parameters)[0]

    def write(self, name: str, /, **parameters: Any) -> list[neo4j.Record]:
        """Run a query in a transaction of its own. It is never retried."""
        with self._session(neo4j.WRITE_ACCESS) as session:
            return list(session.run(query(name), parameters))

    def stream(self, cypher: str, /, **parameters: Any) -> Iterator[neo4j.Record]:
        """The records of a query given as text, one by one. The server refuses any write."""
        with self._session(neo4j.READ_ACCESS) as session:
            yield from session.run(cypher, parameters)

    @contextmanager
    def transaction(self) -> Iterator[RunQuery]:
        """A function like `write` whose queries commit together when the block ends."""
        with self._session(neo4j.WRITE_ACCESS) as session, session.begin_transaction() as open_:

            def run(name: str, /, **parameters: Any) -> list[neo4j.Record]:
                return list(open_.run(query(name), parameters))

            yield run

    def version(self) -> Hashable:
        """A value that changes whenever anyone commits a write to this database."""
        return self._read(query("ping"), {})[1].raw_values

    def browser_link(self, query: str) -> str:
        """Opens Neo4j Browser with `query` in its editor. `&` and `#` would cut it short."""
        # Browser looks for its arguments in the whole address. Behind `#` the query reaches no
        # web server, whose limit on a request would be 8 kB.
        login = self.uri.replace("://", f"://{quote(self.username, safe='')}@", 1)
        server = urlencode({"dbms": login, "db": self.name}, quote_via=quote)
        return f"{self.browser}?{server}#&cmd=edit&arg={quote(query, safe='')}"

    def close(self) -> None:
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read(
        self, cypher: str, parameters: dict[str, Any]
    ) -> tuple[list[neo4j.Record], neo4j.Bookmarks]:
        # Auto-commit takes one round trip, where `execute_query` takes two or three.
        with self._session(neo4j.READ_ACCESS) as session:
            try:
                records = list(session.run(cypher, parameters))
            except (exceptions.ServiceUnavailable, exceptions.SessionExpired) as error:
                if "defunct" not in str(error):
                    raise
                # A pooled connection from before a restart. The driver has now dropped them all.
                records = list(session.run(cypher, parameters))
            return records, session.last_bookmarks()

    @contextmanager
    def _session(self, access: str) -> Iterator[neo4j.Session]:
        try:
            with self._driver.session(
                database=self.name,
                default_access_mode=access,
                fetch_size=ALL_RECORDS,
                bookmark_manager=self._bookmarks,
            ) as session:
                yield session
        except (exceptions.Neo4jError, exceptions.DriverError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> KcmcError:
        if not isinstance(error, exceptions.Neo4jError):
            cause = str(error).partition("\n")[0].rstrip(":")
            return GraphUnavailableError(f"cannot reach Neo4j at {self.uri}: {cause}")
        code = error.code or ""
        if isinstance(error, exceptions.AuthError) or code.endswith("AuthenticationRateLimit"):
            return GraphUnavailableError(
                f"Neo4j at {self.uri} refused the password of user {self.username!r}; "
                "check NEO4J_USERNAME and NEO4J_PASSWORD"
            )
        if error.is_retryable() or code.endswith(("Terminated", "LockClientStopped")):
            return GraphUnavailableError(f"Neo4j at {self.uri} is not available: {error.message}")
        return KcmcError(f"Neo4j at {self.uri}: {error.message}")


def connect() -> Database:
    """The server at NEO4J_URI, or else the private one, which is started if need be."""
    if uri := os.environ.get("NEO4J_URI", "").strip():
        database = Database(
            uri,
            os.environ.get("NEO4J_USERNAME") or USERNAME,
            os.environ.get("NEO4J_PASSWORD", ""),
            os.environ.get("NEO4J_DATABASE") or "neo4j",
            os.environ.get("NEO4J_BROWSER_URL"),
        )
    else:
        server = PrivateServer()
        endpoints = server.start()
        database = Database(endpoints.bolt, USERNAME, server.password, browser=endpoints.browser)
    try:
        database.version()
    except KcmcError:
        database.close()
        raise
    return database


def use_or_connect(db: Database | None) -> AbstractContextManager[Database]:
    """The caller's database, left open, or else one that is closed when the block ends."""
    return nullcontext(db) if db else connect()


def _usual_browser(uri: str) -> str:
    address = urlsplit(uri)
    if "+s" in address.scheme:  # Aura and the like serve no Browser of their own.
        return HOSTED_BROWSER
    return f"http://{address.netloc.removesuffix(f':{address.port}')}:7474/browser/"
