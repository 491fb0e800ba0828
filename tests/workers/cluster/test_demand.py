"""When workers are asked for and released, as lists of events."""

from runner.workers.cluster.calls import Timeouts
from runner.workers.cluster.events import (
    Arrived,
    Census,
    Dismiss,
    Hire,
    Returned,
    RunAttempt,
    Submitted,
    Tick,
    Unfit,
)
from runner.workers.cluster.messages import Advanced, Lost, Size
from runner.workers.cluster.scheduler import Scheduler
from tests.workers.cluster.test_scheduler import RESULT, play, staffed, submissions

TIMEOUTS = Timeouts(head=1e9, idle=15)


def busy(limit, total):
    """One worker, on the only CPU, at the start of a task."""
    scheduler = Scheduler(limit, TIMEOUTS)
    play(scheduler, Census({"a": 1}), Arrived(0), Advanced("t", 0, total), *submissions(2))
    return scheduler


def test_workers_are_asked_for_by_the_work_left_and_withdrawn_as_it_shrinks():
    scheduler = busy(8, 4100)
    assert play(scheduler, Advanced("t", 99, 4100), Tick(1)) == [Hire(1), Hire(2), Hire(3)]
    assert play(scheduler, Advanced("t", 2000, 4100)) == [Dismiss(1), Dismiss(2), Dismiss(3)]


def test_no_more_are_asked_for_than_the_limit_or_the_rounds():
    assert play(busy(3, 10**9), Tick(1)) == [Hire(1), Hire(2)]
    assert play(busy(8, 2), Tick(1000)) == [Hire(1)]
    assert play(busy(None, 10**9), Tick(1)) == []


def test_work_of_unknown_length_gains_workers_as_it_goes_on():
    scheduler = busy(8, None)
    assert play(scheduler, Tick(14)) == []
    assert play(scheduler, Tick(14)) == [Hire(1)]


def test_a_cluster_with_no_cpu_is_asked_for_one_worker():
    scheduler = Scheduler(8, TIMEOUTS)
    assert play(scheduler, Census({"head": 0}), Tick(50)) == [Hire(0)]
    assert play(scheduler, Arrived(0)) == [Size(1)]


def test_no_node_is_asked_for_once_one_was_refused():
    scheduler = busy(2, 10**9)
    orders = play(scheduler, Tick(1), Census({"a": 1, "b": 1}), Unfit(1, "b", "odd"), Tick(1))
    assert [order for order in orders if isinstance(order, Hire)] == [Hire(1)]


def test_idle_workers_are_released_and_hired_again_for_the_next_loop():
    scheduler = staffed(2, TIMEOUTS)
    assert play(scheduler, Tick(15)) == [Dismiss(1), Dismiss(0), Size(0)]
    assert play(scheduler, Tick(1000)) == []
    assert play(scheduler, Submitted(0, None)) == [Hire(2), Hire(3)]
    assert play(scheduler, Tick(60)) == [Lost("no worker could be had for 60 seconds")]


def test_a_last_long_call_keeps_only_its_own_worker_until_it_is_overdue():
    scheduler = staffed(3, TIMEOUTS)
    play(scheduler, *submissions(3, deadline=40), Returned(0, 0, RESULT), Returned(2, 2, RESULT))
    assert play(scheduler, Tick(15)) == []
    assert play(scheduler, Tick(15)) == [Dismiss(2), Dismiss(0), Size(1)]
    assert Hire(3) in play(scheduler, Tick(10))
    assert RunAttempt(3, 3, 1) in play(scheduler, Arrived(3))
