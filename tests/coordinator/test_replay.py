"""Rounds that a kernel cannot finish go to Python, alone, with the right state behind them."""

import sys

import pytest

from runner.planner import planning
from tests.harness import same_as_python, under_runner


@pytest.mark.parametrize("lanes", [1, 4, 32])
def test_an_exception_comes_in_its_own_round(lanes):
    loops = same_as_python(
        """
        total, kept = 0.0, []
        for i in range(9000):
            kept.append(i)
            total += 1 / (i - 7777)
        """,
        lanes=lanes,
    )
    assert loops[3]["rounds"] == {"batched": 7777, "scalar": 0, "python": 1}


def test_only_the_rounds_with_big_integers_or_prints_go_to_python():
    loops = same_as_python("""
        total = 0
        for i in range(30_000):
            width = 4_000_000_007 if i % 10_000 == 4321 else i % 1000
            total += width * width * width // 1013 % 1000
            if i == 20_000:
                print(total)
    """)
    assert loops[3]["rounds"]["python"] == 4
    assert "print" in loops.reasons


def test_rounds_past_a_return_may_never_end():
    loops = same_as_python("""
        def search():
            for n in range(10**12):
                x = n % 7
                while x > 0:
                    x -= 1 if n <= 5001 else 0
                if n == 5001:
                    return n
        found = search()
    """)
    assert loops[3]["rounds"]["batched"] == 5001


def test_a_serial_round_is_taken_back_whole():
    loops = same_as_python("""
        cells, log = [1] * 100, []
        for step in range(200):
            log.append(step)
            for i in range(1, 100):
                cells[i] = (cells[i] + cells[i - 1]) % 1009 + 0 // (step * 100 + i - 19_050)
    """)
    assert loops[3]["rounds"]["python"] == 1


def test_repeated_failures_back_off():
    loops = same_as_python("""
        total = 0
        for i in range(50_000):
            total += (i + 2**62 * (i > 99)) * 8 // 3 % 5
    """)
    assert 0 < loops[3]["batches"]["replayed"] < 40


def test_negative_indexes_and_numpy_nans_are_planned_for_once_they_are_met():
    loops = same_as_python("""
        import numpy as np
        data = np.arange(4000.0)
        data[::3] = np.nan
        out = np.zeros(4000)
        for i in range(4000):
            out[i] = data[i - 2000] * 2.0
    """)
    assert loops[6]["rounds"]["python"] <= 2


def test_numpy_warns_in_the_round_that_overflows():
    loops = same_as_python("""
        import numpy as np
        values, total = np.full(3000, 2**53), 0
        for i in range(3000):
            total += values[i]
    """)
    assert loops.native_share > 0.3


def test_a_changed_helper_or_global_is_never_stale():
    loops = same_as_python("""
        SCALE, shift, results = 3, 1, []
        def step(i): return i * SCALE + shift
        def run():
            total = 0
            for i in range(500):
                total += abs(step(i))
            results.append(total)
        run()
        shift = 0.5
        run()
        SCALE = 4
        run()
        def step(i): return -i
        run()
        def abs(x): return x
        run()
    """)
    assert loops[6]["rounds"]["batched"] == 2500


def test_a_set_that_dies_with_its_loop_is_kept_if_anything_else_holds_it():
    loops = same_as_python("""
        def firsts(keep):
            seen, rows = set(), []
            keep.append(seen) if keep else None
            for i in range(3000):
                if i * i % 97 not in seen:
                    seen.add(i * i % 97)
                    rows.append(i)
            return rows
        holder = [0]
        alone, held = firsts(None), firsts(holder)
    """)
    assert loops.native_share == 1


def test_a_failure_of_the_planner_leaves_the_loop_to_python_and_is_reported(monkeypatch, capsys):
    def broken(*arguments):
        raise KeyError("broken")

    monkeypatch.setattr(planning, "make_plan", broken)
    with pytest.raises(AssertionError, match="KeyError: 'broken'"):
        under_runner("import sys\nfor i in range(50): pass\nprint(i, file=sys.stderr)")
    assert capsys.readouterr().err == "49\n"
    assert sys.getrecursionlimit() < 2500


def test_a_list_that_is_mirrored_again_shows_every_change():
    loops = same_as_python("""
        values, totals = [float(n % 7) for n in range(600)], []
        def total():
            found = 0
            for value in values:
                found += value
            totals.append(found)
        total(); total(); total()
        values[300] += 1.0
        total(); total(); total()
        values.append(2.5)
        total(); total()
        values[:] = map(int, values)
        total()
    """)
    assert loops[5]["rounds"]["python"] == 0


@pytest.mark.parametrize("head", ["for _ in range(3)", "while row < 3"])
def test_an_eager_run_keeps_compiling_a_short_loop_that_runs_to_its_end(head):
    loops = same_as_python(f"""
        total = 0
        for turn in range(12):
            row = 0
            {head}:
                row += 1
                for i in range(500):
                    total += i * row % (turn + 2)
            print(total)
    """)
    assert loops[5]["rounds"]["batched"] + loops[5]["rounds"]["scalar"] == 36
