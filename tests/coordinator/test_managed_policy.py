"""The policy's decisions on managed code, its legs and its batches, as lists of events."""

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.calls import CallPolicy
from runner.coordinator.policy.choices import Rules
from runner.coordinator.policy.events import Order, Setback, Stay, Tier, Verdict
from runner.coordinator.policy.legs import Glance, Legs, Next, Spreading
from runner.coordinator.policy.loops import LoopPolicy
from runner.coordinator.policy.main_block import BlockPolicy, Sums
from runner.coordinator.policy.pace import Forecast
from tests.coordinator.test_policy import HOPELESS, Run, declining, taking

LONG = Order(Tier.MANAGED, expected=10.0)


def run_with(managed, kernels=HOPELESS, **settings):
    return Run(kernels, managed=managed, may_manage=True, **settings)


def test_managed_code_takes_what_kernels_refuse_and_starts_at_once_in_the_next_run():
    run = run_with(taking(1e-7)).enter(10**7, 1e-6)
    assert run.tiers == [Tier.KERNELS, Tier.MANAGED]
    again = run_with(taking(1e-7), record=run.policy.record()).enter(10**7, 1e-6)
    assert (again.tiers, again.in_python) == ([Tier.MANAGED], 0)


def test_no_program_is_made_while_kernels_are_planned():
    run = run_with(taking(1e-7), declining(Setback.PREPARING))
    assert set(run.enter(10**6, 1e-6, planning=("loop",)).tiers) == {Tier.KERNELS}


def test_a_loop_whose_inner_kernels_have_won_is_left_to_them():
    assert Tier.MANAGED not in run_with(taking(1e-7), has_inner_kernels=True).enter(50, 0.05).tiers


def test_bare_rounds_over_large_state_stay_in_python_and_are_remembered():
    costly = declining(Setback.COSTLY, seconds=5.0)
    run = run_with(taking(1e-8), costly).enter(10**7, 1e-7)
    assert Tier.MANAGED not in run.tiers
    assert run.policy.record().verdicts[-1] is Verdict.LOST


def test_a_prelude_is_no_loss():
    stays = iter([lambda left: Stay(1, 0.1, replays=0, is_prelude=True), taking(1e-7)])
    run = run_with(lambda left: next(stays)(left), forks=taking(1e-4)).enter(10**4, 1e-3)
    assert run.tiers == [Tier.KERNELS, Tier.MANAGED, Tier.MANAGED]


def test_short_stays_that_only_seemed_to_win_are_found_out():
    run = run_with(taking(1e-5, overhead=1e-3)).enter(20, 1e-3, times=14)
    assert Tier.MANAGED in run.tiers
    assert len(run.enter(20, 1e-5, times=2000).orders) < 300


def glance(now, *, has_output=False, has_signal=False):
    return Glance(now, 1, 0, has_output, has_signal)


def test_a_leg_outlasts_its_copying_unless_a_signal_comes():
    legs = Legs()
    legs.begin(0.0)
    legs.loaded(0.01)
    assert legs.next(glance(0.1), LONG, may_pause=True) is Next.GO_ON
    assert legs.next(glance(1.0), LONG, may_pause=True) is Next.PAUSE
    assert legs.next(glance(1.0, has_signal=True), LONG, may_pause=True) is Next.PAUSE
    assert legs.next(glance(1.2, has_signal=True), LONG, may_pause=True) is Next.GIVE_UP


def spread(early, late, tape_bytes):
    spreading = Spreading(2, may_fork=True)
    assert spreading.is_worth_it(LONG)
    spreading.begin(0.0)
    for _ in range(8):
        spreading.merged(early, late, tape_bytes)
    return spreading.next(glance(0.05), is_full=False)


def test_batches_end_if_merging_or_the_tape_takes_most_of_the_time():
    assert spread(0.01, 0.001, 1000) is Next.GO_ON
    assert spread(0.0001, 0.01, 1000) is Next.GIVE_UP
    assert spread(0.006, 0.004, 8_000_000) is Next.GIVE_UP


def test_a_short_loop_is_not_worth_forks():
    assert not Spreading(2, may_fork=True).is_worth_it(LONG._replace(expected=0.1))


def test_a_function_whose_calls_are_all_small_loses_its_hook():
    policy, now = CallPolicy(None, eager=False), 0.0
    while not policy.is_closed and now < 5:
        now += policy.interval * 1e-6
        if policy.order(now, may_plan=True):
            policy.heard(Stay(1, 1e-3, useful_seconds=1e-5), now := now + 1e-3)
    assert now < 3 * (thresholds.HOT_RECURSION + thresholds.RECURSION_STAKE)
    assert policy.record().verdicts[-1] is Verdict.LOST


