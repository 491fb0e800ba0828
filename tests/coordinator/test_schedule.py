"""Races between workers, as lists of events."""

from runner.coordinator.execute.schedule import Schedule


def schedule_of(*batches):
    """Thirty rounds, with ten in each batch."""
    schedule = Schedule(0, 30)
    for number, batch in enumerate(batches):
        schedule.opened(batch, 10 * number, 10 * number + 10)
    return schedule


def test_batches_are_merged_in_round_order_whatever_order_they_finish_in():
    first, second, third = batches = [object() for _ in range(3)]
    schedule, merged = schedule_of(*batches), []
    schedule.answered(third, "c")
    schedule.answered(second, "b")
    assert schedule.take_next() is None
    schedule.answered(first, "a")
    while ready := schedule.take_next():
        merged.append(ready[1])
        schedule.merged += 10
    assert (merged, schedule.is_over) == (["a", "b", "c"], True)


def test_a_double_result_is_dropped():
    schedule = schedule_of(batch := object())
    schedule.answered(batch, "first attempt")
    schedule.answered(batch, "second attempt")
    assert schedule.take_next() == (batch, "first attempt")
    assert not schedule.answered(batch, "third attempt")


def test_a_result_from_before_a_replay_is_dropped():
    old, new = object(), object()
    schedule = schedule_of(old)
    assert schedule.replay() == [old]
    schedule.opened(new, 0, 10)
    assert not schedule.answered(old, "stale")
    assert schedule.take_next() is None


def test_a_stopped_run_is_over_only_when_no_worker_reads_the_heap():
    first, second = object(), object()
    schedule = schedule_of(first, second)
    schedule.answered(first, "stopped at 4")
    schedule.take_next()
    schedule.merged = 4
    assert schedule.halt() == [second]
    assert not schedule.is_over
    schedule.answered(second, None)
    assert (schedule.is_over, schedule.merged) == (True, 4)


def test_rounds_that_a_slow_batch_hands_back_come_before_all_others():
    schedule = schedule_of(first := object(), object())
    schedule.answered(first, "ran 3", handed_back=7)
    assert schedule.next_rounds() == (3, 10)
    schedule.opened(object(), 3, 6)
    assert schedule.next_rounds() == (6, 10)
    schedule.opened(object(), 6, 10)
    assert schedule.next_rounds() == (20, 30)


def test_batches_halve_only_among_the_suspect_rounds():
    schedule = schedule_of(object())
    schedule.halve(10)
    assert [schedule.limit(start, 10) for start in (0, 5, 9, 10)] == [5, 3, 1, 10]
