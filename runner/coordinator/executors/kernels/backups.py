"""Sparing a kernel its undo log, where one copy of all that it may write costs less."""

import ctypes
from collections.abc import Callable
from time import perf_counter

from runner.ir.stops import Stop
from runner.kernels.convention import Frame, Limits, Ran
from runner.marshal.mirror import Mirror

_BYTES_PER_SECOND = 3e8
"""Copying this much for each second of a kernel's time adds some 4% to it."""
_CAUTION = 8
"""After a call has been wasted, calls keep their log for this many times as long."""


class Backups:
    """Chooses between a copy and the undo log for each call, by the last call's time."""

    def __init__(self) -> None:
        self._last_seconds = self._owed_seconds = 0.0

    def run(
        self, call: Callable[[Limits], Ran], frame: Frame, mirror: Mirror, limits: Limits
    ) -> Ran:
        """As `call(limits)`. A call that stops in mid-round is undone whole, and made again."""
        if mirror.arrays.writes_shared_memory:  # Putting a copy back would undo others' stores too.
            return call(limits)
        spans, began = mirror.written_memory(), perf_counter()
        affordable = min(self._last_seconds * _BYTES_PER_SECOND, limits.log)
        if self._owed_seconds > 0 or not 0 < sum(size for _, size in spans) <= affordable:
            ran = call(limits)
            self._owed_seconds = max(0.0, self._owed_seconds - (perf_counter() - began))
        else:
            words, copies = frame.words[:], [ctypes.string_at(*span) for span in spans]
            if (ran := call(limits._replace(logs=False))).why is Stop.UNLOGGED:
                self._owed_seconds = _CAUTION * (perf_counter() - began)
                frame.words[:] = words
                for (address, size), copy in zip(spans, copies, strict=True):
                    ctypes.memmove(address, copy, size)
                ran = call(limits)
        self._last_seconds = perf_counter() - began
        return ran
