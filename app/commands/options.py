"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kcmc.errors import InputError

if TYPE_CHECKING:
    from kcmc.models.search import Search


class Kbi(StrEnum):
    none = "none"
    all = "all"
    intersect = "intersect"


RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
DialogueFile = Annotated[Path, typer.Argument(metavar="FILE", help="A file of dialogues.")]
TrainingFile = Annotated[Path, typer.Argument(help="The training dialogues, or a snapshot.")]
OptionalKb = Annotated[str | None, typer.Option("--kb", help="The knowledge base's name.")]
DialogueFormat = Annotated[
    str | None, typer.Option("--format", help="The dialogues' format, if it is not recognised.")
]
OtherKb = Annotated[str | None, typer.Option("--kb", help="Another KB than the run's own.")]
Preset = Annotated[
    str | None,
    typer.Option(
        help="paper, small or task. The default is task for kcmc with --kbi intersect, else small."
    ),
]
KbiOption = Annotated[Kbi | None, typer.Option(help="Which subjects join a user's turn.")]
History = Annotated[
    int | None, typer.Option(min=0, max=100, help="The percentage of a turn carried to the next.")
]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other setting; see docs/training.md."),
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Query Neo4j for every batch.")]

Beams = Annotated[int, typer.Option(min=1, max=64, help="Beam search's width; 1 is greedy.")]
Temperature = Annotated[float, typer.Option(min=0, help="Above 0, words are sampled.")]
TopP = Annotated[float, typer.Option(min=0.01, max=1, help="Sample from this much probability.")]
NoRepeat = Annotated[int, typer.Option(min=0, help="Say no n-gram of this length twice.")]
SampleSeed = Annotated[int | None, typer.Option("--seed", min=0, help="Seeds the sampling.")]


def settings_from(changes: list[str] | None, **named: Any) -> dict[str, Any]:
    """Keywords for `Settings.of`, from `--set` and from the options that were given."""
    from kcmc.training.settings import Settings

    found: dict[str, Any] = {}
    for change in changes or ():
        name, equals, value = (part.strip() for part in change.partition("="))
        name = name.lower().replace("-", "_")
        if not equals or name not in Settings.model_fields:
            known = ", ".join(Settings.model_fields)
            raise InputError(f"--set {change}: write NAME=VALUE, where NAME is one of {known}")
        listed = tuple(filter(None, map(str.strip, value.split(","))))
        found[name] = listed if name == "constraints" else value
    given = {name: value for name, value in named.items() if value is not None}
    return found | {name: str(v) if isinstance(v, Kbi) else v for name, v in given.items()}


def search_from(
    beams: int, temperature: float, top_p: float, no_repeat: int, seed: int | None
) -> "Search":
    from kcmc.models.search import Search

    if beams > 1 and temperature:
        raise InputError("choose beam search (--beams) or sampling (--temperature), not both")
    return Search(beams=beams, temperature=temperature, top_p=top_p, no_repeat=no_repeat, seed=seed)
