"""Finds where a script's time goes by looking at its stack, which covers unwatched loops too."""

import _thread
import os
import sys
from collections import defaultdict
from time import perf_counter, sleep
from types import FrameType

from runner.hidden.threads import HiddenThread, resume_threads

_INTERVAL = 0.004

_Stack = frozenset[tuple[str, int]]


class Sampler:
    """Watches the thread that makes it, from a hidden one."""

    def __init__(self) -> None:
        self._seconds: defaultdict[_Stack, float] = defaultdict(float)
        self._is_running = True
        self._thread, self._last = _thread.get_ident(), perf_counter()
        self._lock = _thread.allocate_lock()
        HiddenThread(self._sample)
        os.register_at_fork(after_in_parent=resume_threads)

    def stop(self) -> None:
        with self._lock:
            self._is_running = False

    @property
    def seconds(self) -> float:
        return sum(self._seconds.values())

    def seconds_in(self, file: str, lines: range) -> float:
        """Spent on these lines, or in what they call."""
        return sum(
            seconds
            for stack, seconds in self._seconds.items()
            if any(where == file and line in lines for where, line in stack)
        )

    def _sample(self) -> bool:
        sleep(_INTERVAL)
        with self._lock:
            if self._is_running:
                now = perf_counter()
                self._seconds[_stack(sys._current_frames().get(self._thread))] += now - self._last
                self._last = now
            return self._is_running


def _stack(frame: FrameType | None) -> _Stack:
    places = set()
    while frame:
        places.add((frame.f_code.co_filename, frame.f_lineno or 0))
        frame = frame.f_back
    return frozenset(places)
