"""The rounds of a `while`, a range, a sequence, or an iterator that can be taken apart."""

import sys
from collections.abc import Iterable, Iterator
from itertools import compress, islice, repeat
from operator import length_hint
from typing import Any

from runner.coordinator.sources.iterators import Outline, has_left
from runner.coordinator.sources.rounds import ENDLESS, RoundSource


class WhileSource(RoundSource):
    iterable = None

    def __init__(self, *, has_original: bool) -> None:
        """If the loop `has_original`, an unhooked copy of it runs after these rounds end."""
        self._has_original = has_original

    def count(self) -> int:
        return ENDLESS

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        self._stop = start + (most or (0 if self._has_original else sys.maxsize - start))
        self._items = repeat((), self._stop - start)
        return self._items

    def reached(self) -> int:
        return self._stop - length_hint(self._items)


class RangeSource(RoundSource):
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


class SequenceSource(RoundSource):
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


class IteratorSource(RoundSource):
    """Python's rounds come from the real iterator, which first skips those that kernels ran."""

    def __init__(self, iterator: Iterator[Any], outline: Outline) -> None:
        self._iterator = iterator
        self._outline = outline
        self._stop = 0
        self._tickets = repeat(True, 0)
        self._is_handed_over = False

    @property
    def iterable(self) -> object:
        outline, taken = self._outline, self.reached()
        is_intact = outline.length() is not None and all(
            has_left(iterator, items - taken) for iterator, items in outline.tables
        )
        return outline.shown if is_intact else self._iterator

    def count(self) -> int:
        if self._is_handed_over:
            return 0
        count = self._outline.length()
        return ENDLESS if count is None else count

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        # Only a table's iterator knows whether it ends cleanly, so it must be asked once more.
        if most is None or (self._outline.tables and start + most >= self.count()):
            most, self._is_handed_over = sys.maxsize - start, True
        items = self._skipping(start - self.reached())
        self._stop, self._tickets = start + most, repeat(True, most)
        return compress(items if self._is_handed_over else islice(items, most), self._tickets)

    def _skipping(self, rounds: int) -> Iterator[Any]:
        return islice(self._iterator, rounds, None) if rounds else self._iterator

    def reached(self) -> int:
        return self._stop - length_hint(self._tickets)
