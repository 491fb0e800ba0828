"""How large the batches of a loop are cut. What is learnt lasts from one entry to the next."""

from dataclasses import dataclass

from runner.ir.plan import Batching
from runner.kernels.convention import SLACK

FIRST_POLLS = 2**10
"""Polls, of some tens of microseconds each."""
_USUAL_CAPACITY = 2**19
"""Records. Fewer would stay in a core's own cache, but lose more than that to handing over."""
_MOST_BUFFER_BYTES = 2**30
_GROWTH = 4
_MOST_ROUNDS = 2**30


@dataclass
class Sizing:
    width: int
    fixed: int | None
    most_capacity: int
    rounds: int = 0
    capacity: int = _USUAL_CAPACITY
    polls: int = FIRST_POLLS

    @staticmethod
    def of(batching: Batching, fixed: int | None, memory: int | None, in_flight: int) -> "Sizing":
        buffers = [*batching.buffers, *filter(None, [batching.tape])]
        record_bytes = 8 * sum(buffer.columns + 2 for buffer in buffers) or 1
        most = max(2 * SLACK, (memory or _MOST_BUFFER_BYTES) // in_flight // record_bytes)
        width = batching.kernel_set.widths["batch"]
        return Sizing(width, fixed, most, fixed or width, min(most, _USUAL_CAPACITY))

    @property
    def room(self) -> int:
        """No power of two, or the columns would compete for the same sets of the cache."""
        return self.capacity + SLACK

    def next_size(self, left: int, workers: int) -> int:
        """Whole groups of lanes, and fewer towards the end so that workers finish together."""
        if self.fixed:
            return min(self.fixed, left)
        size = min(self.rounds, max(left // (2 * workers), self.rounds // 8, self.width))
        return min(left, size - size % self.width or size)

    def observe(self, rounds: int, seconds: float, aim: float, records: int) -> None:
        by_time = rounds * min(_GROWTH, aim / max(seconds, 1e-6))
        by_room = rounds * 0.8 * self.capacity / max(records, 1)
        if by_room < self.width or (by_room * 8 < by_time and aim > 0.01):
            self.grow()
        if rounds * 2 >= self.rounds or min(by_time, by_room) < rounds:
            self.rounds = int(max(self.width, min(by_time, by_room, _MOST_ROUNDS)))

    def cut_short(self, rounds: int) -> None:
        self.rounds = max(1, rounds)

    def grow(self) -> bool:
        before, self.capacity = self.capacity, min(self.capacity * _GROWTH, self.most_capacity)
        return self.capacity > before
