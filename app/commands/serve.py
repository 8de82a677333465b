"""`kcmc serve`."""

import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated

import typer

from kcmc.app.commands import options
from kcmc.app.output import note


def serve(
    run: options.RunArgument,
    kb: options.OtherKb = None,
    host: Annotated[str, typer.Option(help="Any but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    api_key: Annotated[
        str | None,
        typer.Option(
            envvar="KCMC_API_KEY",
            help="What clients must send. Prefer the variable: other users can read arguments.",
        ),
    ] = None,
    beams: options.Beams = 1,
    no_repeat: options.NoRepeat = 0,
) -> None:
    """Serve a run: a chat page, and an API that OpenAI's clients can use."""
    from kcmc.app.server.access import Access

    access = Access(host, api_key)
    with access.listen(port) as listener:
        import uvicorn

        from kcmc.app.bot import Bot
        from kcmc.app.server.api import MAX_CONNECTIONS, create_app
        from kcmc.models.search import Search

        # OpenMP's workers end with the thread that used them. Left idle beside those of the
        # thread that answers, they would halve its speed.
        with ThreadPoolExecutor(1) as thread:
            search = Search(beams=beams, no_repeat=no_repeat)
            loading = thread.submit(Bot.load, run, kb=kb, search=search)
        with loading.result() as bot:
            app = create_app(bot, run.resolve().name, access)
            config = uvicorn.Config(app, log_level="warning", limit_concurrency=MAX_CONNECTIONS)
            gc.freeze()  # Or a full collection would hold every reply up to walk torch's objects.
            url = access.url(listener)
            note(f"Chat at {url}/ and the API at {url}/v1 until Ctrl-C.")
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])
