"""Which statements of the script's main block run together as managed code.

That spares the copying between one loop and the next, and compiles what lies between them. It
uses one core, so it goes by what the last run has shown of each statement.
"""

from collections.abc import Iterator
from typing import NamedTuple

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import LoopRecord, Order, Tier, Verdict
from runner.coordinator.policy.pace import Forecast


class Sums(NamedTuple):
    """Sums over the run so far."""

    seconds: float
    working: float
    """Those in which executors ran rounds, or would have if their programs had been ready."""
    lead: float
    """Those that managed code on one core would probably have needed in addition."""
    halts: int = 0
    """Those of managed code that the block would meet too."""
    parting: float = 0.0
    """What it would cost the block to hand its heap back, going by the loops so far."""

    @classmethod
    def of(cls, forecast: Forecast, now: float) -> "Sums":
        lead = forecast.kernels_lead + forecast.batches_lead
        working = forecast.outside_python + forecast.waited
        return cls(now, working, lead, forecast.sure_halts, forecast.longest_copying)


class _Statement(NamedTuple):
    seconds: float = 0.0
    slack: float = 0.0
    """The part of `seconds` that went to Python and to copying."""
    has_good_loops: bool = False
    """Whether its loops have done better by themselves, or may yet."""
    has_halted: bool = False

    @property
    def is_pythons(self) -> bool:
        is_tight = self.slack < thresholds.SLACK_SHARE * self.seconds - thresholds.FREE_SECONDS
        return self.has_good_loops or self.has_halted or is_tight


class BlockPolicy:
    def __init__(self, records: list[LoopRecord | None]) -> None:
        self._known = {at: _recalled(record) for at, record in enumerate(records) if record}
        self._count, self._is_recalled = len(records), bool(self._known)
        self.first = min(self._known, default=None)
        """The statement that the program begins with, once there is to be one."""
        self._under_way: tuple[int, Sums] | None = None

    def python_begins(self, number: int, sums: Sums) -> None:
        self._under_way = number, sums

    def python_ends(self, sums: Sums, *, is_planning: bool) -> None:
        if self._under_way:
            number, statement = self._under_way[0], self._measured(sums, is_planning=is_planning)
            has_halted = statement.has_halted or self._known.get(number, statement).has_halted
            self._known[number] = statement._replace(has_halted=has_halted)
            self._under_way = None

    def wants_program(self, sums: Sums, *, has_free_core: bool) -> bool:
        """Asked once some loop has wanted managed code. A yes settles `first`."""
        so_far = dict(self._known)
        if self._under_way:
            so_far[self._under_way[0]] = statement = self._measured(sums)
            has_free_core &= not statement.has_good_loops
        hot = [at for at, s in so_far.items() if s.seconds > thresholds.WATCH and not s.is_pythons]
        slack = sum(so_far[at].slack for at in hot)
        least = thresholds.WORTH_PLANNING if has_free_core else thresholds.FIRST_PROGRAM
        if self.first is not None or slack < least:
            return False
        self.first = min(hot)
        return True

    def order(self, number: int) -> tuple[Order, int] | None:
        """With the number of statements that it is for."""
        if not self._is_recalled or self.first is None or number < self.first:
            return None
        return self._order(number)

    @property
    def has_use(self) -> bool:
        """Whether the next run would give any order."""
        return any(map(self._order, range(self.first or 0, self._count)))

    def _order(self, number: int) -> tuple[Order, int] | None:
        span = list(self._span(number))
        seconds, slack = sum(s.seconds for s in span), sum(s.slack for s in span)
        if slack < thresholds.WORTH_PLANNING:
            return None
        most = thresholds.KERNEL_OVERHEAD_SHARE * slack
        return Order(Tier.MANAGED, most_overhead=most, expected=seconds), len(span)

    def ran(self, numbers: range, seconds: float) -> None:
        """Statements that have lost to Python are left to it, as if they had halted."""
        known = (self._known.get(number, _Statement()) for number in numbers)
        if seconds > thresholds.WORTH_PLANNING + sum(statement.seconds for statement in known):
            for number in numbers:
                self.halted(number)

    def halted(self, number: int) -> None:
        self._known[number] = self._known.get(number, _Statement())._replace(has_halted=True)

    def give_up(self, number: int) -> None:
        for later in range(number, self._count):
            self.halted(later)

    def records(self) -> Iterator[tuple[int, LoopRecord]]:
        for number, (seconds, slack, has_good_loops, has_halted) in self._known.items():
            if self.first is not None and number >= self.first:
                loops = Verdict.WON if has_good_loops else Verdict.UNTRIED
                whole = Verdict.LOST if has_halted else Verdict.UNTRIED
                yield number, LoopRecord(seconds, slack, 1.0, (loops, loops, whole))

    def _span(self, first: int) -> Iterator[_Statement]:
        for number in range(first, self._count):
            if (statement := self._known.get(number, _Statement())).is_pythons:
                return
            yield statement

    def _measured(self, sums: Sums, *, is_planning: bool = False) -> _Statement:
        assert self._under_way
        before = self._under_way[1]
        seconds, working, lead, halts, _ = (a - b for a, b in zip(sums, before, strict=True))
        if is_planning and seconds > thresholds.WORTH_PLANNING:
            lead = max(lead, seconds / thresholds.USUAL_SPEEDUP)
        is_ahead = lead > thresholds.LEAST_LEAD * seconds + before.parting
        return _Statement(seconds, max(0.0, seconds - working), is_ahead, halts > 0)


def _recalled(record: LoopRecord) -> _Statement:
    loops, *_, whole = record.verdicts
    return _Statement(*record[:2], loops is Verdict.WON, whole is Verdict.LOST)
