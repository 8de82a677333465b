"""Requests that arrive while the model is busy become its next batch."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from kcmc.app.bot import Bot
from kcmc.app.reply import Reply
from kcmc.errors import GraphUnavailableError
from kcmc.loaders.dialogue import Turn
from kcmc.models.search import Search

MAX_BATCH = 64


class _Job(NamedTuple):
    history: Sequence[Turn]
    search: Search
    reply: asyncio.Future[Reply]


class Batcher:
    """No request waits for company, so a lone one is answered at once."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        # Always the same thread, since torch and the allocator keep caches for each.
        self._thread = ThreadPoolExecutor(1)
        self._waiting: list[_Job] = []
        self._worker: asyncio.Task[None] | None = None

    async def respond(self, history: Sequence[Turn], search: Search) -> Reply:
        job = _Job(history, search, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        # The worker sets every job's result, also that of a request that has been cancelled.
        return await asyncio.shield(job.reply)

    async def _work(self) -> None:
        while self._waiting:
            await self._answer(self._next_batch())

    def _next_batch(self) -> list[_Job]:
        """The oldest job, with others that search as it does."""
        search = self._waiting[0].search
        # A seed's draws depend on the row in the batch, so they repeat only alone.
        room = MAX_BATCH if search.seed is None else 1
        batch: list[_Job] = []
        waiting, self._waiting = self._waiting, []
        for job in waiting:
            (batch if job.search == search and len(batch) < room else self._waiting).append(job)
        return batch

    async def _answer(self, batch: list[_Job]) -> None:
        histories = [job.history for job in batch]
        try:
            replies = await asyncio.wrap_future(
                self._thread.submit(self._bot.respond, histories, batch[0].search)
            )
        except Exception as error:
            for job in batch:
                if len(batch) == 1 or isinstance(error, GraphUnavailableError):
                    job.reply.set_exception(error)
                else:  # One conversation's failure is not that of the others.
                    await self._answer([job])
        else:
            for job, reply in zip(batch, replies, strict=True):
                job.reply.set_result(reply)
