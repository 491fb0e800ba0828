"""The rounds of an iterator that cannot be taken apart. It is never advanced ahead of the loop."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, compress, islice, repeat
from operator import length_hint
from typing import Any

from runner.coordinator.sources.rounds import ENDLESS, LiveItems, RoundSource


class StreamSource(RoundSource):
    def __init__(self, iterator: Iterator[Any]) -> None:
        self._iterator, self._count = iterator, ENDLESS
        self._stop, self._tickets = 0, repeat(True, 0)

    @property
    def stream(self) -> LiveItems:
        return self

    @property
    def iterable(self) -> Iterator[Any]:
        return self._iterator

    def count(self) -> int:
        return self._count

    def python(self, start: int, most: int | None) -> Iterable[Any]:
        most = most or sys.maxsize - start
        self._stop, self._tickets = start + most, repeat(True, most)
        return compress(islice(self._iterator, most), self._tickets)

    def reached(self) -> int:
        return self._stop - length_hint(self._tickets)

    def close(self) -> None:
        """A generator ends with its loop, even if an exception's frames hold this source on."""
        self._iterator, self.unbegun = iter(()), None

    def take(self) -> Iterator[Any]:
        for item in self._iterator:
            self._stop += 1
            yield item
        self._count = self.reached()

    def put_back(self, item: object) -> None:
        self._iterator, self._stop = chain([item], self._iterator), self._stop - 1
