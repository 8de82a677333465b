"""`kcmc data`: the public data sets."""

from pathlib import Path
from typing import Annotated

import typer

from kcmc.app.output import JsonFlag, note, print_json

app = typer.Typer(help="Download public data, and look at dialogues.", no_args_is_help=True)


@app.command("list")
def list_datasets(as_json: JsonFlag = False) -> None:
    """List the data sets that `kcmc data get` knows."""
    from dataclasses import asdict

    from kcmc.loaders.datasets import DATASETS

    if as_json:
        print_json({"datasets": [{"name": name} | asdict(data) for name, data in DATASETS.items()]})
        return
    for name, dataset in DATASETS.items():
        print(f"{name:18} {dataset.licence:16} {dataset.about} ({dataset.credit})")


@app.command()
def get(
    name: Annotated[str, typer.Argument(help="One of `kcmc data list`.")],
    out: Annotated[Path, typer.Option(help="The set gets a folder in here.")] = Path("data"),
    mirror: Annotated[
        str | None, typer.Option(help="The address of another folder with the same files.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download a data set, check it and unpack it."""
    from kcmc.loaders.datasets import fetch, find_dataset

    dataset = find_dataset(name)
    note(f"{dataset.about} ({dataset.credit}). Licence: {dataset.licence}.")
    files = [str(path) for path in fetch(dataset, out / name.lower(), mirror)]
    if as_json:
        print_json({"licence": dataset.licence, "files": files})
    else:
        print(*files, sep="\n")
