"""Replies on a terminal, with each copied word's source."""

from rich.console import Console
from rich.text import Text

from kcmc.app.reply import Reply

_STYLES = {"vocabulary": "", "context": "cyan", "graph": "bold green"}


def show_legend(console: Console | None = None) -> None:
    copied: list[str | tuple[str, str]] = [
        ("from the context", _STYLES["context"]),
        " or ",
        ("from the graph", _STYLES["graph"]),
    ]
    (console or Console()).print(Text.assemble("Words are generated, or copied ", *copied, "."))


def show_reply(reply: Reply, console: Console | None = None) -> None:
    console = console or Console(soft_wrap=True)
    line = Text("bot> ")
    for token in reply.tokens:
        line.append(token.space.replace("\n", "\nbot> "))
        line.append(printable(token.text), _STYLES[token.source])
    console.print(line)
    for token in reply.tokens:
        if token.source != "vocabulary":
            origin = "({}, {}, {})".format(*token.triple) if token.triple else "the context"
            console.print(Text(printable(f"       {token.text} <- {origin}"), "dim"))


def printable(text: str) -> str:
    """A name in the graph must not be able to steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
