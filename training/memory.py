"""Tuning the allocator, the garbage collector and the caches of compiled kernels."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
# oneDNN keeps a kernel of 0.6 MB per shape of product, and torch keeps some alive in a cache of
# its own. Both hold 1,024 by default, where a kernel takes half a millisecond to compile again.
_CACHE_SIZES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "448", "LRU_CACHE_CAPACITY": "64"}


def tune_memory() -> None:
    """Call it before the first product, when the caches read their sizes."""
    for name, size in _CACHE_SIZES.items():
        os.environ.setdefault(name, size)
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        # glibc hands large blocks back to the kernel, and the next step then faults them all in.
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        # With a heap per thread, the loader could not reuse what the model has freed.
        libc.mallopt(_M_ARENA_MAX, 1)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For building a corpus, which the collector would walk again and again, to free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
