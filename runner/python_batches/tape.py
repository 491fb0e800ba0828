"""The steps that a round leaves for the user's process, and the checks on their operands."""

import copy
import io
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any, NoReturn

from runner.python_batches.values import SCALARS, Contents, active_part, is_flat, is_frozen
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
        self.confirm: Callable[[], object] = tuple
        self.obstacle: Reason | None = None
        self.handed_over: list[tuple[int, Contents]] = []
        """What steps will read, each with the place of its entry. Later rounds may change it."""
        self._unchanged: list[Contents] = []

    def emit(self, entry: Entry) -> object:
        """Whether the step leaves the loop, which a worker cannot know."""
        self.take_asides()
        self.entries.append(entry)
        return False

    def confirmed(self, entry: Entry) -> Entry:
        """For a step that does more than keep a value."""
        self.confirm()
        while self._unchanged:
            if (contents := self._unchanged.pop()).have_changed():
                self.stop(Why.MUTABLE(type(contents.value).__name__))
        return entry

    def take_asides(self) -> None:
        if asides := self.asides():
            self.entries.append((NOTE, asides))

    def approach(self) -> None:
        """Before an operand that the step reaches only if it has not raised by then."""
        self.take_asides()

    def clear(self) -> None:
        self.entries, self.handed_over, self._unchanged, self.obstacle = [], [], [], None

    def stop(self, obstacle: Reason) -> NoReturn:
        self.obstacle = self.obstacle or obstacle
        raise RoundStopped

    def unchanged(self, value: object) -> object:
        """For an operand that later operands of its step could change."""
        if not is_frozen(value):
            self._unchanged.append(Contents(value))
        return value

    def passive(self, value: object) -> object:
        if type(value) not in SCALARS and not is_frozen(value):
            self.handed_over.append((len(self.entries), Contents(self._inert(value))))
        return value

    def frozen(self, value: object) -> object:
        if not is_frozen(value):
            self.stop(Why.MUTABLE(type(self._inert(value)).__name__))
        return value

    def copied(self, value: object) -> object:
        if is_frozen(value):
            return value
        return copy.copy(value) if is_flat(self._inert(value)) else self.frozen(value)

    def _inert(self, value: object) -> object:
        if kind := active_part(value):
            self.stop(Why.ACTIVE_OBJECT("a result", kind.__name__))
        return value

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
        self.confirm()
        self.take_asides()
        return len(self.entries)

    def speculated(self, length: int, value: object) -> object:
        self.confirm()
        self.take_asides()
        if len(self.entries) != length:
            self.stop(Why.EARLY_OUTPUT())
        return value
