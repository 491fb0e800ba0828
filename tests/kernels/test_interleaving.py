"""Rounds that go through an inner loop together do what CPython does, or do not run so."""

import pytest

from runner.coordinator.executors.kernels import in_order
from runner.ir import header
from runner.ir.nodes import RECORDS, WORD
from runner.planner.interleaving import weaving
from tests import teams
from tests.harness import same_as_python


@pytest.fixture
def interleaved(monkeypatch, compiles_here):
    """Gives a function that runs a program, and says how often rounds went on together."""
    teams.in_place(monkeypatch)
    counts, run_kernel, go_together = [], in_order.run_kernel, weaving._Weave._go_together

    def counting(weave):
        # Only merges use this slot.
        slot = weave._b.term(header.FRAME) + WORD * header.HEADER.index(header.CULPRIT)
        weave._b.store(RECORDS, slot, weave._b.load(RECORDS, slot) + 1)
        go_together(weave)

    def watched(kernel, base, frame, *rest):
        frame[header.CULPRIT] = 0
        ran = run_kernel(kernel, base, frame, *rest)
        counts.append(frame[header.CULPRIT])
        return ran

    def run(source):
        counts.clear()
        same_as_python(source, lanes=1, passes_off=frozenset({"spread"}))
        return sum(counts)

    monkeypatch.setattr(weaving._Weave, "_go_together", counting)
    monkeypatch.setattr(in_order, "run_kernel", watched)
    return run


def sweep(shift=0, b="a", odd=1.0):
    return f"""
        import numpy as np
        a = (np.arange(40 * 90) * 1.75 % 11).reshape(40, 90)
        b, shift, a[30, 50] = {b}, {shift}, {odd}
        for i in range(1, 39):
            for j in range(10, 80):
                a[i, j] = (a[i, j - 1] * 3 + b[i - 1, j + shift]) / 5
        """


def test_a_round_may_read_the_row_before_only_within_its_lag(interleaved):
    assert interleaved(sweep()) > 5
    assert interleaved(sweep(shift=weaving._LAG)) > 5
    assert interleaved(sweep(shift=-9)) > 5
    assert not interleaved(sweep(shift=weaving._LAG + 1))
    assert not interleaved(sweep(b="a[:, 6:]"))


def test_a_warning_in_a_later_round_is_given_in_its_turn(interleaved):
    assert interleaved(sweep(odd="1.0; b = a.copy(); b[30, 50:53] = 1.7e308"))


def test_a_dot_product_may_end_with_what_the_round_before_has_stored(interleaved):
    assert interleaved("""
        low = [[1 / (1 + i + 2 * k) for k in range(70)] for i in range(70)]
        x = [1.0 + i % 3 for i in range(70)]
        for _ in range(2):
            for i in range(70):
                s = x[i]
                for k in range(i):
                    s -= low[i][k] * x[k]
                x[i] = s / (2 + i % 5)
        """)


def test_rows_that_are_swapped_after_each_round(interleaved):
    assert interleaved("""
        import numpy as np
        def warped(xs, ys, before, now):
            for i in range(41):
                now[0] = i
                for j in range(1, 121):
                    now[j] = abs(xs[i] - ys[j - 1]) + min(before[j], now[j - 1], before[j - 1]) / 3
                before, now = now, before
        rows = np.zeros(121), np.zeros(121)
        warped(np.arange(41) * 0.37 % 1, np.arange(120) * 0.61 % 1, *rows)
        """)


def test_a_value_that_passes_from_one_inner_loop_to_the_next_keeps_them_apart(interleaved):
    assert not interleaved("""
        s, xs = 0.0, [k / 7 for k in range(60)]
        for i in range(40):
            for k in range(60):
                s = s * 0.99 + xs[k] * i
        """)
