"""What one loop's stays and stretches have shown, from which its next order is chosen."""

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.choices import Rules, TierChooser
from runner.coordinator.policy.events import (
    Declined,
    LoopRecord,
    Order,
    Outlook,
    Setback,
    Stay,
    Tier,
    Verdict,
)
from runner.coordinator.policy.pace import Forecast, Stretch
from runner.coordinator.policy.stays import has_insisted_enough

_MOST_ROUNDS = 2**40


class LoopPolicy(TierChooser):
    """For each entry, call `entered`, then report each stay and stretch, then call `left`."""

    def __init__(
        self, loop: object, forecast: Forecast, rules: Rules, record: LoopRecord | None = None
    ) -> None:
        super().__init__(loop, forecast, rules, record)
        self._accounts = dict(zip(Tier, (self.kernels, self.forks, self.managed), strict=True))
        self._stretch = 1
        self._has_been_managed = self._has_planned_ahead = False
        self._began = self._asked = 0.0
        self._sums = 0.0, 0.0, 0.0, 0.0
        self._entries = self._short_entries = self._rounds_outside = 0
        self._seconds_saved = 0.0
        """The time that Python would have spent on the rounds that executors ran."""
        self._last_stay = self._record.rounds_per_entry * self._record.round_seconds

    @property
    def is_settled(self) -> bool:
        """Whether the loop stays in Python for good."""
        return self.kernels.is_closed and self.takes_no_streams

    @property
    def takes_no_streams(self) -> bool:
        return self.forks.is_closed and self.managed.is_closed

    @property
    def is_entry_settled(self) -> bool:
        return self.takes_no_streams and (self.kernels.is_closed or not self._is_compilable)

    @property
    def is_owed_a_program(self) -> bool:
        """Whether it has been hot with too few turns to have one made, for the next run."""
        is_hot = self._pace.round_seconds > thresholds.WORTH_PLANNING and not self._eager
        return is_hot and not (self.managed.stays or self.kernels.stays or self._leans_on_kernels)

    @property
    def is_brief(self) -> bool:
        """Whether its entries are too short to be worth watching."""
        return self._short_entries >= thresholds.SHORT_ENTRIES

    @property
    def only_makes_items(self) -> bool:
        pace = self._pace
        is_quick = pace.round_seconds < thresholds.MAKING_AN_ITEM
        return is_quick and pace.rounds > thresholds.ROUNDS_TO_TELL and not self._eager

    def entered(
        self, now: float, *, is_compilable: bool = True, is_divisible: bool = False
    ) -> None:
        """They say whether kernels can find the entry's items, and whether workers read them."""
        self._fork_costs = thresholds.QUICK_SHARE if is_divisible else 1.0
        pace, self._began, self._is_compilable = self._pace, now, is_compilable
        self._entries += 1
        self.kernels.replays = self.forks.replays = self.managed.replays = 0
        self.kernels.overhead *= thresholds.OVERHEAD_DECAY
        self.managed.overhead *= thresholds.OVERHEAD_DECAY
        is_known = pace.rounds > thresholds.FEW_ROUNDS and pace.round_seconds
        self._stretch = 1 + int(thresholds.FIRST_STRETCH / pace.round_seconds) if is_known else 1

    def left(self, seconds: float) -> None:
        self._forecast.under_way.pop(self._loop, None)
        if seconds > thresholds.WORTH_PLANNING:  # The next entry may begin with less to copy.
            self.kernels.overhead = 0.0
        if seconds < thresholds.SHORT_ENTRY:
            self._short_entries += 1
        elif seconds < thresholds.TIME_SLICE:
            self._short_entries = max(0, self._short_entries - thresholds.LONG_ENTRY_WEIGHT)
        else:
            self._short_entries = 0

    def woken(self) -> None:
        """Watch a brief loop for a few more entries, in case they have grown longer."""
        self._short_entries = thresholds.SHORT_ENTRIES - thresholds.GLANCES

    def prepared(self, outcome: Stay | Declined) -> None:
        self.managed.is_closed |= (
            isinstance(outcome, Declined) and outcome.setback is Setback.HOPELESS
        )

    def defers_planning(self, order: Order) -> bool:
        """Whether the order would begin a plan that an outer loop's may soon make needless."""
        is_first = order.tier is Tier.KERNELS and not (self.kernels.stays or order.insists)
        return is_first and order.may_plan and order.expected < thresholds.HEAD_START

    def may_plan_ahead(self, rounds: int) -> bool:
        """In the middle of a round, for an entry of so many."""
        is_open = self._is_compilable and not (self.kernels.is_unable or self._has_planned_ahead)
        return is_open and rounds >= thresholds.FEW_ROUNDS

    def planned_ahead(self, outcome: Stay | Declined) -> bool:
        self._has_planned_ahead = True
        return outcome == Declined(Setback.PREPARING)

    def give_up(self) -> None:
        self.kernels.is_closed = self.forks.is_closed = self.managed.is_closed = True

    def order(self, outlook: Outlook) -> Order | None:
        """The order for an executor, or None if Python should run the next rounds."""
        expected, self._asked = self._expected(outlook), outlook.now
        if order := self._choose(outlook, expected):
            # The inner loops in a worker learn from this how much is to come.
            self._forecast.under_way[self._loop] = Stretch(outlook.now, expected, 0)
        return order

    def heard(self, order: Order, outcome: Stay | Declined, seconds: float) -> None:
        """Note an order's outcome. `seconds` includes one-off work, such as imports."""
        account = self._accounts[order.tier]
        forecast = self._forecast
        forecast.under_way.pop(self._loop, None)
        if isinstance(outcome, Declined):
            account.declined(outcome)
            if account is self.kernels and account.is_preparing:
                forecast.hopefuls.add(self._loop)
            if account is self.kernels and outcome.setback is Setback.COSTLY:
                weight = thresholds.BARE_WEIGHT if self._is_bare else 1
                loops = *forecast.under_way, self._loop
                forecast.copying |= dict.fromkeys(loops, weight * outcome.seconds)
            if forecast.plans_wait and outcome.setback is not Setback.PREPARING:
                # Inner loops get a round in which to be planned, or every worker would do that.
                forecast.plans_wait, self.forks.replays = False, 1
            forecast.outside_python += seconds
            forecast.lost += seconds
            return
        forecast.outside_python += seconds - outcome.overhead
        if thresholds.LONG_STAY < outcome.seconds - outcome.overhead < outcome.workers_seconds:
            forecast.in_batches += outcome.seconds - outcome.overhead
        in_python = max(outcome.rounds * self._pace.round_seconds, outcome.useful_seconds)
        self._last_stay = self._last_stay if outcome.is_prelude else in_python
        forecast.lost += max(0.0, seconds - in_python)
        self._pace.aged(outcome.seconds)
        if account is self.kernels:
            forecast.kernels_lead += in_python / thresholds.USUAL_SPEEDUP - outcome.seconds
            if outcome.seconds < thresholds.CLEAR_WIN * in_python:
                forecast.kernels_won = self._asked + seconds
        if account is self.forks and not self.managed.is_preparing:
            forecast.batches_lead += max(0.0, in_python - outcome.seconds)
        if account is self.managed:
            forecast.hopefuls &= {self._loop}
            if outcome.rounds and not self._has_been_managed:
                self._has_been_managed = True
                forecast.waited += self._pace.seconds - self._pace.outside_python
            forecast.longest_copying = max(forecast.longest_copying, outcome.overhead)
            forecast.batches_lead += max(0.0, outcome.lead - outcome.overhead)
            self.kernels.python_ran(outcome.rounds, outcome.seconds)
            self._leans_on_python = outcome.asking > thresholds.MOST_ASKING * outcome.seconds
        self._seconds_saved += in_python
        self._rounds_outside += outcome.rounds
        self._short_entries, forecast.has_stayed = 0, True
        account.stayed(outcome, in_python, insists=order.insists)
        if account is self.forks and has_insisted_enough(order, outcome.rounds, outcome.seconds):
            account.stays = thresholds.EAGER_FORKED_STAYS
        self.forks.is_closed |= self.forks.losses >= thresholds.MOST_FRUITLESS
        self._stretch = 1

    def stretch(self, outlook: Outlook) -> int:
        """Note that Python is about to run a stretch, and return its number of rounds."""
        left, forecast = outlook.rounds_left, self._forecast
        expected = self._expected(outlook)
        following = 0 if left is None else left / self._stretch - 1
        forecast.under_way[self._loop] = Stretch(outlook.now, expected, following)
        self._sums = (
            forecast.outside_python,
            forecast.in_batches,
            forecast.kernels_lead,
            forecast.lost,
        )
        return self._stretch

    def python_ran(self, rounds: int, seconds: float) -> None:
        forecast, (outside, in_batches, lead, lost) = self._forecast, self._sums
        forecast.under_way.pop(self._loop, None)
        outside, in_batches = forecast.outside_python - outside, forecast.in_batches - in_batches
        lost = min(forecast.lost - lost, seconds)
        self._pace.ran(rounds, seconds - lost, max(0.0, outside - lost), in_batches)
        if seconds > (thresholds.RECENT if self._leans_on_kernels else thresholds.FIRST_STRETCH):
            # Until they had kernels, inner loops ran in Python, which is no work of this loop's.
            share = 1.0 if self._leans_on_kernels else thresholds.FIRST_LEAD
            self._leans_on_kernels = forecast.kernels_lead - lead > share * (seconds - outside)
        for account in self._accounts.values():
            account.python_ran(rounds, seconds)
        if self._pace.seconds > thresholds.RECENT and not self._eager:
            self.forks.is_closed |= (
                self._pace.round_seconds < self._fork_costs * thresholds.TINY_ROUND
            )
        if seconds < thresholds.LONGEST_STRETCH:
            self._stretch = min(self._stretch * thresholds.STRETCH_GROWTH, _MOST_ROUNDS)
        elif seconds > thresholds.RECENT:
            self._stretch = max(1, int(rounds * thresholds.LONGEST_STRETCH / seconds))

    def record(self) -> LoopRecord | None:
        """What to remember for the next run, or None if this one has shown too little."""
        pace, kernels, forks = self._pace, self.kernels.verdict, self.forks.verdict
        seconds, rounds = pace.seconds + self._seconds_saved, pace.rounds + self._rounds_outside
        if not rounds or (
            seconds < thresholds.WATCH and not (self.kernels.stays or self.managed.stays)
        ):
            return None
        if kernels is Verdict.UNTRIED and seconds < thresholds.WORTH_PLANNING:
            if self._forecast.has_stayed:  # An outer loop's kernel may have run most rounds.
                return None
            kernels = Verdict.LOST
        if forks is Verdict.UNTRIED and not (
            seconds > thresholds.WORTH_FORKING
            and self._suits_forks(seconds / self._entries - self._foreseen_copying)
        ):
            forks = Verdict.LOST
        managed = self.managed.verdict
        if managed is Verdict.UNTRIED and (
            self._leans_on_kernels or seconds < thresholds.WORTH_PLANNING
        ):
            managed = Verdict.LOST
        verdicts = kernels, forks, managed
        return LoopRecord(seconds, pace.round_seconds, rounds / self._entries, verdicts)

    def _expected(self, outlook: Outlook) -> float:
        """The seconds that Python would take over the rest of this entry."""
        if outlook.rounds_left is None:
            return max(outlook.now - self._began, self._last_stay)
        return outlook.rounds_left * self._pace.round_seconds
