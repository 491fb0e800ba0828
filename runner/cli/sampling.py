"""Finds where a script's time goes by looking at its stack, which covers unwatched loops too."""

import _thread
import sys
from collections import defaultdict
from time import perf_counter, sleep
from types import FrameType

_INTERVAL = 0.004

_Stack = frozenset[tuple[str, int]]


class Sampler:
    """Watches the thread that makes it, from one that `threading` does not list."""

    def __init__(self) -> None:
        self._seconds: defaultdict[_Stack, float] = defaultdict(float)
        self._is_running = True
        self._finished = _thread.allocate_lock()
        self._finished.acquire()
        _thread.start_new_thread(self._watch, (_thread.get_ident(),))

    def stop(self) -> None:
        self._is_running = False
        self._finished.acquire()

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

    def _watch(self, thread: int) -> None:
        last = perf_counter()
        while self._is_running:
            sleep(_INTERVAL)
            now = perf_counter()
            self._seconds[_stack(sys._current_frames().get(thread))] += now - last
            last = now
        self._finished.release()


def _stack(frame: FrameType | None) -> _Stack:
    places = set()
    while frame:
        places.add((frame.f_code.co_filename, frame.f_lineno or 0))
        frame = frame.f_back
    return frozenset(places)
