"""The steps that a round leaves for the user's process, and the checks on their operands."""

import copy
import io
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from time import process_time
from typing import Any, NoReturn

from runner.cpython.sets import arrange, arrangement_of
from runner.python_batches.values import (
    SCALARS,
    Contents,
    active_part,
    all_parts,
    is_flat,
    is_frozen,
)
from runner.reasons import Reason, Why

Entry = tuple[Any, ...]
"""A step's number and its operands."""
NOTE = -1
"""In place of a step's number, for the watch's asides."""
_MANY_STEPS, _MOST_STEPS = 4096, 2_000_000
_STEP_SECONDS = 12e-6
"""About what it takes to record a step, send it and run it."""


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
        self.begin_round()

    def emit(self, entry: Entry) -> object:
        """Whether the step leaves the loop, which a worker cannot know."""
        self.take_asides()
        self.entries.append(entry)
        if len(self.entries) >= self._next_look:
            self._look_at_pace()
        return False

    def begin_round(self) -> None:
        self._next_look = len(self.entries) + _MANY_STEPS
        self._first, self._looked = len(self.entries), 0.0

    def _look_at_pace(self) -> None:
        """A round of many quick steps gains nothing here, and its tape may fill the memory."""
        before, self._looked = self._looked, process_time()
        is_quick = before and self._looked - before < _MANY_STEPS * _STEP_SECONDS
        if is_quick or len(self.entries) - self._first > _MOST_STEPS:
            self.stop(Why.MANY_STEPS())
        self._next_look += _MANY_STEPS

    def confirmed(self, entry: Entry) -> Entry:
        """For a step that does more than keep a value."""
        self.confirm()
        while self._unchanged:
            self._verify(self._unchanged.pop())
        return entry

    def _verify(self, contents: Contents) -> None:
        if contents.have_changed():
            self.stop(Why.MUTABLE(type(contents.value).__name__))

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
        if not is_flat(self._inert(value)):
            return self.frozen(value)
        if type(value) is not set:
            return copy.copy(value)
        arrange(twin := set(value), list(value), arrangement_of(value))
        return twin

    def indexed(self, value: object) -> object:
        """For a container that a step looks into, which must not change it."""
        if any(isinstance(part, defaultdict) for part in all_parts(value)):
            self.stop(Why.MUTABLE("defaultdict"))
        return value

    def text(self, value: object) -> str:
        """For `print`, which would have written its earlier arguments by now."""
        if type(value) in SCALARS:
            return str(value)
        self.take_asides()
        text = str(value)
        if self.asides():
            self.stop(Why.EARLY_OUTPUT())
        return text

    def listed(self, items: Iterable[object]) -> object:
        """Python would have kept the items that came before an error."""
        try:
            return tuple(items)
        except Exception as error:
            self.stop(Why.RAISED(type(error).__name__))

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

    def speculate(self, *variables: object) -> list[Contents]:
        """Before an operand that Python may not compute, given the round's variables in it."""
        self.confirm()
        self.take_asides()
        mutable = [value for value in variables if not is_frozen(value)]
        for part in all_parts(mutable) if mutable else ():
            if hasattr(type(part), "__next__"):
                self.stop(Why.MUTABLE(type(part).__name__))
        return list(map(Contents, mutable))

    def speculated(self, variables: list[Contents], value: object) -> object:
        """It must have had no effect."""
        self.confirm()
        if self.asides():
            self.stop(Why.EARLY_OUTPUT())
        for contents in variables:
            self._verify(contents)
        return value
