"""How large the batches of a loop are cut. What is learnt lasts from one entry to the next."""

from runner.ir.stops import Stop

FIRST_POLLS = 2**10
"""A kernel's first limit on polls of its flag. One comes every few tens of microseconds."""
_MOST_POLLS, _MORE_POLLS = 2**62, 16
_GROWTH = 4
_MOST_ROUNDS = 2**30


class Sizing:
    """A batch aims at a time, and has a `capacity` for effects, in records or in bytes."""

    def __init__(
        self,
        width: int,
        fixed: int | None,
        capacity: int,
        most_capacity: int,
        growth: int = _GROWTH,
    ) -> None:
        self.width = width
        self.fixed = fixed
        self.rounds = fixed or width
        self.capacity = min(capacity, most_capacity)
        self.polls = FIRST_POLLS
        self._most_capacity, self._growth = most_capacity, growth

    def next_size(self, left: int, workers: int) -> int:
        """Whole groups of lanes, and fewer towards the end so that workers finish together."""
        if self.fixed:
            return min(self.fixed, left)
        size = min(self.rounds, max(left // (2 * workers), self.rounds // 8, self.width))
        return min(left, size - size % self.width or size)

    def observe(self, rounds: int, seconds: float, aim: float, effects: int) -> None:
        by_time = rounds * min(self._growth, aim / max(seconds, 1e-6))
        by_room = rounds * 0.8 * self.capacity / max(effects, 1)
        if by_room < self.width or (by_room * 8 < by_time and aim > 0.01):
            self.grow()
        if rounds * 2 >= self.rounds or min(by_time, by_room) < rounds:
            self.rounds = int(max(self.width, min(by_time, by_room, _MOST_ROUNDS)))

    def adapts_to(self, why: Stop, rounds: int, *, may_be_stale: bool) -> bool:
        """Adjust to a batch that stopped after `rounds`. Return whether another may get further."""
        if why is Stop.FUEL:
            self.polls = min(_MOST_POLLS, self.polls * _MORE_POLLS)
        elif why is Stop.FULL and (rounds or self.grow()):
            self.rounds = max(1, rounds * 3 // 4)
            if self.fixed:
                self.grow()
        elif may_be_stale:
            self.rounds = max(1, rounds, self.rounds // 2)
        else:
            return False
        return True

    def grow(self) -> bool:
        before, self.capacity = self.capacity, min(self.capacity * _GROWTH, self._most_capacity)
        return self.capacity > before
