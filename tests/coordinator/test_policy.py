"""The policy's decisions, as lists of events. The only clock is a sum of the seconds told to it."""

import pytest

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.accounts import Account
from runner.coordinator.policy.choices import Rules
from runner.coordinator.policy.events import Declined, Order, Outlook, Setback, Stay, Tier, Verdict
from runner.coordinator.policy.loops import LoopPolicy
from runner.coordinator.policy.pace import Forecast, Pace, Stretch
from runner.coordinator.policy.stays import is_behind


def taking(round_seconds, overhead=0.0, most=2**60):
    """An executor that runs so many rounds at most, at that pace."""

    def run(left):
        rounds = min(left, most)
        return Stay(rounds, overhead + rounds * round_seconds, overhead, ran_to_end=rounds == left)

    return run


def declining(setback, seconds=0.0):
    return lambda left: Declined(setback, seconds=seconds)


HOPELESS = declining(Setback.HOPELESS)


class Run:
    """Plays a loop's entries against the policy, as the hook does."""

    def __init__(self, kernels=HOPELESS, forks=HOPELESS, record=None, managed=HOPELESS, **rules):
        self.now, self.orders, self.in_python = 0.0, [], 0
        self.forecast = Forecast(0.0)
        self.policy = LoopPolicy("loop", self.forecast, Rules(**rules), record)
        self._executors = {Tier.KERNELS: kernels, Tier.PYTHON_BATCHES: forks, Tier.MANAGED: managed}

    @property
    def tiers(self):
        return [order.tier for order in self.orders]

    def enter(self, left, round_seconds, times=1, planning=()):
        for _ in range(times):
            self._enter(left, round_seconds, planning)
        return self

    def _enter(self, left, round_seconds, planning):
        self.policy.entered(began := self.now)
        while left:
            outlook = Outlook(self.now, left, planning)
            if order := self.policy.order(outlook):
                self.orders.append(order)
                outcome = self._executors[order.tier](left)
                is_stay = isinstance(outcome, Stay)
                rounds, seconds = (outcome.rounds, outcome.seconds) if is_stay else (0, 0.0)
                self.policy.heard(order, outcome, seconds)
            else:
                rounds = min(left, self.policy.stretch(outlook))
                self.in_python += rounds
                self.policy.python_ran(rounds, seconds := rounds * round_seconds)
            left, self.now = left - rounds, self.now + seconds
        self.policy.left(self.now - began)


def test_a_short_loop_is_left_alone():
    assert Run().enter(1000, 5e-5).orders == []


def test_a_long_loop_goes_to_kernels_once_its_pace_is_known():
    run = Run(taking(1e-8)).enter(10**7, 1e-6)
    assert run.tiers == [Tier.KERNELS]
    assert thresholds.WATCH < run.in_python * 1e-6 < 3 * thresholds.WATCH


def test_python_goes_on_while_the_plan_is_made():
    answers = iter([declining(Setback.PREPARING)] * 20 + [taking(1e-8)])
    run = Run(lambda left: next(answers)(left)).enter(10**7, 1e-6)
    assert run.tiers == [Tier.KERNELS] * 21
    assert run.in_python * 1e-6 > 20 * thresholds.POLL


def test_many_short_entries_add_up_to_a_plan():
    assert Run(taking(1e-8)).enter(1000, 1e-6, times=100).orders == []
    assert Run(taking(1e-8)).enter(1000, 1e-6, times=900).in_python < 300_000


def test_a_short_loop_is_planned_early_only_while_the_loops_around_it_promise_more():
    for expected, is_planned in (5.0, True), (0.06, False):
        run = Run(taking(1e-8))
        run.forecast.under_way["outer"] = Stretch(0.0, expected, 0)
        assert bool(run.enter(1000, 1e-6, times=50).orders) == is_planned


def test_a_first_round_that_has_not_ended_foretells_the_others():
    assert Stretch(0.0, expected=0.0, following=20).remaining(0.2) > 1
    assert Stretch(0.19, expected=0.0, following=10**6).remaining(0.2) == 0


def test_what_no_kernel_can_run_goes_to_python_batches():
    assert Run(forks=taking(5e-4)).enter(10**4, 1e-3).tiers == [Tier.KERNELS, Tier.PYTHON_BATCHES]


@pytest.mark.parametrize(
    ("rounds", "round_seconds", "rules"),
    [(10**7, 5e-7, {}), (300, 1e-3, {}), (10**4, 1e-3, {"may_fork": False})],
    ids=["tiny rounds", "little work", "one core"],
)
def test_python_batches_are_not_tried_where_they_cannot_pay(rounds, round_seconds, rules):
    assert Run(**rules).enter(rounds, round_seconds).tiers == [Tier.KERNELS]


