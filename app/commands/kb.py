"""`kcmc ingest` and `kcmc kb`: the knowledge bases in Neo4j."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from kcmc.app.output import JsonFlag, KbOption, note, print_json, report
from kcmc.errors import InputError

app = typer.Typer(help="List, inspect, export and drop knowledge bases.", no_args_is_help=True)

KbName = Annotated[str, typer.Argument(help="The knowledge base's name.")]


def ingest(
    file: Annotated[Path, typer.Argument(help="The triples, gzipped or not.")],
    kb: KbOption,
    format: Annotated[
        str | None,
        typer.Option(
            help="csv, tsv, head-first, relation-first, babi, conceptnet, jsonl, ntriples, turtle "
            "or cypher. By default the file's name and first line decide."
        ),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the KB, instead of adding to it.")
    ] = False,
    language: Annotated[
        str | None, typer.Option(help="The language to keep of ConceptNet or RDF; en by default.")
    ] = None,
    single_word: Annotated[
        bool, typer.Option("--single-word", help="Keep only triples between single words.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Load a knowledge base into Neo4j, all or nothing."""
    from kcmc.loaders.ingest import ingest

    result = ingest(
        file, kb, format=format, replace=replace, language=language, single_word=single_word
    )
    report(asdict(result), as_json)


@app.command("list")
def list_kbs(as_json: JsonFlag = False) -> None:
    """List the knowledge bases with their sizes."""
    from kcmc.graph.connection import connect
    from kcmc.graph.store import all_kb_stats

    with connect() as db:
        sizes = [
            {
                "name": name,
                "triples": kb.triples,
                "entities": kb.entities,
                "relations": kb.relations,
            }
            for name, kb in all_kb_stats(db).items()
        ]
    if as_json:
        print_json({"kbs": sizes})
    elif not sizes:
        note("There is no KB yet; load one with `kcmc ingest`.")
    else:
        print(f"{'triples':>9} {'entities':>9} {'relations':>9}  name")
        for size in sizes:
            print("{triples:9} {entities:9} {relations:9}  {name}".format_map(size))


@app.command()
def stats(name: KbName, as_json: JsonFlag = False) -> None:
    """Count a knowledge base's triples, entities and relations."""
    from kcmc.graph.connection import connect
    from kcmc.graph.store import kb_stats

    with connect() as db:
        figures = asdict(kb_stats(db, name))
    if as_json:
        print_json(figures)
        return
    by_relation = figures.pop("triples_by_relation")
    report(figures, as_json=False)
    print()
    for relation, triples in by_relation.items():
        print(f"{triples:9}  {relation}")


@app.command()
def export(
    name: KbName,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The file to write; by default, stdout.")
    ] = None,
    format: Annotated[
        Literal["tsv", "graphml"] | None,
        typer.Option(case_sensitive=False, help="By default tsv, unless --out ends in .graphml."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace --out if it exists.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a knowledge base's triples as TSV or GraphML."""
    from kcmc.graph.connection import connect
    from kcmc.graph.store import read_weights
    from kcmc.loaders.export import WRITERS, export
    from kcmc.loaders.text import format_suffix

    if as_json and not out:
        raise InputError("--json reports on a file that was written, so it needs --out")
    if out and out.exists() and not overwrite:
        raise InputError(f"{out} exists; pass --overwrite to replace it")
    format = format or ("graphml" if out and format_suffix(out) == ".graphml" else "tsv")
    with connect() as db:
        weights = read_weights(db, name)
    if out:
        export(weights, out, format)
        report({"file": str(out), "triples": len(weights)}, as_json)
    else:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        WRITERS[format](weights, sys.stdout)


@app.command()
def drop(
    name: KbName,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete a knowledge base, after asking."""
    from kcmc.graph.connection import connect
    from kcmc.graph.store import current_load
    from kcmc.graph.writer import drop_kb, tidy_kb

    with connect() as db:
        if not yes:
            # A name that is no KB gets an error, not a question; what a killed load left goes.
            tidy_kb(db, name)
            current_load(db, name)
            typer.confirm(f"Delete KB {name!r} for good?", abort=True, err=True)
        drop_kb(db, name)
    report({"dropped": name}, as_json)


@app.command()
def aliases(
    name: KbName,
    file: Annotated[Path, typer.Argument(help="CSV or TSV rows of alias, entity.")],
    as_json: JsonFlag = False,
) -> None:
    """Add other names by which entities are linked, such as center for centre."""
    from kcmc.graph.connection import connect
    from kcmc.loaders.aliases import load_aliases

    with connect() as db:
        report(load_aliases(db, name, file), as_json)
