"""Who runs the next rounds of one loop: kernels, managed code, Python batches, or Python."""

from typing import NamedTuple

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.accounts import Account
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
from runner.coordinator.policy.pace import Forecast, Pace, Stretch
from runner.coordinator.policy.stays import has_insisted_enough

_MOST_ROUNDS = 2**40
_NO_RECORD = LoopRecord(0.0, 0.0, 0.0, (Verdict.UNTRIED,) * len(Tier))


class Rules(NamedTuple):
    eager: bool = False
    may_fork: bool = True
    """Whether Python batches have workers to run on."""
    workers: int = 2
    only_to_save: bool = False
    """Whether it is eager only for the sake of checkpoints, which no stream has."""
    may_manage: bool = False
    may_use_kernels: bool = True
    has_inner_kernels: bool = False
    """Whether kernels have won, in an earlier run, on a loop that stands inside this one."""
    has_cluster: bool = False
    """Whether there are other machines, on which managed code runs only inside Python batches."""


class LoopPolicy:
    """For each entry, call `entered`, then report each stay and stretch, then call `left`."""

    def __init__(
        self, loop: object, forecast: Forecast, rules: Rules, record: LoopRecord | None = None
    ) -> None:
        self._loop = loop
        self._forecast = forecast
        self._eager, self._only_to_save = rules.eager, rules.only_to_save
        self._workers = rules.workers
        self._record = record = record or _NO_RECORD
        self._pace = Pace(record.round_seconds)
        self.kernels = Account(record.verdicts[0])
        self.kernels.is_closed |= not rules.may_use_kernels
        self.forks = Account(record.verdicts[1], thresholds.FIRST_FORK_OVERHEAD)
        self.forks.is_closed |= not rules.may_fork
        self.managed = Account(record.verdicts[2])
        self.managed.is_closed |= not rules.may_manage
        self._accounts = dict(zip(Tier, (self.kernels, self.forks, self.managed), strict=True))
        self._has_cluster = rules.has_cluster
        self._leans_on_kernels = rules.has_inner_kernels and not self.managed.is_proven
        self._leans_on_python = False
        self._stretch = 1
        self._began, self._asked, self._is_compilable = 0.0, 0.0, True
        self._sums, self._fork_costs = (0.0, 0.0, 0.0, 0.0), 1.0
        self._entries = self._short_entries = self._rounds_outside = 0
        self._seconds_saved = 0.0
        """The time that Python would have spent on the rounds that executors ran."""
        self._last_stay = record.rounds_per_entry * record.round_seconds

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
        self._short_entries = self._short_entries + 1 if seconds < thresholds.SHORT_ENTRY else 0

    def woken(self) -> None:
        """Watch a brief loop for a few more entries, in case they have grown longer."""
        self._short_entries = thresholds.SHORT_ENTRIES - thresholds.GLANCES

    def prepared(self, outcome: Stay | Declined) -> None:
        self.managed.is_closed |= (
            isinstance(outcome, Declined) and outcome.setback is Setback.HOPELESS
        )

    def give_up(self) -> None:
        self.kernels.is_closed = self.forks.is_closed = self.managed.is_closed = True

    def order(self, outlook: Outlook) -> Order | None:
        """The order for an executor, or None if Python should run the next rounds."""
        expected, self._asked = self._expected(outlook), outlook.now
        order = (
            self._for_kernels(outlook, expected)
            or self._for_managed(outlook, expected)
            or self._for_forks(outlook, expected)
        )
        if order:  # The inner loops in a worker learn from this how much is to come.
            self._forecast.under_way[self._loop] = Stretch(outlook.now, expected, 0)
        return order

    def heard(self, order: Order, outcome: Stay | Declined, seconds: float) -> None:
        """Note an order's outcome. `seconds` includes one-off work, such as imports."""
        account = self._accounts[order.tier]
        forecast = self._forecast
        forecast.under_way.pop(self._loop, None)
        if isinstance(outcome, Declined):
            account.declined(outcome)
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
        self._last_stay = in_python
        forecast.lost += max(0.0, seconds - in_python)
        self._pace.aged(outcome.seconds)
        if account is self.kernels:
            forecast.kernels_lead += in_python / thresholds.USUAL_SPEEDUP - outcome.seconds
            if outcome.seconds < thresholds.CLEAR_WIN * in_python:
                forecast.kernels_won = self._asked + seconds
        if account is self.managed:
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
            seconds > thresholds.WORTH_FORKING and self._suits_forks(seconds / self._entries)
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

    def _is_worth(self, seconds: float, now: float, expected: float) -> bool:
        """Whether the loop is likely to take more than `seconds` in this whole run."""
        pace = self._pace
        if self._record.seconds > seconds:
            return True
        if pace.seconds < thresholds.WATCH:
            return False
        return pace.seconds + max(expected, self._forecast.to_come(now, pace.seconds)) > seconds

    def _for_kernels(self, outlook: Outlook, expected: float) -> Order | None:
        account, pace = self.kernels, self._pace
        if not (account.is_due and self._is_compilable):
            return None
        if self._eager and account.stays < thresholds.EAGER_KERNEL_STAYS:
            return Order(Tier.KERNELS, insists=True)
        most_overhead = self._most_copying(account, expected)
        if account.overhead > most_overhead:
            return None
        if not account.stays and not (
            expected > max(thresholds.SHORT_ENTRY, self._foreseen_copying)
            and self._is_worth(thresholds.WORTH_PLANNING, outlook.now, expected)
        ):
            return None
        # If an enclosing loop is being planned, its plan will cover this loop too.
        is_enclosed = not self._forecast.under_way.keys().isdisjoint(outlook.planning)
        self._forecast.plans_wait |= is_enclosed
        has_room = len(outlook.planning) + bool(outlook.compiling) < thresholds.MOST_PLANS_AT_ONCE
        return Order(
            Tier.KERNELS,
            may_plan=has_room and not is_enclosed,
            most_overhead=most_overhead,
            expected=expected,
            round_seconds=pace.round_seconds,
            is_trial=not account.is_proven,
            only_batches=pace.inner_loops_do_well,
        )

    def _passes_on(self, account: Account, expected: float) -> bool:
        """Whether a tier cannot run the loop, or gains nothing by it."""
        if account.is_unable or (account is self.kernels and not self._is_compilable):
            return True
        if self._eager and account.stays < thresholds.EAGER_KERNEL_STAYS:
            return account.losses > thresholds.FREE_LOSSES
        return account.is_losing or account.overhead > self._most_copying(account, expected)

    def _most_copying(self, account: Account, expected: float) -> float:
        """Managed code copies far faster, so kernels have less leeway while it may be had."""
        has_rival = account is self.kernels and not (
            self.managed.is_unable or self.managed.is_losing
        )
        share = thresholds.RIVALLED_SHARE if has_rival else thresholds.KERNEL_OVERHEAD_SHARE
        return share * expected

    @property
    def _prefers_forks(self) -> bool:
        """Whether Python batches are likely to gain more than managed code does on one core."""
        is_long = self._pace.round_seconds > thresholds.LONG_ROUND and not self._eager
        has_won = self.forks.is_proven and self.managed.verdict is not Verdict.WON
        is_wide = self._has_cluster or (is_long and self._workers >= thresholds.MANY_WORKERS)
        return is_wide or has_won or self._leans_on_python

    def _may_fork(self, expected: float) -> bool:
        forks = self.forks
        is_open = not (forks.is_closed or forks.is_refused or forks.is_losing)
        return is_open and (self._eager or self._suits_forks(expected))

    def _for_managed(self, outlook: Outlook, expected: float) -> Order | None:
        account, pace, may_fork = self.managed, self._pace, self._may_fork(expected)
        if not account.is_due or (self._prefers_forks and may_fork):
            return None
        # Once made, it also runs while kernels are being made, until the end of a leg.
        is_stopgap = self.kernels.is_preparing and not self.kernels.is_proven
        if not (self._passes_on(self.kernels, expected) or is_stopgap):
            return None
        if self._eager and account.stays < thresholds.EAGER_KERNEL_STAYS:
            return Order(Tier.MANAGED, insists=True, spares_libraries=may_fork)
        if self._would_mostly_copy(expected):
            account.is_refused |= not account.stays and expected > thresholds.WORTH_PLANNING
            return None
        if self._leans_on_kernels:
            return None
        is_hot = expected > thresholds.SHORT_ENTRY and self._is_worth(
            thresholds.WORTH_PLANNING, outlook.now, expected
        )
        if not (account.stays or is_hot):
            return None
        # Kernels are the faster, and a refusal comes soon, so they have the compiler's core first.
        is_refused = self.kernels.is_refused and not self.kernels.overhead
        awaits_kernels = bool(outlook.planning) and self._is_compilable and not is_refused
        if awaits_kernels and self._record is _NO_RECORD:
            return None
        if outlook.planning and self._forecast.has_had_kernels and not account.is_proven:
            return None
        return Order(
            Tier.MANAGED,
            may_plan=len(outlook.compiling) < thresholds.MOST_PLANS_AT_ONCE and not awaits_kernels,
            most_overhead=thresholds.KERNEL_OVERHEAD_SHARE * expected
            + 2 * thresholds.LEAST_COPYING,
            expected=expected,
            round_seconds=pace.round_seconds,
            is_trial=not account.is_proven,
            waits=pace.round_seconds > thresholds.WORTH_WAITING[self._record is _NO_RECORD],
        )

    def _would_mostly_copy(self, expected: float) -> bool:
        """Until managed code has run, what kernels would have copied is the best guide."""
        account, most = self.managed, self._most_copying(self.managed, expected)
        if account.overhead > most or account.stays:
            return account.overhead > most
        return self._foreseen_copying > most or (self._is_bare and self.kernels.overhead > 0)

    @property
    def _foreseen_copying(self) -> float:
        return self._forecast.copying.get(self._loop, 0.0)

    @property
    def _is_bare(self) -> bool:
        return self._pace.round_seconds < thresholds.BARE_ROUND

    def _for_forks(self, outlook: Outlook, expected: float) -> Order | None:
        account, kernels, pace = self.forks, self.kernels, self._pace
        # A round in Python lets lazy imports and caches settle, which a check would see change.
        if not (account.is_due and pace.rounds and outlook.rounds_left not in (0, 1)):
            return None
        if not (self._passes_on(self.managed, expected) or self._prefers_forks):
            return None
        is_uncompiled = kernels.is_closed or kernels.is_refused or not self._is_compilable
        is_eager = self._eager and (self._is_compilable or not self._only_to_save)
        if is_eager and account.stays < thresholds.EAGER_FORKED_STAYS:
            is_uncompiled |= kernels.losses > thresholds.FREE_LOSSES
            return Order(Tier.PYTHON_BATCHES, insists=True) if is_uncompiled else None
        is_slow = (
            kernels.is_losing or kernels.overhead > thresholds.KERNEL_OVERHEAD_SHARE * expected
        )
        if (
            (is_uncompiled or is_slow)
            and not (outlook.planning or outlook.compiling or pace.inner_loops_do_well)
            and not (self._leans_on_kernels and pace.seconds < thresholds.RECENT)
            and self._suits_forks(expected - self._foreseen_copying)
            and self._is_worth(thresholds.WORTH_FORKING, outlook.now, expected)
        ):
            return Order(
                Tier.PYTHON_BATCHES,
                most_overhead=thresholds.FORK_OVERHEAD_SHARE * expected,
                expected=expected,
                round_seconds=pace.round_seconds,
                is_trial=not account.is_proven,
            )
        return None

    def _suits_forks(self, entry_seconds: float) -> bool:
        is_long = self.forks.overhead < thresholds.FORK_OVERHEAD_SHARE * entry_seconds
        each = self._pace.round_seconds
        added = thresholds.WATCHING_A_ROUND / self._workers + thresholds.MERGING_A_ROUND
        forked = each / self._workers + self._fork_costs * added
        return is_long and forked < thresholds.LEAST_GAIN * each
