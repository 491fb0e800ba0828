"""Races between workers, as lists of events."""

from runner.coordinator.execute.schedule import Window


def window_of(*batches):
    window = Window(0, 30)
    for number, batch in enumerate(batches, 1):
        window.opened(batch, 10 * number)
    return window


def test_batches_are_merged_in_round_order_whatever_order_they_finish_in():
    first, second, third = batches = [object() for _ in range(3)]
    window = window_of(*batches)
    window.answered(third, "c")
    window.answered(second, "b")
    assert window.take_next() is None
    window.answered(first, "a")
    assert [window.take_next()[1] for _ in batches] == ["a", "b", "c"]


def test_a_double_result_is_dropped():
    window = window_of(batch := object())
    window.answered(batch, "first attempt")
    window.answered(batch, "second attempt")
    assert window.take_next() == (batch, "first attempt")
    assert not window.answered(batch, "third attempt")


def test_a_result_from_before_a_rewind_is_dropped():
    old, new = object(), object()
    window = window_of(old)
    assert window.rewind() == [old]
    window.opened(new, 10)
    assert not window.answered(old, "stale")
    assert window.take_next() is None


def test_a_stopped_run_is_over_only_when_no_worker_reads_the_heap():
    first, second = object(), object()
    window = window_of(first, second)
    window.answered(first, "stopped at 4")
    window.take_next()
    window.advance(4)
    window.rewind(4)
    assert not window.is_over
    window.answered(second, None)
    assert (window.is_over, window.merged) == (True, 4)
