"""Work in threads that each keep to one core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Barrier
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def prefetched(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1
) -> Iterator[Result]:
    """`map(work, items)`, with threads working ahead."""
    pool, pending = ThreadPoolExecutor(threads, "kcmc"), deque[Future[Result]]()
    try:
        _keep_to_one_core_each(pool, threads)
        for item in items:
            pending.append(pool.submit(work, item))
            # Items wait in reserve, so that a slow one does not leave the other threads idle.
            if len(pending) == 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _keep_to_one_core_each(pool: ThreadPoolExecutor, threads: int) -> None:
    """Once OpenMP has more threads than cores, they sleep between the model's operations."""
    cores, all_started = torch.get_num_threads(), Barrier(threads)

    def keep_to_one(_: int) -> None:
        # A thread takes the process's count at its first call, and setting one sets that count too.
        torch.get_num_threads()
        torch.set_num_threads(1)
        all_started.wait()

    try:
        list(pool.map(keep_to_one, range(threads)))
    finally:
        all_started.abort()
        torch.set_num_threads(cores)
