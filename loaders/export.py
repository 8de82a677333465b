"""A KB as TSV, which `ingest` reads back, or as GraphML."""

import csv
import gzip
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from kcmc.errors import InputError
from kcmc.graph.triple import Triple
from kcmc.loaders.table import as_spreadsheet_text


def export(weights: Mapping[Triple, float], target: Path, format: str) -> None:
    """The file appears whole or not at all. A name that ends in `.gz` is gzipped."""
    if not target.parent.is_dir():
        raise InputError(f"{target.parent}: no such folder")
    opener = gzip.open if target.suffix.lower() == ".gz" else open
    with TemporaryDirectory(dir=target.parent, prefix=".export-") as folder:
        draft = Path(folder) / target.name
        with opener(draft, "wt", encoding="utf-8", newline="") as file:
            WRITERS[format](weights, file)
        draft.replace(target)


def write_tsv(weights: Mapping[Triple, float], file: TextIO) -> None:
    """The weight column is left out where every weight is 1."""
    width = 4 if any(weight != 1 for weight in weights.values()) else 3
    writer = csv.writer(file, delimiter="\t", lineterminator="\n")
    writer.writerow(["head", "relation", "tail", "weight"][:width])
    for triple, weight in weights.items():
        writer.writerow([*map(as_spreadsheet_text, triple), weight][:width])


def write_graphml(weights: Mapping[Triple, float], file: TextIO) -> None:
    import networkx

    graph = networkx.MultiDiGraph()
    for number, ((head, relation, tail), weight) in enumerate(weights.items()):
        graph.add_edge(head, tail, key=number, relation=relation, weight=weight)
    file.writelines(f"{line}\n" for line in networkx.generate_graphml(graph))


WRITERS = {"tsv": write_tsv, "graphml": write_graphml}
