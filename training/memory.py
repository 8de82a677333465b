"""Tuning the allocator, the garbage collector and the caches of compiled kernels."""

import ctypes
import gc
import mmap
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_HEAP_ROOM = ctypes.c_size_t(2 << 30)
# oneDNN keeps a kernel of 0.6 MB per shape of product, and torch keeps some alive in a cache of
# its own. Both hold 1,024 by default, where a kernel takes half a millisecond to compile again.
_CACHE_SIZES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "448", "LRU_CACHE_CAPACITY": "64"}


@cache
def tune_memory() -> None:
    """Call it before the first product, when the caches read their sizes."""
    for name, size in _CACHE_SIZES.items():
        os.environ.setdefault(name, size)
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        # glibc hands large blocks back to the kernel, and the next step then faults them all in.
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)
        # With a heap per thread, the loader could not reuse what the model has freed.
        libc.mallopt(_M_ARENA_MAX, 1)
        _grow_into_huge_pages(libc)


def _grow_into_huge_pages(libc: ctypes.CDLL) -> None:
    """A step's allocations are scattered over more 4 kB pages than the processor's TLB holds.

    Advice covers only addresses that the heap already has, so it takes them now. They cost no
    memory until they are used, and a system that refuses them or the advice keeps small pages.
    """
    libc.malloc.restype = ctypes.c_void_p
    if room := libc.malloc(_HEAP_ROOM):
        libc.madvise(ctypes.c_void_p(room - room % mmap.PAGESIZE), _HEAP_ROOM, mmap.MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(room))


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
