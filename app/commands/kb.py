"""`kcmc ingest` and `kcmc kb`: the knowledge bases in Neo4j."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from kcmc.app.output import JsonFlag, KbOption, report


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
