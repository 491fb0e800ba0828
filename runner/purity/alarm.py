"""Stops a round, and remembers why, whatever the round does with the exception."""

import os
import sys
from _thread import get_ident
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

from runner.purity.obstacles import Stopped
from runner.purity.packages import package_of, words
from runner.reasons import Reason

# A round that swallows this many stops is retrying for ever.
_MOST_STOPS = 1000
# Who called these decides whose action it is.
_INTERMEDIARIES = words("numba llvmlite numpy")
# These call the round, so what happens under them is the round's doing.
_CALLERS = ("runner.purity", "runner.python_batches")


class Alarm:
    def __init__(self) -> None:
        self.in_round = False
        self.reason: Callable[[], Reason] | None = None
        """Called after the round, since spelling a name touches what a round may not."""
        self._thread = get_ident()
        self._stops = 0

    def note(self, reason: Reason | Callable[[], Reason]) -> None:
        if self.reason is None:
            self.reason = (lambda: reason) if isinstance(reason, Reason) else reason

    def stop(self, reason: Reason | Callable[[], Reason]) -> NoReturn:
        self.note(reason)
        self._stops += 1
        if self._stops > _MOST_STOPS:
            self.in_round = False
            os._exit(1)
        raise Stopped

    def is_rounds_doing(self) -> bool:
        """As opposed to runner's, which compiles and runs inner loops in the middle of a round."""
        if not self.in_round or get_ident() != self._thread:
            return False
        module = calling_module(_INTERMEDIARIES)
        return package_of(module) != "runner" or module.startswith(_CALLERS)


def calling_module(passed_over: frozenset[str] = frozenset()) -> str:
    """The nearest caller outside this package and the standard library."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        module = str(frame.f_globals.get("__name__"))
        top = module.partition(".")[0]
        is_passed = top in sys.stdlib_module_names or top in passed_over
        if not (is_passed or module.startswith("runner.purity")):
            return module
        frame = frame.f_back
    return "__main__"
