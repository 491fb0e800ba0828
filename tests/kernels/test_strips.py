"""Loops that run in place on a team of threads do what CPython does, or do not run so."""

import os
import signal

import pytest

from runner.coordinator.executors.kernels import in_order
from runner.ir import header
from runner.ir.stops import Stop
from tests import teams
from tests.coordinator.test_default_mode import (  # noqa: F401
    _rounds_move_the_clock,
    _side_jobs_end_at_the_first_look,
    slowly,
)
from tests.harness import same_as_python, under_runner


@pytest.fixture(autouse=True)
def _in_strips(monkeypatch, compiles_here):
    teams.in_place(monkeypatch)
    teams.spread_whatever_it_costs(monkeypatch)
    teams.lead_from_the_middle(monkeypatch)


@pytest.fixture
def stops(monkeypatch):
    """Why each call that had a team ended."""
    found, run_kernel = [], in_order.run_kernel

    def watched(kernel, base, frame, *rest):
        ran = run_kernel(kernel, base, frame, *rest)
        found.extend([ran.why] * bool(frame[header.TEAM]))
        return ran

    monkeypatch.setattr(in_order, "run_kernel", watched)
    return found


def rows(a="whole[:90]", b="whole[90:]", shift=0, divisor=2.0, lanes=1):
    return same_as_python(
        f"""
        import numpy as np
        whole = (np.arange(180 * 12) % 17.0).reshape(180, 12)
        a, b, shift, divisors = whole[:90], whole[:90], {shift}, [2.0] * 90
        a, b, divisors[70] = {a}, {b}, {divisor}
        for i in range(1, 89):
            for j in range(12):
                a[i, j] = a[i, j] * 0.5 + b[i + shift, j] + 1 / divisors[i]
        """,
        lanes=lanes,
    )


@pytest.mark.parametrize("lanes", [1, 8])
@pytest.mark.parametrize(
    ("data", "is_apart"),
    [
        ({}, True),
        ({"b": "a"}, True),
        ({"a": "whole[89::-1]", "b": "whole[89::-1]"}, True),
        ({"b": "a", "shift": -1}, False),
        ({"b": "whole[1:91]"}, False),
        ({"a": "np.ndarray((90, 12), float, whole, 0, (88, 8))", "b": "whole[89:]"}, False),
    ],
    ids=["separate", "in place", "upside down", "the row before", "a view", "rows that overlap"],
)
def test_rows_are_spread_only_if_their_cells_are_apart(data, is_apart, lanes, stops):
    loops = rows(**data, lanes=lanes)
    assert set(stops) - {Stop.CONFLICT} == {Stop.DONE}
    assert (loops[6]["in_strips"] > 60) if is_apart else not loops[6]["in_strips"]


def test_a_negative_index_in_a_strip_is_planned_for_again():
    assert rows(b="a", shift=-30).native_share > 0.5


def test_a_fault_in_one_strip_undoes_the_others(stops):
    assert rows(divisor=0.0).in_strips
    assert Stop.UNLOGGED in stops


@pytest.mark.parametrize(("grid", "is_apart"), [("list(row) for", True), ("row for", False)])
def test_a_list_may_hold_one_row_many_times(grid, is_apart):
    loops = same_as_python(
        f"""
        row, order = [0.5] * 9, [i * 7 % 90 for i in range(90)]
        grid = sorted([{grid} _ in range(90)], key=id)
        for i in range(90):
            for j in range(9):
                grid[i][j] = grid[i][j] / 2 + order[i]
        """,
        lanes=1,
    )
    assert bool(loops[4]["in_strips"]) == is_apart


@pytest.mark.parametrize(("row", "is_apart"), [(9, True), (8, False)])
def test_an_index_that_cannot_be_followed_is_bounded_by_its_check(row, is_apart):
    loops = same_as_python(
        f"""
        import numpy as np
        a = np.ndarray((90, 9), int, np.arange(900) * 37 % 101, 0, (8 * {row}, 8))
        for r in range(90):
            for i in range(1, 9):
                item, j = a[r, i], i - 1
                while j >= 0 and a[r, j] > item:
                    a[r, j + 1] = a[r, j]
                    j -= 1
                a[r, j + 1] = item
        """,
        lanes=1,
    )
    assert bool(loops[4]["in_strips"]) == is_apart


