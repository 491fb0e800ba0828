"""Which rounds are in flight, and which batch is merged next. It does no I/O and keeps no time."""

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

B = TypeVar("B")
R = TypeVar("R")


@dataclass
class _Attempt(Generic[B, R]):
    batch: B
    results: list[R]


class Window(Generic[B, R]):
    """Each attempt at some rounds is its own object, so a late or a double result is dropped."""

    def __init__(self, start: int, end: int) -> None:
        self.merged = self.issued = start
        """The first round that has not been merged, and the first that no batch has."""
        self.end = end
        self._flight: deque[_Attempt[B, R]] = deque()
        self._outstanding: set[int] = set()

    @property
    def in_flight(self) -> int:
        return len(self._flight)

    @property
    def is_over(self) -> bool:
        """Nothing is left to merge, and no worker still reads the heap."""
        return self.merged >= self.end and not self._outstanding

    def opened(self, batch: B, stop: int) -> None:
        self._flight.append(_Attempt(batch, []))
        self._outstanding.add(id(batch))
        self.issued = stop

    def answered(self, batch: B, result: R) -> bool:
        """Whether the batch is still wanted."""
        self._outstanding.discard(id(batch))
        for attempt in self._flight:
            if attempt.batch is batch:
                attempt.results.append(result)
                return True
        return False

    def take_next(self) -> tuple[B, R] | None:
        """The earliest batch, if it has answered. `advance` must follow."""
        if self._flight and self._flight[0].results:
            attempt = self._flight.popleft()
            return attempt.batch, attempt.results[0]
        return None

    def advance(self, reached: int) -> None:
        self.merged = reached

    def rewind(self, end: int | None = None) -> list[B]:
        """Give up every batch in flight, and perhaps the rounds from `end`. Gives those batches."""
        dropped = [attempt.batch for attempt in self._flight]
        self._flight.clear()
        self.issued = self.merged
        self.end = self.end if end is None else min(end, self.end)
        return dropped
