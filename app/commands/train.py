"""`kcmc train`, `kcmc eval` and `kcmc snapshot`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from kcmc.app.commands import options
from kcmc.app.output import JsonFlag, KbOption, report
from kcmc.errors import InputError

ValidOption = typer.Option(help="The dialogues that checkpoints are chosen on.")


def train(
    file: options.TrainingFile,
    out: Annotated[Path, typer.Option(help="The run folder to write.")],
    valid: Annotated[Path | None, ValidOption] = None,
    kb: options.OptionalKb = None,
    model: Annotated[
        str | None, typer.Option(help="kcmc, or a baseline: seq2seq, hred, memnet or copynet.")
    ] = None,
    preset: options.Preset = None,
    kbi: options.KbiOption = None,
    history: options.History = None,
    seed: Annotated[int | None, typer.Option(help="Seeds weights, order and dropout.")] = None,
    changes: options.Changes = None,
    format: options.DialogueFormat = None,
    max_steps: Annotated[int | None, typer.Option(min=1, help="Stop after this step.")] = None,
    max_minutes: Annotated[
        float | None, typer.Option(min=0.001, help="Stop after this much training in all.")
    ] = None,
    checkpoint_seconds: Annotated[
        float, typer.Option(min=0, help="The time between checkpoints.")
    ] = 120.0,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run in --out.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that run.")] = False,
    no_cache: options.NoCache = False,
    as_json: JsonFlag = False,
) -> None:
    """Train a model against live queries, or from a snapshot."""
    from kcmc.training import train

    progress = train(
        file,
        out=out,
        valid=valid,
        kb=kb,
        format=format,
        max_steps=max_steps,
        max_minutes=max_minutes,
        checkpoint_seconds=checkpoint_seconds,
        resume=resume,
        overwrite=overwrite,
        cache=not no_cache,
        **options.settings_from(
            changes, model=model, preset=preset, kbi=kbi, history=history, seed=seed
        ),
    )
    if os.environ.get("RANK", "0") == "0":
        shown = progress.model_dump(mode="json", exclude={"validated_step"})
        report({"run": str(out), **shown}, as_json)


def evaluate(
    run: options.RunArgument,
    file: Annotated[Path, typer.Argument(help="The dialogues to score, or a snapshot.")],
    kb: options.OtherKb = None,
    format: options.DialogueFormat = None,
    split: Annotated[str, typer.Option(help="Which split of a snapshot.")] = "test",
    responses: Annotated[Path | None, typer.Option(help="Write them here as JSON Lines.")] = None,
    beams: options.Beams = 1,
    temperature: options.Temperature = 0.0,
    top_p: options.TopP = 1.0,
    no_repeat: options.NoRepeat = 0,
    seed: options.SampleSeed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Generate every response from its gold history, and score them."""
    from kcmc.training import evaluate

    search = options.search_from(beams, temperature, top_p, no_repeat, seed)
    figures = evaluate(
        run, file, kb=kb, format=format, split=split, search=search, responses=responses
    )
    report(figures, as_json)


def snapshot(
    file: options.DialogueFile,
    valid: Annotated[Path, ValidOption],
    kb: KbOption,
    out: Annotated[Path, typer.Option(help="The file to write; its name ends in .kcmc.")],
    test: Annotated[Path | None, typer.Option(help="Test dialogues to include.")] = None,
    preset: options.Preset = None,
    kbi: options.KbiOption = None,
    history: options.History = None,
    changes: options.Changes = None,
    format: options.DialogueFormat = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Write a corpus with its subgraphs to one file, to train and evaluate without Neo4j."""
    from kcmc.training.settings import Settings
    from kcmc.training.snapshot import SUFFIX, is_snapshot, write_snapshot
    from kcmc.training.sources import open_live

    if not is_snapshot(out):
        raise InputError(f"--out {out}: a snapshot's name ends in {SUFFIX}")
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists; add --overwrite to replace it")
    settings = Settings.of(
        **options.settings_from(changes, preset=preset, kbi=kbi, history=history)
    )
    files = {"train": file, "valid": valid} | ({"test": test} if test else {})
    out.parent.mkdir(parents=True, exist_ok=True)
    with open_live(files, kb, settings, format=format) as corpus:
        write_snapshot(out, corpus, settings)
    sizes = {split: len(examples) for split, examples in corpus.splits.items()}
    report({"snapshot": str(out), "bytes": out.stat().st_size, "dialogues": sizes}, as_json)
