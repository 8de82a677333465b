"""Keeping the allocator from slowing every step down, and kernel caches from filling memory."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# oneDNN keeps a kernel of 0.6 MB per shape of product, and torch keeps some alive in a cache of
# its own. Both hold 1,024 by default; recompiling what these sizes drop costs 2% of a step.
_CACHE_SIZES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "448", "LRU_CACHE_CAPACITY": "64"}


def tune_memory() -> None:
    """Call it before the first product, when the caches read their sizes."""
    for name, size in _CACHE_SIZES.items():
        os.environ.setdefault(name, size)
    # glibc hands large blocks back to the kernel, and the next step then faults them all in.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
