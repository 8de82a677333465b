"""`kcmc bench`."""

from typing import Annotated

import typer

from kcmc.app.commands import options
from kcmc.app.output import JsonFlag, report


def bench(
    file: options.TrainingFile,
    kb: options.OptionalKb = None,
    preset: Annotated[str, typer.Option(help="paper, small or task.")] = "paper",
    steps: Annotated[int, typer.Option(min=1, help="How many batches to time.")] = 48,
    changes: options.Changes = None,
    format: options.DialogueFormat = None,
    decode: Annotated[bool, typer.Option(help="Time decoding as well as training.")] = True,
    no_cache: options.NoCache = False,
    as_json: JsonFlag = False,
) -> None:
    """Time the code that train, eval and chat run, retrieval and optimiser included."""
    from kcmc.app.bench import measure

    settings = options.settings_from(changes, preset=preset)
    report(measure(file, kb, settings, steps, format, decode=decode, cache=not no_cache), as_json)
