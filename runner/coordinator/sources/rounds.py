"""A loop's rounds by position, so that Python and kernels can take turns at them."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import compress, islice, repeat
from operator import length_hint
from types import MappingProxyType
from typing import Any

from runner.coordinator.sources.iterators import (
    TABLES,
    Opaque,
    Source,
    has_left,
    is_known,
    is_sequence,
    source_of,
)
from runner.cpython.references import other_holders

ENDLESS = 2**48
_TABLES_AND_VIEWS = {*TABLES, type({}.keys()), type({}.values()), type({}.items())}


class Rounds(ABC):
    extras: Mapping[str, object] = MappingProxyType({})
    """Variables of the loop that are in no frame."""
    most_at_once: int = ENDLESS
    """The rounds that kernels may run before Python has a turn."""

    @property
    @abstractmethod
    def iterable(self) -> object:
        """What the planner is shown."""

    @abstractmethod
    def count(self) -> int:
        """As of now. `ENDLESS` if only the loop's own test can tell."""

    @abstractmethod
    def python(self, start: int, most: int | None) -> Iterable[Any]:
        """Items for the user's own loop: some, or all that are left."""

    @abstractmethod
    def reached(self) -> int:
        """The position after the items that the user's loop has taken."""


class WhileRounds(Rounds):
    iterable = None

    def count(self) -> int:
        return ENDLESS

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self._stop = start + (most or sys.maxsize - start)
        self._items = repeat((), self._stop - start)
        return self._items

    def reached(self) -> int:
        return self._stop - length_hint(self._items)


class RangeRounds(Rounds):
    iterable = range(0)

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


class SequenceRounds(Rounds):
    """The sequence's own iterator is used, since the loop may change a list under it."""

    iterable: Any = ()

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


class IteratorRounds(Rounds):
    """Python's rounds come from the real iterator, which first skips those that kernels ran."""

    def __init__(self, iterator: Iterator[Any], source: Source) -> None:
        self._iterator = iterator
        self._source = source
        self._stop = 0
        self._tickets = repeat(True, 0)
        self._is_handed_over = False

    @property
    def iterable(self) -> object:
        source, taken = self._source, self.reached()
        is_intact = source.length() is not None and all(
            has_left(iterator, items - taken) for iterator, items in source.tables
        )
        return source.shown if is_intact else self._iterator

    def count(self) -> int:
        if self._is_handed_over:
            return 0
        count = self._source.length()
        return ENDLESS if count is None else count

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        # Only a table's iterator knows whether it ends cleanly, so it must be asked once more.
        if most is None or (self._source.tables and start + most >= self.count()):
            most, self._is_handed_over = sys.maxsize - start, True
        skipped = start - self.reached()
        self._stop, self._tickets = start + most, repeat(True, most)
        if self._is_handed_over and not skipped:
            return compress(self._iterator, self._tickets)
        return compress(islice(self._iterator, skipped, skipped + most), self._tickets)

    def reached(self) -> int:
        return self._stop - length_hint(self._tickets)


def rounds_of(held: list[Any]) -> Rounds | None:
    """None if going through it might do anything. It comes in a list, to count its holders."""
    (is_shared,) = other_holders(held)
    (iterable,) = held
    class_ = type(iterable)
    if class_ is range:
        return None if iterable[ENDLESS:] else RangeRounds(iterable)
    if is_sequence(iterable):
        return SequenceRounds(iterable)
    if class_ in _TABLES_AND_VIEWS:
        iterable = iter(iterable)
    elif is_shared:
        return None
    try:
        source = source_of(iterable)
    except Opaque:
        return None
    return IteratorRounds(iterable, source) if (source.length() or 0) < ENDLESS else None


def why_not(iterable: object) -> str:
    """Why `rounds_of` gave None."""
    kind = type(iterable).__name__
    if is_known(iterable):
        return f"its {kind} is empty, is held elsewhere too, or draws on what is not compiled"
    return f"going through a {kind} is not compiled"
