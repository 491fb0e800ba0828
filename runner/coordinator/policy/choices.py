"""Which tier, if any, should get a loop's next rounds, going by what is known of the loop."""

from typing import NamedTuple

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.accounts import Account
from runner.coordinator.policy.events import (
    LoopRecord,
    Order,
    Outlook,
    Tier,
    Verdict,
)
from runner.coordinator.policy.pace import Forecast, Pace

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


def has_room_to_compile(compiling: tuple[object, ...], workers: int) -> bool:
    return len(compiling) < min(workers - 1, thresholds.MOST_PLANS_AT_ONCE)


class TierChooser:
    """Only decides. `LoopPolicy` keeps what it decides by up to date."""

    def __init__(
        self, loop: object, forecast: Forecast, rules: Rules, record: LoopRecord | None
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
        self._has_cluster = rules.has_cluster
        self._leans_on_kernels = rules.has_inner_kernels and not self.managed.is_proven
        self._leans_on_python = False
        self._is_compilable, self._fork_costs = True, 1.0

    def _choose(self, outlook: Outlook, expected: float) -> Order | None:
        """`expected` is the seconds that Python would take over the rest of the entry."""
        return (
            self._for_kernels(outlook, expected)
            or self._for_managed(outlook, expected)
            or self._for_forks(outlook, expected)
        )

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
        if not account.stays and expected < self._foreseen_copying:
            account.is_refused |= expected > thresholds.WORTH_PLANNING
            return None
        if not account.stays and not (
            expected > thresholds.SHORT_ENTRY
            and self._is_worth(thresholds.WORTH_PLANNING, outlook.now, expected)
        ):
            return None
        # If an enclosing loop is being planned, its plan will cover this loop too.
        is_enclosed = not self._forecast.under_way.keys().isdisjoint(outlook.planning)
        self._forecast.plans_wait |= is_enclosed
        has_room = len(outlook.planning) + len(outlook.compiling) < thresholds.MOST_PLANS_AT_ONCE
        return Order(
            Tier.KERNELS,
            may_plan=has_room and not is_enclosed,
            most_overhead=most_overhead,
            expected=expected,
            round_seconds=pace.round_seconds,
            is_trial=not account.is_proven,
            only_batches=pace.inner_loops_do_well,
            has_rival=self._may_be_managed,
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
        has_rival = account is self.kernels and self._may_be_managed
        share = thresholds.RIVALLED_SHARE if has_rival else thresholds.KERNEL_OVERHEAD_SHARE
        return share * expected

    @property
    def _may_be_managed(self) -> bool:
        return not (self.managed.is_unable or self.managed.is_losing)

    @property
    def _prefers_forks(self) -> bool:
        """Whether Python batches are likely to gain more than managed code does on one core."""
        is_long = self._pace.round_seconds > thresholds.LONG_ROUND and not self._eager
        is_wide = self._has_cluster or (is_long and self._workers >= thresholds.MANY_WORKERS)
        return is_wide or self._leans_on_python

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
        is_soon = self._forecast.has_young_plan(outlook.planning, outlook.now)
        awaits_kernels = is_soon and self._is_compilable and not is_refused
        if awaits_kernels and self._record is _NO_RECORD:
            return None
        if outlook.planning and self._forecast.has_had_kernels and not account.is_proven:
            return None
        return Order(
            Tier.MANAGED,
            may_plan=has_room_to_compile(outlook.compiling, self._workers) and not awaits_kernels,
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
        # A short loop does not wait for its program, which the next run will find.
        # On two cores the workers would only take the compiler's.
        is_brief = not self._eager and expected < thresholds.WORTH_AWAITING and self._workers > 2
        is_passed = self._passes_on(self.managed, expected) or (
            is_brief and self.managed.is_preparing
        )
        if not (is_passed or self._prefers_forks):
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
            and not (
                outlook.planning or (outlook.compiling and not is_brief) or pace.inner_loops_do_well
            )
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