def test_managed_code_waits_only_so_long_for_a_plan():
    run = run_with(taking(1e-7), declining(Setback.PREPARING))
    assert Tier.MANAGED in run.enter(10**7, 1e-6, planning=("loop",)).tiers


def test_the_time_that_a_loop_waited_for_its_program_is_no_slack():
    forecast = Forecast(0.0)
    policy = LoopPolicy("loop", forecast, Rules(may_manage=True))
    policy.python_ran(100, 2.0)
    for _ in range(2):
        policy.heard(Order(Tier.MANAGED), Stay(100, 0.25), 0.25)
    assert Sums.of(forecast, 2.5).working == 2.5


def first_run(*statements, planning=None):
    """Each statement is its seconds, those in executors, their lead, and perhaps more of `Sums`.

    Gives the next policy.
    """
    policy, sums = BlockPolicy([None] * len(statements)), Sums(0.0, 0.0, 0.0)
    for number, spent in enumerate(statements):
        assert policy.order(number) is None
        policy.python_begins(number, sums)
        sums = Sums(*map(sum, zip(sums, Sums(*spent), strict=True)))
        policy.wants_program(sums, has_free_core=True)
        policy.python_ends(sums, is_planning=number == planning)
    return recalled(policy, len(statements))


def recalled(policy, count):
    return BlockPolicy([*map(dict(policy.records()).get, range(count))])


QUICK, SLACK, BATCHED, TIGHT = (0.001, 0, 0), (1.0, 0.3, 0), (1.0, 0.9, 0.5), (60.0, 59.0, 0)


def spans(policy, count):
    return [ordered and ordered[1] for ordered in map(policy.order, range(count))]


def test_the_main_block_begins_at_its_first_hot_statement():
    assert spans(first_run(QUICK, SLACK, QUICK, SLACK, QUICK), 5) == [None, 4, 3, 2, None]


def test_statements_whose_loops_do_well_or_may_yet_are_left_to_them():
    assert spans(first_run(SLACK, BATCHED, SLACK, TIGHT), 4) == [1, None, 1, None]
    assert spans(first_run(SLACK, SLACK, planning=1), 2) == [1, None]
    assert first_run(QUICK, BATCHED, QUICK).first is None


def test_a_statement_stays_in_the_block_if_leaving_would_cost_more_than_its_loops_gain():
    copied = (*SLACK, 0, 0.6)
    assert spans(first_run(copied, BATCHED), 2)[0] == 2
    assert spans(first_run(copied, SLACK, planning=1), 2) == [2, 1]


def test_a_statement_whose_loop_has_halted_is_left_to_it():
    assert spans(first_run(SLACK, (*SLACK, 1), SLACK), 3) == [1, None, 1]


def test_the_block_has_no_use_once_its_only_hot_statement_has_done_well():
    policy = BlockPolicy([None])
    policy.python_begins(0, Sums(0.0, 0.0, 0.0))
    assert policy.wants_program(Sums(*SLACK), has_free_core=True)
    policy.python_ends(Sums(*BATCHED), is_planning=False)
    assert not policy.has_use


def test_a_statement_that_has_halted_is_not_tried_again():
    policy = first_run(SLACK, SLACK, SLACK)
    policy.halted(1)
    policy.python_begins(1, Sums(0.0, 0.0, 0.0))
    policy.python_ends(Sums(*SLACK), is_planning=False)
    assert spans(recalled(policy, 3), 3) == [1, None, 1]


def test_statements_that_have_lost_to_python_are_not_tried_again():
    policy = first_run(SLACK, SLACK, SLACK)
    policy.ran(range(1), 0.5)
    policy.ran(range(1, 3), 3.0)
    assert spans(recalled(policy, 3), 3) == [1, None, None]


def test_only_a_long_loop_is_given_up_for_holding_output_back():
    for expected, answer in ((5.0, Next.GO_ON), (50.0, Next.GIVE_UP)):
        legs, order = Legs(), Order(Tier.MANAGED, expected=expected)
        legs.begin(0.0)
        legs.loaded(0.01)
        legs.next(glance(0.1, has_output=True), order, may_pause=False)
        assert legs.next(glance(3.0, has_output=True), order, may_pause=False) is answer