def carrying(term=1.0, step=1):
    return same_as_python(
        f"""
        import numpy as np
        xs, steps, cells = 1 / np.arange(1.0, 301), [1] * 300, np.zeros(300)
        xs[199:201], steps[200:204] = {term}, [{step}] * 4
        total, count, bits, top, last = np.float64(0.1), 0, 0, 0, -1
        for i in range(300):
            cells[i] += 1
            if i % 3:
                total += xs[i]
            count += steps[i]
            bits ^= i * i
            top = max(top, i % 77)
            if i % 100 == 5:
                last = i
        """,
        lanes=1,
    )


def test_the_variables_of_strips_are_joined_in_round_order():
    assert carrying().in_strips > 250


@pytest.mark.parametrize("data", [{"term": 1.7e308}, {"step": 2**62}], ids=["float", "int"])
def test_a_sum_that_overflows_leaves_each_store_made_once(data, stops):
    carrying(**data)
    assert Stop.UNLOGGED in stops


SWEEPS = """
    a, b, sweeps = [float(i % 7) for i in range(400)], [0.0] * 400, 0
    for step in range(30):
        sweeps += 1
        for i in range(1, 399):
            b[i] = (a[i - 1] + a[i + 1]) / 2
        a[0] = 1 / (step - 20)
        a, b = b, a
"""


def test_a_round_that_stops_after_its_inner_loop_was_spread_is_taken_back(stops):
    assert same_as_python(SWEEPS)[5]["in_strips"]
    assert Stop.UNLOGGED in stops


@pytest.mark.parametrize("settings", [{"workers": 1}, {"max_memory": 2**26}], ids=str)
def test_some_runs_have_no_team(settings):
    assert not same_as_python(SWEEPS, **settings).in_strips


def test_a_team_is_used_without_eager_too():
    source = SWEEPS.replace("range(30)", "range(21, 4000)")
    assert slowly(source)[5]["in_strips"]


def test_a_fork_between_two_teams_gets_a_team_of_its_own(stops):
    same_as_python("""
        import os
        def sweep(a):
            for i in range(len(a)):
                a[i] = a[i] * 0.5 + i
            return sum(a)
        cells, is_child = [1.0] * 400, False
        before = sweep(cells)
        if not (is_child := os.fork()):
            os._exit(int(sweep(cells)) % 251)
        status, is_child = os.waitstatus_to_exitcode(os.waitpid(is_child, 0)[1]), False
        after = sweep(cells)
    """)
    assert stops


def test_a_fault_ends_a_later_strip_that_never_would(stops):
    same_as_python(
        """
        starts, cells = [8] * 300, [0] * 300
        starts[100], starts[110] = 5, 0
        for i in range(300):
            x = starts[i] + 0 // (starts[i] - 5)
            while x != 1:
                x //= 2
            cells[i] += x
        """,
        lanes=1,
    )
    assert Stop.UNLOGGED in stops


def test_a_fault_is_found_behind_a_later_lane_that_never_ends(stops, monkeypatch):
    monkeypatch.setattr(in_order, "FIRST_POLLS", 4)
    loops = same_as_python(
        """
        starts, cells = [8] * 600, [0] * 600
        starts[400], starts[401] = 5, 0
        for i in range(600):
            x = starts[i]
            while x != 1:
                x //= 2
            cells[i] += 9 // (starts[i] - 5)
        """,
        lanes=8,
    )
    assert loops.in_strips
    assert Stop.UNLOGGED in stops


def test_ctrl_c_ends_a_round_that_spreads_for_ever(monkeypatch, stops):
    watched = in_order.SerialRun._watched

    def interrupted(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        return watched(*arguments)

    monkeypatch.setattr(in_order.SerialRun, "_watched", interrupted)
    outcome, _ = under_runner(
        """
        cells, lengths, is_whole = [0] * 50, [1] * 9 + [10**9], False
        try:
            for step in range(10):
                for sweep in range(lengths[step]):
                    for i in range(50):
                        cells[i] += 1
        except KeyboardInterrupt:
            is_whole = cells == [step + 1] * 50
        """,
        lanes=1,
    )
    assert outcome.variables["is_whole"] == "True"
    assert Stop.UNLOGGED in stops


@pytest.mark.parametrize(
    ("fifth", "b", "is_apart"), [(35, "b", True), (3, "b", False), (35, "a[:]", False)]
)
def test_stores_through_an_index_are_spread_if_none_comes_twice(fifth, b, is_apart):
    loops = same_as_python(
        f"""
        import numpy as np
        order, a, b = np.arange(90) * 7 % 90, np.arange(90.0), np.ones(90)
        b = {b}
        order[5] = {fifth}
        for step in range(20):
            for i in range(90):
                a[order[i]] = b[i] / 2 + i + step
            a, b = b, a
        """,
        lanes=1,
    )
    assert bool(loops.in_strips) == is_apart
