"""`kcmc db`: the private Neo4j server."""

import os
from typing import Any

import typer

from kcmc.app.output import JsonFlag, note, report
from kcmc.errors import InputError

app = typer.Typer(help="Manage the private Neo4j server.", no_args_is_help=True)


@app.command()
def start(as_json: JsonFlag = False) -> None:
    """Start the server, downloading it on first use."""
    from kcmc.graph.server import PrivateServer

    if _own_server():
        raise InputError("NEO4J_URI selects your own server; unset it to use the private one")
    PrivateServer().start()
    report(_private_status(), as_json)


@app.command()
def stop(as_json: JsonFlag = False) -> None:
    """Stop the private server. Its data stays."""
    from kcmc.graph.server import PrivateServer

    note("Stopped the private Neo4j." if PrivateServer().stop() else "No private Neo4j is running.")
    report(_private_status(), as_json)


@app.command()
def status(as_json: JsonFlag = False) -> None:
    """Show where the server listens, and how to log in to Neo4j Browser."""
    report(_own_status() if _own_server() else _private_status(), as_json)


def _own_server() -> bool:
    return bool(os.environ.get("NEO4J_URI", "").strip())


def _own_status() -> dict[str, Any]:
    from kcmc.graph.connection import connect

    with connect() as db:
        return {"running": True, "bolt": db.uri, "browser": db.browser, "pid": None}


def _private_status() -> dict[str, Any]:
    from kcmc.graph.server import PrivateServer
    from kcmc.graph.server_files import USERNAME

    server = PrivateServer()
    endpoints = server.status()
    if endpoints is None:
        return {"running": False, "bolt": None, "browser": None, "pid": None}
    return {
        "running": True,
        "bolt": endpoints.bolt,
        "browser": endpoints.browser,
        "pid": endpoints.pid,
        "username": USERNAME,
        "password_file": str(server.password_file),
    }
