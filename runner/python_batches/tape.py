"""The steps that a round leaves for the user's process, and the checks on their operands."""

import copy
import io
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, NoReturn

from runner.python_batches.values import SCALARS, active_part, is_flat, is_frozen
from runner.reasons import Reason, Why

Entry = tuple[Any, ...]
"""A step's number and its operands."""
NOTE = -1
"""In place of a step's number, for the watch's asides."""


class RoundStopped(BaseException):
    """Unwinds a round that Python must run. The tape remembers why, even if this is caught."""


class Tape:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.asides: Callable[[], object] = tuple
        self.obstacle: Reason | None = None

    def emit(self, entry: Entry) -> object:
        """Whether the step leaves the loop, which a worker cannot know."""
        self._take_asides()
        self.entries.append(entry)
        return False

    def _take_asides(self) -> None:
        if asides := self.asides():
            self.entries.append((NOTE, asides))

    def stop(self, obstacle: Reason) -> NoReturn:
        self.obstacle = self.obstacle or obstacle
        raise RoundStopped

    def passive(self, value: object) -> object:
        if type(value) not in SCALARS and (kind := active_part(value)):
            self.stop(Why.ACTIVE_OBJECT("a result", kind.__name__))
        return value

    def frozen(self, value: object) -> object:
        if not is_frozen(value):
            self.stop(Why.MUTABLE(type(self.passive(value)).__name__))
        return value

    def copied(self, value: object) -> object:
        if is_frozen(value):
            return value
        return copy.copy(value) if is_flat(self.passive(value)) else self.frozen(value)

    def manager(self, value: object) -> object:
        """Steps run outside the `with`, so it must be one that makes no difference to them."""
        if not isinstance(value, io.IOBase | suppress | nullcontext):
            self.stop(Why.CONTEXT(type(value).__name__))
        return value

    def caught(self) -> None:
        """A handler must not take a hidden variable for one that Python would have missed too."""
        if isinstance(error := sys.exception(), NameError):
            self.stop(Why.UNASSIGNED(str(error)))
        if isinstance(error, MemoryError | RecursionError):
            self.stop(Why.RAISED(type(error).__name__))

    def speculate(self, *variables: object) -> int:
        """A call that Python may not make must get nothing of the round's that it could change."""
        for value in variables:
            self.frozen(value)
        self._take_asides()
        return len(self.entries)

    def speculated(self, length: int, value: object) -> object:
        self._take_asides()
        if len(self.entries) != length:
            self.stop(Why.EARLY_OUTPUT())
        return value
