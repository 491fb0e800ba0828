"""Sparing a kernel its undo log, where one copy of all that it may write costs less."""

import ctypes
from collections.abc import Callable
from time import perf_counter

from runner.ir import header
from runner.ir.stops import Stop
from runner.kernels.convention import Frame, Limits, Ran
from runner.marshal.mirror import Mirror

_BYTES_PER_SECOND = 3e8
"""Copying this much for each second of a kernel's time adds some 4% to it."""
_FOR_A_SWEEP = 5
"""So many times more is worth copying for a kernel that stores in most of its rounds."""
_CACHED_BYTES, _FOR_A_TEAM = 2**23, 5
"""And so many times that, if the cache holds it and the call can then be spread over threads."""
_CAUTION = 8
"""After a call has been wasted, calls keep their log for this many times as long."""


class Backups:
    """Chooses between a copy and the undo log for each call, by the time that it should take."""

    def __init__(self, *, sweeps: bool = False) -> None:
        self.least_seconds = 0.0
        """How long a call should take to make up for a copy, if it needs one or gains by it."""
        self._gain = _FOR_A_SWEEP if sweeps else 1
        self._owed_seconds = 0.0
        self._must_copy = self._could_copy = False

    def insist(self) -> bool:
        """After a round has outgrown the log: whether the next calls will have a copy instead."""
        self._must_copy |= self._could_copy
        return self._could_copy

    def run(
        self,
        call: Callable[[Limits], Ran],
        frame: Frame,
        mirror: Mirror,
        limits: Limits,
        seconds: float,
        *,
        has_team: bool = False,
    ) -> Ran:
        """As `call(limits)`. If that says `Stop.UNLOGGED`, it has been undone whole.

        The next call then has a log, unless this one is forgiven.
        """
        self._could_copy = False
        if mirror.arrays.writes_shared_memory:  # Putting a copy back would undo others' stores too.
            return call(limits)
        spans, began = mirror.written_memory(), perf_counter()
        total, affordable = sum(size for _, size in spans), seconds * _BYTES_PER_SECOND * self._gain
        if has_team and total <= _CACHED_BYTES:
            affordable *= _FOR_A_TEAM
        is_worthwhile = self._must_copy or ((total or has_team) and total <= affordable)
        may_copy = total <= limits.backup and not self._owed_seconds
        if may_copy and (self._must_copy or self._gain > 1):
            self.least_seconds = total / _BYTES_PER_SECOND / (1 if self._must_copy else self._gain)
        if not (may_copy and is_worthwhile):
            self._could_copy = may_copy
            ran = call(limits)
            self._owed_seconds = max(0.0, self._owed_seconds - (perf_counter() - began))
            return ran
        words, copies, place = frame.words[:], [], mirror.heap.room_for_backup(total)
        for address, size in spans:
            copies.append((address, ctypes.memmove(place, address, size), size))
            place += size
        if (ran := call(limits._replace(logs=False))).why is not Stop.UNLOGGED:
            return ran
        self._owed_seconds = _CAUTION * (perf_counter() - began)
        frame.words[:] = words
        for copy in copies:
            ctypes.memmove(*copy)
        return Ran(Stop.UNLOGGED, frame[header.START], None, ran.seconds)

    def forgive(self) -> None:
        self._owed_seconds = 0.0
