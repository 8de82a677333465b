"""`kcmc demo`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kcmc.app.output import JsonFlag, note, print_json

DEMO_KB = "kcmc-demo"
_MESSAGES = (
    "Hello",
    "I'm looking for an Italian restaurant in the north",
    "any price",
    "What is the phone number?",
    "How about Thai food?",
    "And the address?",
    "Thank you, goodbye",
)


def demo(
    out: Annotated[
        Path, typer.Option(help="Where the generated files and the run go; a rerun replaces them.")
    ] = Path("runs/demo"),
    as_json: JsonFlag = False,
) -> None:
    """Ingest a generated KB of restaurants, train a bot, evaluate it and talk to it."""
    from kcmc.app.bot import Bot
    from kcmc.app.samples import RESTAURANTS, write_sample
    from kcmc.app.terminal import show_legend, show_reply
    from kcmc.loaders.ingest import ingest
    from kcmc.training import evaluate, train

    files, run = write_sample(RESTAURANTS, out / "data"), out / "run"
    note(f"Generated a made-up KB and dialogues in {files.kb.parent}.")
    triples = ingest(files.kb, DEMO_KB, replace=True).triples
    note(f"Ingested {triples} triples as the KB {DEMO_KB!r}. Training...")
    short: dict[str, Any] = {"epochs": 1, "min_steps": 700, "learning_rate": 0.006, "dropout": 0.1}
    train(
        files.train, valid=files.valid, kb=DEMO_KB, out=run, overwrite=True, preset="task", **short
    )
    figures = evaluate(run, files.test)
    note(f"{figures['accuracy']:.1%} of {figures['responses']} test responses are exactly right.\n")
    with Bot.load(run) as bot:
        conversation = bot.conversation()
        exchanges = [(message, conversation.say(message)) for message in _MESSAGES]
    if as_json:
        turns = [{"message": message, **reply.as_json()} for message, reply in exchanges]
        print_json({"run": str(run), "kb": DEMO_KB, "test": figures, "conversation": turns})
        return
    show_legend()
    for message, reply in exchanges:
        print(f"you> {message}")
        show_reply(reply)
    note(f"\nGo on with `kcmc chat {run}` or `kcmc serve {run}`.")
