"""What in the interpreter could watch a loop, or change its arithmetic."""

import gc
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat, starmap
from operator import attrgetter, is_
from os.path import dirname
from types import FrameType

from runner.isolation import is_library, unseen
from runner.reasons import Reason, Why

_MONITORING_TOOLS = 6


def _untraced() -> Iterator[bool]:
    """Endless. Each item says whether no tool is told of calls and lines just now."""
    tools: list[Callable[[], object]] = [sys.gettrace, sys.getprofile]
    if monitoring := getattr(sys, "monitoring", None):
        tools += (partial(monitoring.get_tool, number) for number in range(_MONITORING_TOOLS))
    absent = (map(is_, starmap(tool, repeat(())), repeat(None)) for tool in tools)
    return map(all, zip(*absent, strict=False))


_UNTRACED = _untraced()


class Untraced:
    """True unless a tracing tool is active. The test runs only C code, so no tool sees it."""

    __slots__ = ("_answers", "_ask")
    __bool__ = property(attrgetter("_ask"))

    def __init__(self) -> None:
        # This maps each flag to itself. It gains the key False the first time a tool is seen.
        self._answers = defaultdict(bool, {True: True})
        self._ask = map(self._answers.__getitem__, _UNTRACED).__next__

    @property
    def has_been_false(self) -> bool:
        return False in self._answers


def obstacle() -> Reason | None:
    if not next(_UNTRACED):
        return Why.TRACED()
    if gc.isenabled() and not all(map(_is_a_librarys, gc.callbacks)):
        return Why.COLLECTOR_WATCHED()
    return None if _rounds_as_usual() else Why.ROUNDING()


def other_threads(own: set[threading.Thread]) -> Reason | None:
    others = [thread for thread in threading.enumerate() if thread not in own]
    if others:
        with unseen():
            from runner.coordinator.session.threads import in_the_way
        if thread := in_the_way(others):
            return Why.THREADS(f"`{thread.name}`")
    return Why.THREADS("one that `_thread` started") if _has_bare_threads() else None


def is_on_other_thread(own: set[threading.Thread]) -> bool:
    current = threading.get_ident()
    return any(thread.ident == current and thread not in own for thread in threading.enumerate())


def _has_bare_threads() -> bool:
    """Whether the script has started one through `_thread`, of which `threading` knows nothing."""
    known = {thread.ident for thread in threading.enumerate()} | {threading.get_ident()}
    return not all(n in known or _began_in_library(f) for n, f in sys._current_frames().items())


def _began_in_library(frame: FrameType) -> bool:
    while frame.f_back:
        frame = frame.f_back
    return is_library(dirname(frame.f_code.co_filename))


def _is_a_librarys(callback: object) -> bool:
    code = getattr(callback, "__code__", None)
    return code is not None and is_library(dirname(code.co_filename))


def _rounds_as_usual(slight: float = 1e-20, least: float = 5e-324) -> bool:
    """The numbers are arguments so that CPython's compiler does not work the answer out."""
    return 1.0 + slight == 1.0 - slight and least + least > 0.0
