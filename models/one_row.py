"""The product of a single row with a weight, which is most of the work in one reply."""

import mmap
import threading
from contextlib import suppress

import torch
from torch import Tensor
from torch.nn import functional

# How many outputs the kernel sums in its registers at once.
_STRIP = 256
_HUGE_PAGE = 2 << 20


def _on_huge_pages(values: Tensor) -> Tensor:
    """A contiguous copy. Streaming it from 4 kB pages would flush the processor's TLB."""
    memory = mmap.mmap(-1, -(-values.nbytes // _HUGE_PAGE) * _HUGE_PAGE, mmap.MAP_PRIVATE)
    with suppress(AttributeError, OSError):  # Only Linux has them, and it may not.
        memory.madvise(mmap.MADV_HUGEPAGE)
    copy = torch.frombuffer(memory, dtype=values.dtype, count=values.numel())
    return copy.view(values.shape).copy_(values)


class _Repeated(threading.local):
    """Each thread's room for its row, once for every strip."""

    def __init__(self, strips: Tensor) -> None:
        self.by_strip = strips.new_empty(strips.shape[:2])
        self.flat = self.by_strip.view(-1)


class OneRow:
    """`row @ matrix.T`, as a weighted sum of the matrix's columns.

    `embedding_bag` streams the matrix once, in order, which is faster than oneDNN or BLAS.
    """

    def __init__(self, matrix: Tensor) -> None:
        self._outputs, inputs = matrix.shape
        width = min(_STRIP, self._outputs)
        padded = functional.pad(matrix, (0, 0, 0, -self._outputs % width))
        strips = _on_huge_pages(padded.reshape(-1, width, inputs).mT)
        self._row = _Repeated(strips)
        self._table = strips.view(-1, width)
        self._items = torch.arange(len(self._table), dtype=torch.int32)
        self._starts = self._items[::inputs].contiguous()

    @staticmethod
    def suits(matrix: Tensor) -> bool:
        """Whether the fast kernel, FBGEMM's, is the one that would run."""
        on_x86 = matrix.is_cpu and torch.backends.cpu.get_cpu_capability().startswith("AVX")
        return on_x86 and matrix.dtype in (torch.float32, torch.bfloat16)

    def __call__(self, row: Tensor) -> Tensor:
        self._row.by_strip.copy_(row)
        sums = torch.embedding_bag(
            self._table, self._items, self._starts, per_sample_weights=self._row.flat
        )[0].view(1, -1)
        return sums if sums.shape[1] == self._outputs else sums[:, : self._outputs]
