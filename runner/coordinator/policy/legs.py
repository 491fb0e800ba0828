"""When a leg of managed code ends, and whether its rounds run in batches."""

from enum import Enum
from typing import NamedTuple

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Order
from runner.coordinator.policy.stays import is_behind

_MANY_LEFT = thresholds.ROUNDS_TO_COMPARE + 1


class Glance(NamedTuple):
    """Managed code, in the middle of a round."""

    now: float
    rounds: int
    bytes_in_use: int
    has_output: bool
    has_signal: bool


class Next(Enum):
    GO_ON = 0
    PAUSE = 1
    GIVE_UP = 2


class Legs:
    """Decides when managed code gives the script its values back."""

    def __init__(self) -> None:
        self.has_held_output = False
        self._length = thresholds.FIRST_LEG
        self.begin(0.0)

    def begin(self, now: float) -> None:
        self._began, self._loaded = now, 0.0
        self._asked: Glance | None = None
        self._output_since: float | None = None
        self._signal_since: float | None = None

    def loaded(self, now: float) -> None:
        self._loaded = now

    def could_not_pause(self) -> None:
        self._length, self._asked = 4 * max(self._length, thresholds.OUTPUT_WAIT), None
        self._output_since = None

    def next(self, glance: Glance, order: Order, *, may_pause: bool) -> Next:
        now = glance.now
        if not self._loaded:
            most = (order.most_overhead + 2 * thresholds.LEAST_COPYING) * thresholds.COPYING_IN
            return Next.GIVE_UP if now - self._began > most else Next.GO_ON
        self._output_since = self._output_since or (now if glance.has_output else None)
        self._signal_since = self._signal_since or (now if glance.has_signal else None)
        if self._signal_since:
            is_late = now > self._signal_since + thresholds.SIGNAL_WAIT or not may_pause
            return Next.GIVE_UP if is_late else Next.PAUSE
        waited = now - (self._output_since or now)
        # Giving up on a short loop would only have Python print the same later.
        is_short = order.expected < thresholds.BUFFERED_OUTPUT_WAIT
        is_late = waited > max(thresholds.MOST_OUTPUT_WAIT, order.expected if is_short else 0.0)
        if is_late and (self._asked or not may_pause):
            self.has_held_output = True
            return Next.GIVE_UP
        copying = 2 * (self._loaded - self._began) + thresholds.COPYING_A_BYTE * glance.bytes_in_use
        spent = now - self._loaded
        is_due = spent > self._length or waited > thresholds.OUTPUT_WAIT
        is_due = is_due and (
            spent > thresholds.WORK_PER_COPY * copying or waited > thresholds.LONGEST_LEG
        )
        # A trial learns early what writing back costs, while that is still little.
        is_first = order.is_trial and self._length == thresholds.FIRST_LEG
        is_due |= is_first and spent > self._length > 2 * (self._loaded - self._began)
        is_due |= order.is_trial and is_behind(order, glance.rounds, spent, _MANY_LEFT)
        if self._asked or not (may_pause and is_due):
            return Next.GO_ON
        self._asked, self._length = glance, min(2 * self._length, thresholds.LONGEST_LEG)
        return Next.PAUSE


class Spreading:
    """Decides whether a leg's rounds run in batches, and for how long."""

    def __init__(self, workers: int, *, may_fork: bool) -> None:
        self.is_open, self._workers = may_fork, workers
        self.has_had_prelude = False
        """Whether a first round has given the loop's new globals their places."""
        self.owed_rounds = 0
        """Those that the next leg must run in order, since a batch has stopped at them."""
        self._legs, self._losses, self._insists = 0, 0, False
        self._patience = thresholds.LEAST_PATIENCE
        self.begin(0.0)

    def is_worth_it(self, order: Order) -> bool:
        self._patience = max(self._patience, thresholds.ROUNDS_OF_PATIENCE * order.round_seconds)
        self._insists = order.insists and self._legs < thresholds.EAGER_BATCHED_LEGS
        return self.is_open and (self._insists or order.expected > thresholds.WORTH_BATCHING)

    def begin(self, now: float) -> None:
        self._began, self._batches = now, 0
        self._early = self._late = self._handing = 0.0
        self._output_since: float | None = None
        self._latest, self._is_stuck = (0, now), False

    def merged(self, early: float, late: float, tape_bytes: int) -> None:
        """The times are the processor's for one batch, in its worker and in its merge."""
        self._early, self._late = self._early + early, self._late + late
        self._handing += tape_bytes * thresholds.HANDING_OVER_A_BYTE
        self._batches += 1
        is_telling = self._early + self._late > thresholds.TELLING_WORK
        if is_telling and self._batches > thresholds.BATCHES_TO_TELL and not self._insists:
            shared = (self._early + self._late) / self._workers
            self.is_open &= (
                max(shared, self._late) < thresholds.LEAST_BATCHING_GAIN * self._in_order
            )

    @property
    def _in_order(self) -> float:
        """The time that the merged rounds would have taken with no batches."""
        return self._early + self._late - self._handing

    def next(self, glance: Glance, *, is_full: bool) -> Next:
        """A pause lets the batches in flight finish."""
        now = glance.now
        self._output_since = self._output_since or (now if glance.has_output else None)
        waited = now - (self._output_since or now)
        self._latest = self._latest if self._latest[0] == self._batches else (self._batches, now)
        # A worker may wait for ever for a change that a late statement should have made.
        self._is_stuck = now > self._latest[1] + self._patience
        if glance.has_signal or self._is_stuck or waited > thresholds.MOST_OUTPUT_WAIT:
            return Next.GIVE_UP
        can_tell = self._batches > thresholds.BATCHES_TO_TELL
        can_tell &= now > self._began + thresholds.BATCHING_TRIAL
        if not self.is_open or (can_tell and self._is_behind(now)):
            return Next.GIVE_UP
        return Next.PAUSE if is_full or waited > thresholds.LONGEST_LEG else Next.GO_ON

    def ended(self, now: float, rounds: int, *, has_stopped: bool, is_hopeless: bool) -> None:
        self._legs += 1
        if self._is_stuck:
            has_stopped, self._patience = True, thresholds.ROUNDS_OF_PATIENCE * self._patience
        is_fruitless = has_stopped and rounds < thresholds.FEW_ROUNDS
        has_lost = is_fruitless if self._insists else self._is_behind(now)
        self._losses = self._losses + 1 if has_lost else self._losses // 2
        self.is_open &= self._losses < thresholds.MOST_BATCHING_LOSSES and not is_hopeless
        if has_stopped and self.is_open:
            self.owed_rounds = thresholds.DETOUR_GROWTH**self._losses

    def lead(self, now: float) -> float:
        return self._in_order - (now - self._began)

    def _is_behind(self, now: float) -> bool:
        return not self._insists and self.lead(now) < 0
