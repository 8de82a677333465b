"""`kcmc explain`."""

from pathlib import Path
from typing import Annotated

import typer

from kcmc.app.commands import options
from kcmc.app.output import JsonFlag, note, print_json
from kcmc.errors import InputError
from kcmc.loaders.dialogue import Turn


def explain(
    run: options.RunArgument,
    message: Annotated[
        list[str] | None,
        typer.Option("--message", "-m", help="What the user says next. The bot answers each."),
    ] = None,
    turn: Annotated[
        list[str] | None,
        typer.Option(help="A turn of either side. They alternate, and the last is the user's."),
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A file of dialogues.")] = None,
    dialogue: Annotated[int, typer.Option(min=1, help="Which dialogue of the file.")] = 1,
    response: Annotated[
        int | None,
        typer.Option(min=1, help="Which of its responses to generate; by default the last."),
    ] = None,
    format: options.DialogueFormat = None,
    out: Annotated[Path, typer.Option(help="A .png or .svg file.")] = Path("attention.png"),
    rows: Annotated[
        int, typer.Option(min=1, max=200, help="How many words, and triples, get a row.")
    ] = 12,
    max_triples: Annotated[
        int | None,
        typer.Option(min=0, help="Another cap on a token's triples than the run's; 0 lifts it."),
    ] = None,
    kb: options.OtherKb = None,
    as_json: JsonFlag = False,
) -> None:
    """Plot the attention and the gates behind each word of a reply."""
    if sum(map(bool, (message, turn, file))) != 1:
        raise InputError("give the dialogue in one way: --message, --turn or --file")
    history = _recorded(file, format, dialogue, response) if file else []

    from kcmc.app import figure
    from kcmc.app.bot import Bot, user_turn
    from kcmc.app.terminal import show_reply

    figure.format_of(out)
    for turns_left, text in enumerate(turn or (), 1 - len(turn or ())):
        said = user_turn(text)
        history.append(Turn("system", said.text, is_target=True) if turns_left % 2 else said)
    with Bot.load(run, kb=kb, max_triples=max_triples) as bot:
        conversation = bot.conversation()
        *_, reply = map(conversation.say, message) if message else bot.respond([history])
    figure.explain(reply, out, rows=rows)
    if as_json:
        print_json({"figure": str(out), **reply.as_json()})
    else:
        show_reply(reply)
        note(f"Wrote {out}.")


def _recorded(file: Path, format: str | None, dialogue: int, response: int | None) -> list[Turn]:
    """The turns before a response. A dialogue that ends with the user has one more to come."""
    from kcmc.loaders.dialogues import read_dialogues

    dialogues = read_dialogues(file, format)
    if dialogue > len(dialogues):
        raise InputError(f"--dialogue {dialogue}: {file} has only {len(dialogues):,}")
    turns = dialogues[dialogue - 1]
    places = [at for at, turn in enumerate(turns) if turn.is_target]
    if not turns[-1].is_target:
        places.append(len(turns))
    if response and response > len(places):
        raise InputError(f"--response {response}: dialogue {dialogue} has only {len(places):,}")
    return list(turns[: places[(response or len(places)) - 1]])
