"""The `kcmc` command."""

import logging
import sys

import typer

from kcmc.app.commands import (
    bench,
    chat,
    data,
    db,
    demo,
    experiment,
    explain,
    inspect,
    kb,
    serve,
    train,
)
from kcmc.app.output import note
from kcmc.errors import KcmcError

app = typer.Typer(
    help="Dialogue models that answer from a Neo4j graph and show the fact behind each word.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(db.app, name="db")
data.app.command()(inspect.show)
app.add_typer(data.app, name="data")
app.add_typer(kb.app, name="kb")
app.add_typer(experiment.app, name="experiment")
app.command()(kb.ingest)
app.command()(train.train)
app.command("eval")(train.evaluate)
app.command()(train.snapshot)
app.command()(bench.bench)
app.command()(chat.chat)
app.command()(serve.serve)
app.command()(explain.explain)
app.command()(demo.demo)
app.command()(inspect.retrieve)
app.command()(inspect.augment)


def main(arguments: list[str] | None = None) -> None:
    logger, handler = logging.getLogger("kcmc"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="kcmc")
    except (KcmcError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
    finally:
        logger.removeHandler(handler)
