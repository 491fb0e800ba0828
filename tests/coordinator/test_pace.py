"""When a loop is thought worth planning."""

from runner.coordinator.policy.pace import Forecast, Pace, Stretch
from tests.harness import same_as_python


def is_hot(*around):
    """A loop that has had half of the run's first 0.2 s, and has 0.01 s left on this entry."""
    forecast, pace = Forecast(), Pace()
    start = forecast._began
    forecast.under_way = {n: s._replace(began=start + s.began) for n, s in enumerate(around)}
    pace.ran(1000, 0.1, 0.0, 0.0)
    return pace.is_hot(forecast, start + 0.2, 0.01)


def test_a_short_loop_is_hot_only_while_the_loops_around_it_promise_more():
    assert not is_hot()
    assert is_hot(Stretch(0.1, expected=5.0, following=0))
    assert not is_hot(Stretch(0.1, expected=0.3, following=1))


def test_a_first_round_that_has_not_ended_foretells_the_others():
    assert is_hot(Stretch(0.0, expected=0.0, following=20))
    assert not is_hot(Stretch(0.19, expected=0.0, following=10**6))


def test_a_loop_yields_while_its_time_goes_to_the_batches_of_inner_loops():
    pace, verdicts = Pace(), []
    for in_batches in (0.0, 0.1, 0.9, 0.1):
        pace.ran(1, 1.0, in_batches, in_batches)
        verdicts.append(pace.inner_loops_do_well)
    assert verdicts == [False, True, True, False]


def test_a_loop_that_calls_its_own_function_is_hooked_on_its_outermost_entry_alone():
    loops = same_as_python(
        """
        def leaves(depth):
            found = []
            for digit in range(3):
                found += leaves(depth - 1) if depth else [str(digit)]
            return found
        count = len(leaves(5))
    """,
        native=False,
    )
    assert loops[4]["rounds"]["python"] == 3
