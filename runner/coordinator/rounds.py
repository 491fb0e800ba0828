"""A loop's rounds by position, so that Python and kernels can take turns at them."""

import sys
from collections.abc import Iterable
from itertools import islice, repeat
from operator import length_hint
from typing import Any, Protocol

ENDLESS = 2**48


class Rounds(Protocol):
    @property
    def iterable(self) -> object:
        """What the planner is shown."""

    def count(self) -> int:
        """As of now. `ENDLESS` if only the loop's own test can tell."""

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        """Items for the user's own loop: some, or all that are left."""

    def reached(self) -> int:
        """The position after the items that the user's loop has taken."""


class WhileRounds:
    iterable = None

    def count(self) -> int:
        return ENDLESS

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self._stop = start + (most or sys.maxsize - start)
        self._items = repeat((), self._stop - start)
        return self._items

    def reached(self) -> int:
        return self._stop - length_hint(self._items)


class RangeRounds:
    def __init__(self, numbers: range) -> None:
        self.iterable = numbers
        self._count = len(numbers)

    def count(self) -> int:
        return self._count

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self._stop = min(self._count, start + (most or self._count))
        self._items = iter(self.iterable[start : self._stop])
        return self._items

    def reached(self) -> int:
        return self._stop - length_hint(self._items)


class SequenceRounds:
    """The sequence's own iterator is used, since the loop may change a list under it."""

    def __init__(self, sequence: Any) -> None:
        self.iterable = sequence

    def count(self) -> int:
        return len(self.iterable)

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self._items: Any = iter(self.iterable)
        self._items.__setstate__(start)
        return self._items if most is None else islice(self._items, most)

    def reached(self) -> int:
        return self.count() - length_hint(self._items)


def rounds_of(iterable: Any) -> Rounds | None:
    """None if going through it might do anything."""
    class_ = type(iterable)
    if class_ is range:
        return None if iterable[ENDLESS:] else RangeRounds(iterable)
    if class_ in (list, tuple, str):
        return SequenceRounds(iterable)
    is_array = class_ is getattr(sys.modules.get("numpy"), "ndarray", None)
    return SequenceRounds(iterable) if is_array and iterable.ndim else None
