"""Shared memory that joins two processes as a socket would, but takes no descriptor.

It is a System V segment: its number is all that the other process needs, the system counts who has
it attached, and it is freed with the last of them, however they end.
"""

import ctypes
import mmap
import os
import weakref
from time import time_ns
from typing import Any

from runner.hidden.libc import checked, libc, libc_with_gil

CHUNK = 2**18
"""The most bytes that a slot holds."""
_SLOTS = 16
_IPC_PRIVATE, _IPC_RMID, _IPC_STAT = 0, 0, 2
_ATTACHMENTS = 11
"""Which word of a `struct shmid_ds` is `shm_nattch`."""

_Semaphore = ctypes.c_uint64 * 8


class Slot(ctypes.Structure):
    """A chunk of one part of a message."""

    _fields_ = (
        ("part_size", ctypes.c_uint64),
        ("later_parts", ctypes.c_uint64),
        ("data", ctypes.c_ubyte * CHUNK),
    )


class Ring(ctypes.Structure):
    """Slots that one thread fills, and that one thread of the other process empties."""

    _fields_ = (
        ("_free", _Semaphore),
        ("_filled", _Semaphore),
        ("_written", ctypes.c_uint64),
        ("_read", ctypes.c_uint64),
        ("_slots", Slot * _SLOTS),
    )

    def prepare(self) -> None:
        libc_with_gil.sem_init(self._free, True, _SLOTS)
        libc_with_gil.sem_init(self._filled, True, 0)

    def free_slot(self, seconds: float) -> Slot | None:
        return self._slots[self._written % _SLOTS] if _acquire(self._free, seconds) else None

    def mark_filled(self) -> None:
        self._written += 1
        libc_with_gil.sem_post(self._filled)

    def filled_slot(self, seconds: float) -> Slot | None:
        return self._slots[self._read % _SLOTS] if _acquire(self._filled, seconds) else None

    def mark_free(self) -> None:
        self._read += 1
        libc_with_gil.sem_post(self._free)


class _SegmentLayout(ctypes.Structure):
    _fields_ = (("second_pid", ctypes.c_int), ("is_hung_up", ctypes.c_bool), ("rings", Ring * 2))


class Segment:
    """A new segment, or the other end of the one with this number."""

    def __init__(self, number: int | None = None) -> None:
        size = ctypes.c_size_t(ctypes.sizeof(_SegmentLayout))
        is_new = number is None
        self.number = checked(libc.shmget(_IPC_PRIVATE, size, 0o600)) if number is None else number
        try:
            libc.shmat.restype = ctypes.c_ssize_t
            address = checked(libc.shmat(self.number, None, 0))
        finally:
            libc_with_gil.shmctl(self.number, _IPC_RMID, None)
        # A fork of this process must not count as attached.
        libc_with_gil.madvise(ctypes.c_void_p(address), size, mmap.MADV_DONTFORK)
        self._owner = os.getpid()
        weakref.finalize(self, _detach, address, self._owner).atexit = False
        self._shared = _SegmentLayout.from_address(address)
        self.outgoing: Ring = self._shared.rings[is_new]
        self.incoming: Ring = self._shared.rings[not is_new]
        if is_new:
            self.outgoing.prepare()
            self.incoming.prepare()
        else:
            self._shared.second_pid = self._owner

    @property
    def is_open(self) -> bool:
        """Whether the rings may be used. In a fork of this process they are not even mapped."""
        return os.getpid() == self._owner and not self._shared.is_hung_up

    @property
    def second_pid(self) -> int:
        return int(self._shared.second_pid)

    @property
    def is_joined(self) -> bool:
        """Whether the second process has ever attached."""
        return self.is_open and bool(self._shared.second_pid)

    @property
    def is_deserted(self) -> bool:
        """Whether the other process attached and has since detached."""
        if not self.is_joined:
            return False
        libc_with_gil.shmctl(self.number, _IPC_STAT, status := (ctypes.c_uint64 * 16)())
        return bool(status[_ATTACHMENTS] < 2)

    def hang_up(self) -> None:
        if self.is_open:
            self._shared.is_hung_up = True


def _acquire(semaphore: Any, seconds: float) -> bool:
    if libc_with_gil.sem_trywait(semaphore) == 0:
        return True
    if not seconds:  # Even a wait that is already over gives up the processor.
        return False
    until = (ctypes.c_int64 * 2)(*divmod(time_ns() + int(seconds * 1e9), 10**9))
    return bool(libc.sem_timedwait(semaphore, until) == 0)


def _detach(address: int, owner: int) -> None:
    if os.getpid() == owner:
        libc_with_gil.shmdt(ctypes.c_void_p(address))