@pytest.mark.parametrize(
    "executors",
    [
        {"kernels": taking(1e-7, overhead=0.02, most=100)},
        {"kernels": taking(3e-5, most=2000)},
        {"kernels": taking(1e-7, overhead=1e-4, most=1)},
        {"forks": taking(2e-4, overhead=0.05, most=500)},
        {"forks": taking(1e-4, overhead=0.05, most=0)},
    ],
    ids=["dear copies", "slow kernel", "stops at once", "slow workers", "unclean batches"],
)
def test_an_executor_that_loses_costs_a_twentieth_at_most(executors):
    rounds = 10**5 if "forks" in executors else 10**6
    run = Run(**executors).enter(rounds, 10 / rounds)
    assert len(run.orders) > 1
    assert run.now < 10 * 1.06


def test_an_entry_that_is_too_short_for_its_copying_stays_in_python():
    run = Run(declining(Setback.COSTLY, seconds=1.0)).enter(10**4, 5e-7, times=200)
    assert len(run.orders) == 1


def test_a_winner_starts_at_its_first_round_in_the_next_run():
    record = Run(taking(1e-8)).enter(10**7, 1e-6).policy.record()
    again = Run(taking(1e-8), record=record).enter(10**7, 1e-6)
    assert (again.in_python, again.orders[0].is_trial) == (0, False)


def test_a_loser_is_not_tried_in_the_next_run():
    record = Run(taking(3e-6, most=10**4)).enter(10**7, 5e-7).policy.record()
    assert record.verdicts == (Verdict.LOST,) * len(Tier)
    assert Run(record=record).policy.is_settled


def test_a_winner_that_loses_once_is_tried_again():
    won = Run(taking(1e-8)).enter(10**7, 5e-7).policy.record()
    record = Run(taking(3e-6, most=10**4), record=won).enter(10**7, 5e-7).policy.record()
    assert record.verdicts[0] is Verdict.UNTRIED


def test_a_loop_is_not_planned_while_one_around_it_is():
    run = Run(declining(Setback.PREPARING))
    run.forecast.under_way["outer"] = Stretch(0.0, 5.0, 0)
    assert {order.may_plan for order in run.enter(10**5, 1e-6, planning=("outer",)).orders} == {
        False
    }


def test_an_eager_run_tries_kernels_at_once_and_python_batches_after_a_round():
    run = Run(forks=taking(1.0), eager=True).enter(5, 1e-9)
    assert (run.tiers, run.in_python) == ([Tier.KERNELS, Tier.PYTHON_BATCHES], 1)


def test_a_loop_whose_entries_stay_short_is_not_worth_watching():
    run = Run().enter(3, 1e-7, times=thresholds.SHORT_ENTRIES)
    assert run.policy.is_brief
    run.policy.woken()
    assert not run.enter(10**4, 1e-7).policy.is_brief


def test_a_loop_yields_while_its_time_goes_to_the_batches_of_inner_loops():
    pace, verdicts = Pace(), []
    for in_batches in (0.0, 0.1, 0.9, 0.9, 0.1):
        pace.ran(1, 1.0, in_batches, in_batches)
        verdicts.append(pace.inner_loops_do_well)
    assert verdicts == [False, True, True, True, False]


def test_workers_wait_a_round_for_inner_loops_that_the_outer_plan_held_back():
    def first_forked(plans_wait):
        left = []
        run = Run(forks=lambda rounds: left.append(rounds) or taking(5e-4)(rounds))
        run.forecast.plans_wait = plans_wait
        run.enter(10**4, 1e-3)
        return left[0]

    assert first_forked(plans_wait=True) < first_forked(plans_wait=False)


def test_one_pause_does_not_set_the_pace_but_lasting_slowness_does():
    pace = Pace()
    for seconds in [0.01] * 20 + [0.4]:
        pace.ran(10**5, seconds, 0.0, 0.0)
    assert pace.round_seconds < 2e-7
    for _ in range(40):
        pace.ran(10**4, 0.04, 0.0, 0.0)
    assert pace.round_seconds > 1e-6


def test_an_eager_run_takes_tiny_rounds_back_from_workers_after_a_long_stay():
    run = Run(forks=taking(1e-4, most=10**5), eager=True).enter(10**7, 1e-6)
    assert run.tiers.count(Tier.PYTHON_BATCHES) == 1


def test_a_winner_that_falls_far_behind_is_stopped_too():
    proven = Order(Tier.PYTHON_BATCHES, expected=10.0, round_seconds=1e-3)
    assert not is_behind(proven, rounds=500, seconds=1.0, rounds_left=9500)
    assert is_behind(proven._replace(is_trial=True), rounds=500, seconds=1.0, rounds_left=9500)
    assert is_behind(proven, rounds=50, seconds=2.0, rounds_left=9950)
    assert not is_behind(proven._replace(insists=True), rounds=50, seconds=2.0, rounds_left=9950)


@pytest.mark.parametrize(("later_rounds", "is_forgiven"), [(400, False), (4, True)])
def test_one_slow_round_after_a_loss_does_not_excuse_it(later_rounds, is_forgiven):
    account = Account(Verdict.UNTRIED)
    account.stayed(Stay(100, 0.1), in_python=0.005, insists=False)
    account.python_ran(1, 0.004)
    account.python_ran(later_rounds, 0.02)
    assert account.is_proven == is_forgiven
