"""Whether the next call of a recursive function runs as managed code.

Python's calls are sampled. Once there is a program, every call is offered to it: the first are
deep and small, and they grow as Python's own stack unwinds.
"""

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import (
    Declined,
    LoopRecord,
    Order,
    Setback,
    Stay,
    Tier,
    Verdict,
)


class CallPolicy:
    def __init__(self, record: LoopRecord | None, *, eager: bool) -> None:
        self._remembered = record.verdicts[-1] if record else Verdict.UNTRIED
        self._is_hot = eager or (record is not None and record.seconds > thresholds.WORTH_PLANNING)
        self.is_closed = self._remembered is Verdict.LOST
        self.interval = 1
        """The calls that Python makes before the site is asked again."""
        self._eager, self._before = eager, record.seconds if record else 0.0
        self._seconds = self._balance = self._waits_until = 0.0
        self._looked: float | None = None
        self._stays = 0

    def order(self, now: float, *, may_plan: bool) -> Order | None:
        if self._looked is not None:
            self._seconds += min(now - self._looked, self.interval * thresholds.SLOWEST_CALL)
        self._looked, self.interval = now, thresholds.CALLS_BETWEEN_LOOKS
        if self._eager and self._stays < thresholds.EAGER_KERNEL_STAYS:
            return Order(Tier.MANAGED, insists=True)
        is_hot = self._is_hot or self._seconds > thresholds.HOT_RECURSION
        most = (
            thresholds.KERNEL_OVERHEAD_SHARE * max(self._seconds, self._before)
            + 2 * thresholds.LEAST_COPYING
        )
        return (
            Order(Tier.MANAGED, may_plan=may_plan, most_overhead=most)
            if is_hot and now >= self._waits_until
            else None
        )

    def prepared(self, outcome: Stay | Declined) -> None:
        """A loop or a function inside it is hot, so it is too."""
        self.is_closed = isinstance(outcome, Declined) and outcome.setback is Setback.HOPELESS
        self._is_hot = True

    def heard(self, outcome: Stay | Declined, now: float) -> None:
        self._looked = now
        if isinstance(outcome, Declined):
            self.is_closed = outcome.setback is Setback.HOPELESS
            self._waits_until = now + max(thresholds.POLL, thresholds.DEBT_FACTOR * outcome.seconds)
            return
        gain = outcome.useful_seconds - outcome.seconds
        self._stays, self._balance, self.is_closed = (
            self._stays + 1,
            self._balance + gain,
            outcome.is_last,
        )
        self._seconds += outcome.useful_seconds
        stake = thresholds.RECURSION_STAKE + thresholds.STAKED_SHARE * self._seconds
        if outcome.rounds and (self._eager or self._balance > -stake):
            self.interval = 1
        else:
            self._waits_until = now + thresholds.DEBT_FACTOR * outcome.seconds
            # Counting calls slows them, so a function whose calls are all small is left alone.
            self.is_closed |= self._stays > thresholds.MOST_SMALL_CALLS

    def record(self) -> LoopRecord | None:
        seconds = max(self._seconds, 2 * thresholds.WORTH_PLANNING * self._is_hot)
        if seconds < thresholds.WATCH:
            return None
        has_lost = self.is_closed or self._balance < -thresholds.LEAST_COPYING
        verdict = (
            Verdict.LOST if has_lost else Verdict.WON if self._balance > 0 else Verdict.UNTRIED
        )
        return LoopRecord(seconds, 0.0, 1.0, (Verdict.LOST,) * (len(Tier) - 1) + (verdict,))
