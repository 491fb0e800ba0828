"""Runs without --eager, by a clock that is the test's own."""

import pytest

from runner.coordinator.executors.kernels.compiled import CompiledLoop
from runner.coordinator.hooks.site import Site
from runner.plans import PlanJob
from tests.harness import same_as_python, same_in_python_batches


class Clock:
    """Moves on only while Python runs rounds, by so much for each."""

    def __init__(self, round_seconds):
        self.now, self.round_seconds = 0.0, round_seconds

    def __call__(self):
        return self.now


@pytest.fixture(autouse=True)
def _rounds_move_the_clock(monkeypatch):
    def python_ran(self, rounds, began, real=Site._python_ran):
        clock = self._session.clock
        if isinstance(clock, Clock):
            clock.now += rounds * clock.round_seconds
        return real(self, rounds, began)

    monkeypatch.setattr(Site, "_python_ran", python_ran)


@pytest.fixture(autouse=True)
def _side_jobs_end_at_the_first_look(monkeypatch):
    """Or the loop, which takes no real time, would end before they do."""
    wait, kernels = PlanJob.wait, CompiledLoop.kernels

    def awaited(self, kernel_set):
        (pending := kernels(self, kernel_set)).wait(60)
        return pending

    monkeypatch.setattr(PlanJob, "wait", lambda self, seconds=0: wait(self, 60))
    monkeypatch.setattr(CompiledLoop, "kernels", awaited)


def slowly(source, **settings):
    return same_as_python(source, eager=False, clock=Clock(1e-5), **settings)


SUM = """
    total = 0.0
    for i in range(200_000):
        total += 1 / (i + 1)
"""


def test_a_hot_loop_begins_in_python_and_goes_on_in_a_kernel():
    loops = slowly(SUM)
    assert 0 < loops.rounds("python") < 200_000 / 2


def test_a_loop_that_takes_no_time_is_never_planned(monkeypatch):
    monkeypatch.delattr(PlanJob, "__init__")
    loops = same_as_python(SUM, eager=False, clock=Clock(0.0), native=False)
    assert loops.rounds("python") == 200_000


@pytest.mark.parametrize(
    "source",
    [
        """
        n, steps = 0, 0
        while n < 300_000:
            n, steps = n + 1, steps + n % 7
        """,
        """
        counts, kept = {}, []
        for i, x in enumerate(range(5, 200_000)):
            counts[x % 11] = counts.get(x % 11, 0) + i
            if x % 50_000 == 0:
                kept.append(x)
        """,
        """
        def job():
            total = 0
            for i in range(200_000):
                total += 10 // (i - 150_000)
        job()
        """,
        """
        total = 0
        for i in range(200_000):
            total += i
            if total > 10**10:
                break
        else:
            total = None
        """,
    ],
    ids=["while", "containers", "fault", "break"],
)
def test_the_state_is_handed_over_in_mid_loop(source):
    assert slowly(source).rounds("python") > 0


def test_a_comprehension_is_made_partly_by_each():
    loops = slowly("tail = [i * i % 7 for i in range(200_000)][-9:]", comprehensions=True)
    assert loops.rounds("python") > 0


DECIMALS = """
    from decimal import Decimal
    roots = []
    for i in range(400):
        roots.append(Decimal(i).sqrt())
"""


@pytest.mark.parametrize(("seconds", "forked"), [(0.01, True), (1e-4, False)])
def test_python_batches_are_for_loops_that_take_long(seconds, forked):
    loops = same_in_python_batches(DECIMALS, eager=False, clock=Clock(seconds), forked=forked)
    assert loops.rounds("python") == 400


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


@pytest.mark.parametrize("managed", [False, True])
def test_a_serial_kernel_leaves_the_making_of_objects_to_managed_code(managed):
    source = """
    class Step:
        def __init__(self, key):
            self.key = key
    steps = [Step(1)]
    for i in range(60_000):
        steps.append(Step(steps[-1].key * 7 % 1009))
    steps = [step.key for step in steps[-9:]]
    """
    loops = same_as_python(source, eager=False, clock=Clock(1e-5), managed=managed, native=None)
    assert ("managed code hands back faster" in loops.reasons) == managed
    assert managed or loops.rounds("scalar")


@pytest.mark.parametrize(("ending", "planned"), [("", [4]), ("print(dir())", [4, 5])])
def test_the_outer_loop_of_a_nest_is_planned_first(ending, planned, monkeypatch):
    lines, start = [], PlanJob.__init__

    def noted(self, request, **options):
        lines.append(request.loop.node.lineno)
        start(self, request, **options)

    monkeypatch.setattr(PlanJob, "__init__", noted)
    loops = slowly(f"""
        def main():
            total = 0.0
            for step in range(20):
                for i in range(20_000):
                    total += step / (i + 1)
                {ending}
            return total
        found = main()
    """)
    assert lines[: len(planned)] == planned
    assert loops.rounds("python") < 100_000
