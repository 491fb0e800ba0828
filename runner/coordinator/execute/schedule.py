"""Which rounds go into the next batch, which batch is merged next, and what is run again."""

from bisect import insort
from typing import Generic, NamedTuple, TypeVar

B = TypeVar("B")
R = TypeVar("R")


class RoundSpan(NamedTuple):
    start: int
    stop: int


class Schedule(Generic[B, R]):
    """Each attempt at some rounds is its own batch, so a late or a double answer is dropped."""

    def __init__(self, start: int, end: int) -> None:
        self.merged = self.issued = start
        """The first round that has not been merged."""
        self.end = end
        self._flight: dict[int, B] = {}
        """The batches that are still wanted, by their first round."""
        self._outstanding: dict[int, RoundSpan] = {}
        """The rounds of each batch that has not answered, by its identity."""
        self._answers: dict[int, R] = {}
        self._gaps: list[RoundSpan] = []
        self._suspects_end = 0

    @property
    def in_flight(self) -> int:
        return len(self._flight)

    @property
    def running(self) -> int:
        return len(self._outstanding)

    @property
    def has_rounds(self) -> bool:
        """Whether any round is in no batch."""
        return bool(self._gaps) or self.issued < self.end

    @property
    def has_gaps(self) -> bool:
        """Whether some of those come before a batch that is in flight."""
        return bool(self._gaps)

    @property
    def is_over(self) -> bool:
        """Nothing is left to merge, and no worker still reads the loop's state."""
        return self.merged >= self.end and not self._outstanding

    def next_rounds(self) -> RoundSpan:
        """The earliest that are in no batch. The next batch takes some from their start."""
        start, stop = self._gaps[0] if self._gaps else (self.issued, self.end)
        return RoundSpan(start, stop)

    def limit(self, start: int, size: int) -> int:
        """Cap a batch at half of the suspect rounds, while looking for one that spoils a merge."""
        return (
            min(size, (self._suspects_end - start + 1) // 2) if start < self._suspects_end else size
        )

    def opened(self, batch: B, start: int, stop: int) -> None:
        self._flight[start], self._outstanding[id(batch)] = batch, RoundSpan(start, stop)
        if not self._gaps:
            self.issued = stop
        elif stop < (gap := self._gaps.pop(0)).stop:
            self._gaps.insert(0, RoundSpan(stop, gap.stop))

    def answered(self, batch: B, answer: R, handed_back: int = 0) -> bool:
        """Whether the batch is still wanted. It may hand its last rounds back for other batches."""
        span = self._outstanding.pop(id(batch), None)
        if span is None or self._flight.get(span.start) is not batch:
            return False
        self._answers[span.start] = answer
        if handed_back:
            insort(self._gaps, RoundSpan(span.stop - handed_back, span.stop))
        return True

    def take_next(self) -> tuple[B, R] | None:
        """The earliest batch, if it has answered. Set `merged` to how far it got."""
        if self.merged not in self._answers:
            return None
        return self._flight.pop(self.merged), self._answers.pop(self.merged)

    def stop_at(self, end: int) -> None:
        """Open no batch for the rounds from `end`, which is past all that are in flight."""
        self.end = end

    def replay(self, end: int | None = None) -> list[B]:
        """Run all unmerged rounds anew, perhaps only up to `end`. Gives the batches to cancel."""
        dropped = list(self._flight.values())
        self._flight, self._answers, self._gaps, self.issued = {}, {}, [], self.merged
        self.end = self.end if end is None else min(end, self.end)
        return dropped

    def halve(self, suspects_end: int) -> list[B]:
        """Some round before this one spoils its batch. Smaller batches will find it."""
        self._suspects_end = suspects_end
        return self.replay()

    def halt(self) -> list[B]:
        return self.replay(self.merged)
