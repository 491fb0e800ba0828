"""The scheduler's decisions and races, as lists of events."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.workers.cluster.calls import Abandoned, Cancelled, Failed, Finished, Timeouts
from runner.workers.cluster.events import (
    Answered,
    Arrived,
    Census,
    Died,
    Dismiss,
    Event,
    Hire,
    Interrupt,
    Order,
    Ping,
    RayPrinted,
    Returned,
    RunAttempt,
    Submitted,
    Tick,
    Unfit,
)
from runner.workers.cluster.messages import Cancel, Complaint, Done, Lost, Size, WorkerRefused
from runner.workers.cluster.scheduler import QUEUE_DEPTH, Scheduler

TIMEOUTS = Timeouts(ping=5, head=1000, any_worker=60, next_worker=10, idle=1000)
RESULT = Finished("result", 1, "a")


def play(scheduler: Scheduler, *events: Event) -> list[Order]:
    return [order for event in events for order in scheduler.handle(event)]


def staffed(workers: int, timeouts: Timeouts = TIMEOUTS) -> Scheduler:
    scheduler = Scheduler(None, timeouts)
    play(scheduler, Census({"a": workers}), *map(Arrived, range(workers)))
    return scheduler


def submissions(count: int, deadline: float | None = None) -> list[Submitted]:
    return [Submitted(ticket, deadline) for ticket in range(count)]


def test_start_up_ends_when_every_hired_worker_has_arrived() -> None:
    scheduler = Scheduler(None, TIMEOUTS)
    assert play(scheduler, Census({"a": 1, "b": 1})) == [Hire(0), Hire(1)]
    assert play(scheduler, Arrived(1)) == []
    assert play(scheduler, Arrived(0)) == [Size(2)]


def test_start_up_does_not_wait_for_ever_for_cpus_that_others_hold() -> None:
    scheduler = Scheduler(None, TIMEOUTS)
    play(scheduler, Census({"a": 2}), Tick(20))
    assert play(scheduler, Arrived(0), Tick(9)) == []
    assert play(scheduler, Tick(1), Arrived(1)) == [Size(1), Size(2)]


def test_calls_wait_for_the_first_worker() -> None:
    scheduler = Scheduler(None, TIMEOUTS)
    assert play(scheduler, Submitted(7, None), Census({"a": 1})) == [Hire(0)]
    assert play(scheduler, Arrived(0)) == [RunAttempt(0, 0, 7), Size(1)]


def test_nodes_that_join_are_used_up_to_the_limit() -> None:
    scheduler = Scheduler(3, TIMEOUTS)
    play(scheduler, Census({"a": 1}), Arrived(0))
    assert play(scheduler, Census({"a": 1, "b": 8})) == [Hire(1), Hire(2)]


def test_a_hire_is_withdrawn_when_its_node_is_gone() -> None:
    scheduler = staffed(1)
    play(scheduler, Census({"a": 1, "b": 1}))
    assert play(scheduler, Census({"a": 1}), Arrived(1), Died(1)) == [Dismiss(1)]


def test_a_worker_that_dies_while_starting_is_hired_again() -> None:
    scheduler = Scheduler(None, TIMEOUTS)
    assert play(scheduler, Census({"a": 1}), Died(0)) == [Hire(0), Dismiss(0), Hire(1)]


def test_a_refused_workers_node_is_avoided() -> None:
    scheduler = Scheduler(1, TIMEOUTS)
    play(scheduler, Census({"a": 1, "b": 1}))
    orders = play(scheduler, Unfit(0, "b", "odd"))
    assert orders == [WorkerRefused("odd"), Dismiss(0), Hire(1, frozenset("b"))]


def test_a_cluster_whose_nodes_are_all_refused_is_lost_at_once() -> None:
    orders = play(Scheduler(None, TIMEOUTS), Census({"a": 1}), Unfit(0, "a", "odd"))
    assert orders[-1] == Lost("every worker was refused: odd")


def test_a_cluster_without_workers_is_lost() -> None:
    scheduler = staffed(1)
    assert play(scheduler, Tick(50), Died(0), Tick(59)) == [Dismiss(0), Hire(1), Size(0)]
    assert play(scheduler, Tick(1)) == [Lost("no worker could be had for 60 seconds")]


@pytest.mark.parametrize(
    ("events", "why"),
    [
        ([Died(0, "no such package")], "Ray says: no such package"),
        (
            [RayPrinted("it did not register"), Died(7, "dismissed")],
            "Ray says: it did not register",
        ),
        ([Census({"a": 1}, is_full=True)], "the cluster's CPUs or memory are all taken"),
        ([Census({"a": 0})], "no usable node has the CPUs and memory for one"),
    ],
)
def test_a_cluster_without_workers_says_why(events: list[Event], why: str) -> None:
    orders = play(Scheduler(None, TIMEOUTS), Census({"a": 1}), *events, Tick(60))
    assert orders[-1] == Lost(f"no worker could be had for 60 seconds: {why}")


def test_each_kind_of_complaint_is_passed_on_once() -> None:
    first, again, other = Complaint("memory", "1"), Complaint("memory", "2"), Complaint("env", "3")
    assert play(staffed(1), first, again, other) == [first, other]


def test_a_cluster_with_a_silent_head_is_lost() -> None:
    scheduler = staffed(1, Timeouts(head=15, idle=1000))
    assert play(scheduler, Tick(14), Census({"a": 1}), Tick(14)) == []
    assert play(scheduler, Tick(1)) == [Lost("the head node has not answered for 15 seconds")]


def test_calls_go_to_the_least_busy_worker_two_deep() -> None:
    scheduler = staffed(2)
    orders = play(scheduler, *submissions(5))
    assert orders == [
        RunAttempt(0, 0, 0),
        RunAttempt(1, 1, 1),
        RunAttempt(0, 2, 2),
        RunAttempt(1, 3, 3),
    ]
    assert play(scheduler, Returned(1, 1, RESULT)) == [Done(1, RESULT), RunAttempt(1, 4, 4)]


def test_idle_workers_take_turns() -> None:
    scheduler = staffed(3)
    for ticket in range(7):
        assert play(scheduler, Submitted(ticket, None)) == [RunAttempt(ticket % 3, ticket, ticket)]
        play(scheduler, Returned(ticket % 3, ticket, RESULT))


def test_a_double_result_is_dropped() -> None:
    result = Returned(0, 0, RESULT)
    assert play(staffed(1), Submitted(0, None), result, result) == [
        RunAttempt(0, 0, 0),
        Done(0, RESULT),
    ]


def test_a_call_that_raised_is_not_run_again() -> None:
    orders = play(staffed(2), Submitted(0, None), Returned(0, 0, Failed("boom")))
    assert orders == [RunAttempt(0, 0, 0), Done(0, Failed("boom"))]


def test_a_cancelled_call_that_was_waiting_never_runs() -> None:
    scheduler = staffed(1)
    play(scheduler, *submissions(3))
    assert play(scheduler, Cancel(2), Cancel(2)) == [Done(2, Cancelled())]
    assert play(scheduler, Returned(0, 0, RESULT), Cancel(0)) == [Done(0, RESULT)]


def test_a_cancelled_call_is_stopped_and_keeps_its_place_until_it_returns() -> None:
    scheduler = staffed(1)
    play(scheduler, *submissions(3))
    assert play(scheduler, Cancel(0)) == [Done(0, Cancelled()), Interrupt(0, 0)]
    assert play(scheduler, Returned(0, 0, RESULT)) == [RunAttempt(0, 2, 2)]


def test_a_dead_workers_calls_run_again_first_and_its_late_words_are_dropped() -> None:
    scheduler = staffed(1)
    play(scheduler, *submissions(3))
    assert play(scheduler, Died(0)) == [Dismiss(0), Hire(1), Size(0)]
    assert play(scheduler, Died(0), Returned(0, 0, RESULT), Answered(0)) == []
    assert play(scheduler, Arrived(1)) == [RunAttempt(1, 2, 0), Size(1)]
    orders = play(scheduler, Returned(1, 2, RESULT))
    assert orders == [Done(0, RESULT), RunAttempt(1, 3, 1), RunAttempt(1, 4, 2)]


def test_a_call_that_kills_three_workers_is_abandoned_and_the_next_is_not() -> None:
    scheduler = staffed(1)
    play(scheduler, *submissions(2), Died(0), Arrived(1), Died(1), Arrived(2))
    assert Done(0, Abandoned("3 workers died while running it")) in play(scheduler, Died(2))
    assert play(scheduler, Arrived(3)) == [RunAttempt(3, 4, 1), Size(1)]


def test_after_a_death_idle_workers_must_answer_before_they_get_the_call() -> None:
    scheduler = staffed(4)
    orders = play(scheduler, Submitted(0, None), Died(0), Died(1), Died(2))
    assert [order for order in orders if isinstance(order, RunAttempt | Done)] == [
        RunAttempt(0, 0, 0)
    ]
    assert play(scheduler, Answered(3)) == [RunAttempt(3, 1, 0)]


def test_a_frozen_worker_is_overtaken_and_then_replaced() -> None:
    scheduler = staffed(2)
    assert play(scheduler, Submitted(0, 2), Tick(1)) == [RunAttempt(0, 0, 0)]
    assert play(scheduler, Tick(1)) == [Ping(0), RunAttempt(1, 1, 0)]
    assert play(scheduler, Returned(1, 1, RESULT), Tick(4)) == [Done(0, RESULT), Interrupt(0, 0)]
    assert play(scheduler, Tick(1)) == [Dismiss(0), Ping(1), Hire(2), Size(1)]


def test_a_slow_call_finishes_where_it_began_and_its_second_attempt_is_stopped() -> None:
    scheduler = staffed(3)
    play(scheduler, Submitted(0, 1), Tick(1))
    for _ in range(5):
        assert play(scheduler, Answered(0), Answered(1), Tick(4)) == [Ping(0), Ping(1)]
    assert play(scheduler, Returned(0, 0, RESULT)) == [Done(0, RESULT), Interrupt(1, 1)]
    assert play(scheduler, Returned(1, 1, Finished("cut short", 2, "a"))) == []


def test_a_slow_call_on_the_only_worker_runs_once() -> None:
    orders = play(staffed(1), Submitted(0, 1), Tick(1), Answered(0), Returned(0, 0, RESULT))
    assert orders == [RunAttempt(0, 0, 0), Ping(0), Done(0, RESULT)]


def test_a_deadline_counts_from_when_the_call_begins() -> None:
    scheduler = staffed(1)
    play(scheduler, Submitted(0, None), Submitted(1, 2))
    assert play(scheduler, Tick(100), Returned(0, 0, RESULT), Tick(1)) == [Done(0, RESULT)]
    assert play(scheduler, Tick(1)) == [Ping(0)]


def test_a_call_queued_behind_an_overdue_one_is_tried_elsewhere_too() -> None:
    scheduler = staffed(2)
    play(scheduler, *submissions(3, deadline=1), Returned(1, 1, RESULT))
    assert play(scheduler, Tick(1)) == [Ping(0), RunAttempt(1, 3, 0), RunAttempt(1, 4, 2)]


class World:
    """Workers that obey the scheduler, and owe it the events in `owed`."""

    def __init__(self) -> None:
        self.scheduler = Scheduler(None, Timeouts(ping=3, head=1e9, any_worker=1e9, idle=1e9))
        self.owed: list[Event] = []
        self.living: set[int] = set()
        self.done = Counter[int]()
        self.tell(Census({"a": 3}))

    def tell(self, event: Event) -> None:
        for order in self.scheduler.handle(event):
            match order:
                case Hire(worker):
                    self.living.add(worker)
                    self.owed.append(Arrived(worker))
                case Dismiss(worker):
                    self.living.remove(worker)
                case Ping(worker):
                    assert worker in self.living
                    self.owed.append(Answered(worker))
                case Interrupt(worker):
                    assert worker in self.living
                case RunAttempt(worker, attempt, ticket):
                    assert worker in self.living
                    assert ticket not in self.done
                    self.owed.append(Returned(worker, attempt, RESULT))
                    held = [e for e in self.owed if isinstance(e, Returned) and e.worker == worker]
                    assert len(held) <= QUEUE_DEPTH
                case Done(ticket):
                    self.done[ticket] += 1


ACTIONS = st.sampled_from(["submit", "cancel", "kill", "tick", "hear", "hear", "hear"])


@given(st.lists(st.tuples(ACTIONS, st.integers(0, 11)), min_size=30, max_size=150))
def test_every_call_ends_exactly_once_in_any_history(history: list[tuple[str, int]]) -> None:
    world, tickets = World(), 0
    for action, choice in history:
        match action:
            case "submit":
                world.tell(Submitted(tickets, choice % 3 or None))
                tickets += 1
            case "cancel":
                world.tell(Cancel(choice))
            case "kill":
                world.tell(Died(sorted(world.living)[choice % len(world.living)]))
            case "tick":
                world.tell(Tick(1))
            case "hear" if world.owed:
                world.tell(world.owed.pop(choice % len(world.owed)))
    while world.owed:
        world.tell(world.owed.pop(0))
    assert world.done == Counter(range(tickets))
    assert len(world.living) == 3
