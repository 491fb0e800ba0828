"""Finds where a script's time goes by looking at its stack, which covers unwatched loops too."""

import _thread
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from time import perf_counter, sleep
from types import FrameType
from typing import NamedTuple

from runner.hidden.threads import HiddenThread, resume_threads
from runner.isolation import is_library

_INTERVAL = 0.004

Place = tuple[str, int]


class StackSample(NamedTuple):
    stack: tuple[Place, ...]
    """The innermost first, and each place once."""
    awaited: frozenset[object]
    """The loops whose code was being compiled."""


class Sampler:
    """Watches the thread that makes it, or those that it waits for, from a hidden one."""

    def __init__(self, awaited: Callable[[], frozenset[object]]) -> None:
        self.seconds: dict[StackSample, float] = {}
        """In the order in which each was last seen."""
        self._awaited, self._is_running = awaited, True
        self._thread, self._last = _thread.get_ident(), perf_counter()
        self._lock = _thread.allocate_lock()
        HiddenThread(self._sample)
        os.register_at_fork(after_in_parent=resume_threads)

    def stop(self) -> None:
        with self._lock:
            self._is_running = False

    def _sample(self) -> bool:
        sleep(_INTERVAL)
        with self._lock:
            if self._is_running:
                now, stacks = perf_counter(), self._stacks()
                for stack in stacks:
                    sample, share = StackSample(stack, self._awaited()), 1 / len(stacks)
                    self.seconds[sample] = self.seconds.pop(sample, 0) + share * (now - self._last)
                self._last = now
            return self._is_running

    def _stacks(self) -> list[tuple[Place, ...]]:
        tops = sys._current_frames()
        del tops[_thread.get_ident()]  # This frame would keep itself and the others alive.
        own = _stack(tops.get(self._thread))
        if own and own[0][0] == threading.__file__:
            started = (s for s in map(_stack, tops.values()) if s[-1][0] == threading.__file__)
            return [stack for stack in started if not is_installed(stack[0][0])] or [own]
        return [own]


@cache
def is_installed(file: str) -> bool:
    return file.startswith("<frozen ") or is_library(os.path.dirname(file))


def _stack(frame: FrameType | None) -> tuple[Place, ...]:
    places: dict[Place, None] = {}
    while frame:
        places[frame.f_code.co_filename, frame.f_lineno or 0] = None
        frame = frame.f_back
    return tuple(places)
