"""The calling convention: a kernel's frame, the memory that it is lent, and the call itself."""

from _thread import _local
from array import array
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from time import thread_time
from typing import NamedTuple

from runner.ir import header, layout
from runner.ir.nodes import WORD, Buffer, Var
from runner.ir.stops import Stop
from runner.marshal.mirror import ScratchCopy
from runner.runtime.heap import Memory, reservable

Kernel = Callable[[int, int], int]
"""Takes the addresses of the heap and of the frame, and runs without the GIL."""
Kernels = dict[str, Kernel]
"""By the names of their programs."""

FOREVER = 2**62
MOST_LANES = 64
SLACK = MOST_LANES + 8
"""Records that a buffer keeps free: a whole vector is written, and a stretch has a head."""
LOG_BYTES = 2**26
"""Of each half of the log: the cells' addresses, then what they held."""
_SCRATCH_BYTES = reservable(2**31, share=1 / 128)
"""Of each half of a thread's scratch."""
_BACKUP_BYTES = reservable(2**29, share=1 / 32)


def symbol(key: str, program: str) -> str:
    return f"{program}_{key}"


class Frame:
    """The words that a kernel takes its variables from, and leaves them in."""

    def __init__(self, places: dict[Var, int], words: "array[int] | None" = None) -> None:
        self.places = places
        self.words = words or array("q", bytes(WORD * len(places)))

    @staticmethod
    def of(slots: Sequence[Var]) -> "Frame":
        return Frame({slot: number for number, slot in enumerate(slots)})

    def __getitem__(self, slot: Var) -> int:
        return self.words[self.places[slot]]

    def __setitem__(self, slot: Var, word: int) -> None:
        self.words[self.places[slot]] = word

    def aim(self, start: int, stop: int, polls: int) -> None:
        self[header.START], self[header.STOP], self[header.POLLS] = start, stop, polls

    def copy(self) -> "Frame":
        return Frame(self.places, self.words[:])

    def spans(self, slots: Iterable[Var]) -> list[slice]:
        """The slots' words, in as few stretches as can be."""
        places = enumerate(sorted(self.places[slot] for slot in slots))
        runs = ([*run] for _, run in groupby(places, lambda pair: pair[1] - pair[0]))
        return [slice(run[0][1], run[-1][1] + 1) for run in runs]

    def take(self, other: "Frame", spans: Iterable[slice]) -> None:
        for span in spans:
            self.words[span] = other.words[span]

    @property
    def address(self) -> int:
        return self.words.buffer_info()[0]


def batch_kernel(kernels: Kernels, frame: Frame) -> Kernel:
    return kernels["narrow" if frame[header.NARROW] and "narrow" in kernels else "batch"]


class Flag:
    """A word that cancels the kernels that were given its address, once it is set."""

    def __init__(self) -> None:
        self._word = array("q", [0])
        self.address = self._word.buffer_info()[0]

    def __bool__(self) -> bool:
        return bool(self._word[0])

    def set(self) -> None:
        self._word[0] = 1


_UNSET = Flag()
NEVER = _UNSET.address
"""For a kernel that nothing cancels."""


class Limits(NamedTuple):
    """The bytes that a kernel may use besides the heap."""

    log: int = LOG_BYTES
    scratch: int = _SCRATCH_BYTES
    backup: int = _BACKUP_BYTES
    logs: bool = True


class _Workspace(_local):
    def __init__(self) -> None:
        self.log = Memory(2 * LOG_BYTES)
        self.scratch = Memory(2 * _SCRATCH_BYTES)


_workspace = _Workspace()


class Ran(NamedTuple):
    why: Stop
    reached: int
    scratch_copy: ScratchCopy | None
    seconds: float
    """Of the calling thread's processor, which other work on the machine hardly changes."""


def run_kernel(kernel: Kernel, base: int, frame: Frame, flag: int, limits: Limits) -> Ran:
    """Run from the frame's START to its STOP, on this thread's log and scratch."""
    scratch, words = _workspace.scratch, frame.words
    log, origin = _workspace.log.base - base, scratch.base - base
    frame[header.FLAG], frame[header.FRAME] = flag - base, frame.address - base
    frame[header.LOG] = log
    frame[header.LOG_END] = log + limits.log - MOST_LANES * WORD if limits.logs else 0
    frame[header.SCRATCH], frame[header.SPARE] = origin, origin + _SCRATCH_BYTES
    for arena in (0, _SCRATCH_BYTES):
        scratch.words[(arena + layout.TOP) // WORD] = origin + arena
        scratch.words[(arena + layout.LIMIT) // WORD] = origin + arena + limits.scratch
    began = thread_time()
    why = Stop(kernel(base, words.buffer_info()[0]))
    seconds = thread_time() - began
    arena = frame[header.SCRATCH] - origin
    top = scratch.words[(arena + layout.TOP) // WORD] - origin
    kept = ScratchCopy(origin + arena, bytes(scratch.bytes[arena:top])) if top > arena else None
    return Ran(why, frame[header.REACHED], kept, seconds)


def buffer_words(columns: int, capacity: int) -> int:
    """The fields, each record's lane, a spare column, and a count for each lane."""
    return (columns + 2) * capacity + MOST_LANES


class BatchMemory:
    """Room for the buffers of one batch. It is used again once the batch has been merged."""

    def __init__(self, buffers: Sequence[Buffer], capacity: int) -> None:
        self.capacity = capacity
        self._starts, size = {}, WORD
        for buffer in buffers:
            self._starts[buffer] = size
            size += WORD * buffer_words(buffer.columns, capacity)
        self._memory = Memory(size)

    def attach(self, frame: Frame, base: int) -> None:
        for buffer, start in self._starts.items():
            frame[buffer.start] = self._memory.base + start - base
            frame[buffer.capacity] = self.capacity

    def _columns(self, buffer: Buffer, count: int) -> list[memoryview]:
        starts = (self._starts[buffer] + WORD * self.capacity * n for n in range(buffer.columns))
        return [self._memory.bytes[start : start + WORD * count] for start in starts]

    def pack(self, buffer: Buffer, frame: Frame) -> list[bytes]:
        return list(map(bytes, self._columns(buffer, frame[buffer.cursor])))

    def unpack(self, buffer: Buffer, columns: list[bytes]) -> None:
        for room, column in zip(
            self._columns(buffer, len(columns[0]) // WORD), columns, strict=True
        ):
            room[:] = column
