"""Memory that workers share with the script's process, so that no tape has to be sent."""

import ctypes
import mmap

from runner.managed.runtime.heap import NO_RESERVE
from runner.managed.runtime.tape import MOST_BYTES


class Shelves:
    """Each holds one tape. Pages are taken as they are touched, so a free one is used first."""

    def __init__(self, count: int) -> None:
        self._memory = mmap.mmap(-1, count * MOST_BYTES, mmap.MAP_SHARED | NO_RESERVE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._free = [*reversed(range(start, start + count * MOST_BYTES, MOST_BYTES))]

    def take(self) -> int:
        return self._free.pop()

    def give_back(self, address: int) -> None:
        """Only once its tape has been merged, since a cancelled worker may still be writing."""
        self._free.append(address)
