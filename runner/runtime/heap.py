"""Native memory that is handed out from one end and given back all at once."""

import ctypes
import mmap
import os
import resource
import sys
from contextlib import suppress

from runner.ir import layout
from runner.ir.nodes import WORD

_ALIGNMENT = 64
_KEPT_RESIDENT = 64 * 2**20
_madvise, _POPULATE_WRITE = ctypes.CDLL(None).madvise, 23
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)
"""Linux joins neighbouring mappings, and refuses to fork if a reserved one outgrows its memory."""


class OutOfRoom(MemoryError):
    """The heap has reached its limit."""


def reservable(size: int, *, share: float) -> int:
    """The size, cut to a share of any `ulimit -d`, which counts what is only reserved too."""
    limit, _ = resource.getrlimit(resource.RLIMIT_DATA)
    if limit == resource.RLIM_INFINITY:
        return size
    return min(size, int(limit * share) // mmap.PAGESIZE * mmap.PAGESIZE)


def largest_heap() -> int:
    """Loops that nest have a heap each."""
    return reservable(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), share=1 / 8)


def fault_in(address: int, size: int) -> None:
    """Give private memory its pages now, as if it had been written to.

    A fresh page that is first read and then written faults twice, and the second time interrupts
    every other thread. Linux before 5.14 ignores this.
    """
    skipped = -address % mmap.PAGESIZE
    pages = max(0, size - skipped) // mmap.PAGESIZE * mmap.PAGESIZE
    _madvise(ctypes.c_void_p(address + skipped), ctypes.c_size_t(pages), _POPULATE_WRITE)


class Memory:
    """Address space that costs nothing until it is touched."""

    def __init__(self, size: int) -> None:
        self.size = size = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        self._map = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE)
        self.bytes = memoryview(self._map)
        self.words = self.bytes.cast("q")
        self.base = ctypes.addressof(ctypes.c_char.from_buffer(self._map))

    def use_huge_pages(self) -> None:
        if hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                self._map.madvise(mmap.MADV_HUGEPAGE)

    def shed(self, used: int) -> None:
        """After a large use, return most of the touched pages to the system."""
        if used > _KEPT_RESIDENT:
            self._map.madvise(mmap.MADV_DONTNEED, _KEPT_RESIDENT, self.size - _KEPT_RESIDENT)


class Heap(Memory):
    """The arena at address 0. Python and kernels both allocate from it."""

    def __init__(self, size: int) -> None:
        super().__init__(max(size, layout.ARENA_HEADER))
        self._capacity = size
        self._backup: Memory | None = None
        self.clear()
        # Tables are probed at random, and would otherwise miss the TLB at every probe.
        self.use_huge_pages()

    @property
    def top(self) -> int:
        return self.words[layout.TOP // WORD]

    def clear(self) -> None:
        self.shed(self.top)
        if self._backup and self._backup.size > _KEPT_RESIDENT:
            self._backup = None
        self.words[layout.TOP // WORD] = layout.ARENA_HEADER
        self.words[layout.LIMIT // WORD] = self._capacity

    def room_for_backup(self, size: int) -> int:
        """The address of memory beside the heap, which is used again by the next backup."""
        if not self._backup or self._backup.size < size:
            self._backup = Memory(max(WORD, size + size // 4))
            self._backup.use_huge_pages()  # Faults would take longer than the copy.
        return self._backup.base

    def allow(self, size: int) -> None:
        """Limit further allocation to `size` bytes, until the heap is cleared."""
        self.words[layout.LIMIT // WORD] = min(self.top + size, self._capacity)

    def allocate(self, size: int) -> int:
        start = -(-self.top // _ALIGNMENT) * _ALIGNMENT
        end = start + -(-size // WORD) * WORD
        if end > self.words[layout.LIMIT // WORD]:
            raise OutOfRoom
        self.bytes[self.top : start] = bytes(start - self.top)  # Equal data give equal heaps.
        if size:
            self.words[end // WORD - 1] = 0
        self.words[layout.TOP // WORD] = end
        return start
