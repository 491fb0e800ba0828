"""How fast Python runs a loop, and how much more of it there will be."""

from typing import NamedTuple

from runner.coordinator.policy import thresholds


class Stretch(NamedTuple):
    """Rounds that Python is running."""

    began: float
    expected: float
    """The seconds from then to the loop's end, at its pace so far."""
    following: float
    """How many more stretches of this size there are."""

    def remaining(self, now: float) -> float:
        spent = now - self.began
        unproven = (spent - thresholds.WARMING_UP) * min(self.following, thresholds.MOST_UNPROVEN)
        return max(self.expected - spent, unproven, 0)


class Forecast:
    """Measurements that a run's loops share, to estimate how much work is still to come."""

    def __init__(self, began: float) -> None:
        self.began = began
        self.outside_python = 0.0
        """The seconds spent in executors."""
        self.in_batches = 0.0
        """The part of that time in which long stays kept more than one worker busy."""
        self.kernels_lead = 0.0
        """The seconds by which kernels are likely to have been faster than managed code."""
        self.batches_lead = 0.0
        """The same for other batches, less their copying."""
        self.longest_copying = 0.0
        """The most that one stay in managed code has spent on that."""
        self.waited = 0.0
        """The seconds that loops spent in Python until managed code took them."""
        self.sure_halts = 0
        """Those at something that no program could run."""
        self.wants_managed_code = False
        self.planning_began: dict[object, float] = {}
        self.hopefuls: set[object] = set()
        """The loops that have asked for a plan since managed code last took one around them."""
        self.kernels_won = float("-inf")
        """When they last clearly beat Python."""
        self.copying: dict[object, float] = {}
        """For each loop, what kernels would last have spent on copying, for it or one inside it."""
        self.lost = 0.0
        """The seconds by which executors have been slower than Python. No pace includes them."""
        self.has_stayed = False
        """Whether any loop's rounds have run outside Python."""
        self.plans_wait = False
        """Whether an inner loop has been held back while the loop around it was planned."""
        self.under_way: dict[object, Stretch] = {}

    @property
    def has_had_kernels(self) -> bool:
        return self.kernels_won > self.began

    def favours_kernels(self, now: float) -> bool:
        """Whether outer loops should wait to see if their inner ones get kernels too."""
        return now < self.kernels_won + thresholds.KERNELS_GRACE

    def has_young_plan(self, planning: tuple[object, ...], now: float) -> bool:
        began = [self.planning_began.setdefault(loop, now) for loop in planning]
        return any(now < time + thresholds.HEAD_START for time in began)

    def to_come(self, now: float, seconds_so_far: float) -> float:
        """Estimate a loop's future seconds, if it keeps its share of the enclosing loops' time."""
        stretches = list(self.under_way.values())
        remaining = max((stretch.remaining(now) for stretch in stretches), default=0)
        return seconds_so_far * remaining / max(now - self.began, 1e-3)


class Pace:
    """The rounds of one loop that Python has run, with whatever ran their inner loops."""

    def __init__(self, round_seconds: float = 0.0) -> None:
        """`round_seconds` comes from an earlier run, and is used until this run has measured it."""
        self.round_seconds = round_seconds
        self._was_given = round_seconds > 0
        self.rounds = 0
        self.seconds = self.outside_python = 0.0
        self.inner_loops_do_well = False
        """Whether inner loops spent most of the last stretch in batches, or just began to batch."""
        self._recent_rounds = self._recent_seconds = 0.0
        self._has_seen_batches = False

    def aged(self, seconds: float) -> None:
        """Executors have run for so long, so the next measurement counts for more."""
        kept = thresholds.RECENT / (thresholds.RECENT + seconds)
        self._recent_rounds, self._recent_seconds = (
            self._recent_rounds * kept,
            self._recent_seconds * kept,
        )

    def ran(self, rounds: int, seconds: float, outside_python: float, in_batches: float) -> None:
        own = seconds - outside_python
        self.inner_loops_do_well = (
            in_batches > thresholds.BATCHES_OVER_PYTHON * own * self._has_seen_batches
        )
        self._has_seen_batches |= in_batches > 0
        self.rounds += rounds
        self.seconds += seconds
        self.outside_python += outside_python
        kept = thresholds.RECENT / (thresholds.RECENT + seconds)
        if rounds > thresholds.MANY_ROUNDS and self.rounds > rounds:
            seconds = min(seconds, thresholds.MOST_SLOWING * rounds * self.round_seconds or seconds)
        self._recent_rounds = self._recent_rounds * kept + rounds
        self._recent_seconds = self._recent_seconds * kept + seconds
        is_telling = self.seconds > thresholds.FIRST_STRETCH or not self._was_given
        if self._recent_rounds and is_telling:
            self.round_seconds = self._recent_seconds / self._recent_rounds
