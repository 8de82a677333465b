"""`kcmc experiment`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kcmc.app.commands import options
from kcmc.app.output import JsonFlag, KbOption, note, print_json
from kcmc.errors import InputError

if TYPE_CHECKING:
    from kcmc.training.experiments.trials import Summary

app = typer.Typer(help="Reproduce a paper's experiment.", no_args_is_help=True)

Out = Annotated[Path, typer.Option(help="The folder for results and runs; a rerun goes on there.")]
Shard = Annotated[str, typer.Option(metavar="I/N", help="Run only the I-th of every N trials.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say how long it would take.")]


@app.command()
def kcmc(
    file: options.TrainingFile,
    out: Out,
    valid: Annotated[
        Path | None, typer.Option(help="By default, every twentieth training dialogue.")
    ] = None,
    test: Annotated[Path | None, typer.Option(help="The dialogues to score.")] = None,
    kb: options.OptionalKb = None,
    preset: Annotated[str | None, typer.Option(help="small, the default, or paper.")] = None,
    changes: options.Changes = None,
    only: Annotated[
        list[str] | None, typer.Option(help="A trial to run, such as hred or no-copying.")
    ] = None,
    format: options.DialogueFormat = None,
    shard: Shard = "1/1",
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """The KCMC paper's Table II: KCMC, four baselines and three ablations."""
    from kcmc.training.experiments import compare_models

    summary = compare_models(
        file,
        out=out,
        valid=valid,
        test=test,
        kb=kb,
        format=format,
        only=only or (),
        shard=_shard(shard),
        dry_run=dry_run,
        **options.settings_from(changes, preset=preset),
    )
    _show(summary, out, dry_run, as_json)


@app.command()
def kbi(
    files: Annotated[list[Path], typer.Argument(help="The dialogues to cross-validate on.")],
    kb: KbOption,
    out: Out,
    folds: Annotated[int, typer.Option(min=2, help="How many folds.")] = 5,
    history: Annotated[
        list[int] | None,
        typer.Option(min=0, max=100, help="A percentage; by default 0, 10, 25, 50, 75 and 100."),
    ] = None,
    changes: options.Changes = None,
    format: options.DialogueFormat = None,
    shard: Shard = "1/1",
    dry_run: DryRun = False,
    as_json: JsonFlag = False,
) -> None:
    """The KB-integration paper's Figures 3 and 4: three modes at each amount of history."""
    from kcmc.training.experiments.grid import HISTORIES, compare_integration

    summary = compare_integration(
        files,
        kb=kb,
        out=out,
        folds=folds,
        histories=history or HISTORIES,
        format=format,
        shard=_shard(shard),
        dry_run=dry_run,
        **options.settings_from(changes),
    )
    _show(summary, out, dry_run, as_json)


def _shard(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)/(\d+)", text.strip())):
        raise InputError(f"--shard {text}: write it as I/N, such as 1/4")
    return int(found[1]), int(found[2])


def _show(summary: "Summary", out: Path, dry_run: bool, as_json: bool) -> None:
    if as_json:
        print_json(summary.model_dump(mode="json"))
    elif summary.results and not dry_run:
        print((out / "results.md").read_text(encoding="utf-8"))
        note(f"It is all in {out}. Of the trials asked for, {len(summary.missing)} are missing.")
