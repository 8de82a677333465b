"""`kcmc chat`."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from kcmc.app.commands import options
from kcmc.app.output import note, print_json
from kcmc.errors import GraphUnavailableError, InputError


def chat(
    run: options.RunArgument,
    kb: options.OtherKb = None,
    persona: Annotated[list[str] | None, typer.Option(help="A sentence about the bot.")] = None,
    beams: options.Beams = 1,
    temperature: options.Temperature = 0.0,
    top_p: options.TopP = 1.0,
    no_repeat: options.NoRepeat = 0,
    seed: options.SampleSeed = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Answer each line with one line of JSON.")
    ] = False,
) -> None:
    """Talk to a run, and see where each word came from. /reset starts a new conversation."""
    from kcmc.app.bot import Bot
    from kcmc.app.terminal import show_legend, show_reply

    search = options.search_from(beams, temperature, top_p, no_repeat, seed)
    interactive, failed = sys.stdin.isatty() and not as_json, False
    with Bot.load(run, kb=kb, search=search) as bot:
        conversation = bot.conversation(persona or ())
        if interactive:
            show_legend()
            note("/reset starts over, and Ctrl-D leaves.")
        for message in _typed() if interactive else sys.stdin:
            if message.strip() == "/reset":
                conversation = bot.conversation(persona or ())
                print_json({"text": "", "tokens": []}) if as_json else note("A new conversation.")
                continue
            try:
                reply = conversation.say(message)
            except (GraphUnavailableError, InputError) as error:
                failed = True
                print_json({"error": str(error)}) if as_json else note(f"error: {error}")
            else:
                print_json(reply.as_json()) if as_json else show_reply(reply)
    raise typer.Exit(int(failed and not interactive))


def _typed() -> Iterator[str]:
    while True:
        try:
            yield input("you> ")
        except EOFError:
            return
