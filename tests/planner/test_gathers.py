"""Lanes that would gather read a transposed copy, or gather once, and see the same cells."""

import pytest

from runner.marshal.placing import Placing
from tests.harness import same_as_python

TABLES = [
    "np.arange(1200.0).reshape(40, 30) ** 1.5",
    "(np.arange(1200).reshape(40, 30) * 7919 % 101).astype(np.int32)",
    "(np.arange(4000.0).reshape(80, 50) ** 0.5)[::-2, 3:33]",
    "np.broadcast_to(np.arange(30.0), (40, 30))",
]


@pytest.fixture
def transposed(monkeypatch):
    shapes, transpose = [], Placing.transposed
    monkeypatch.setattr(
        Placing, "transposed", lambda *args: shapes.append(args[1].shape) or transpose(*args)
    )
    return shapes


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("rows", [40, 41])
def test_rows_that_are_read_again_and_again_are_transposed(table, rows, transposed):
    """The innermost loop is too short for lanes, so on any processor they go to the next one."""
    source = f"""
        import numpy as np
        a, out = {table}, []
        for i in range({rows}):
            for j in range(1, 40):
                s = 0.0
                for k in range(27, 30):
                    s += a[i, k] * a[j, k] - a[j - 1][k - 1] * 0.5
                out.append(s)
    """
    same_as_python(source)
    assert (40, 30) in transposed


def test_a_table_that_changes_between_entries_is_transposed_again(transposed):
    same_as_python("""
        import numpy as np
        def near(p):
            found = []
            for i in range(len(p)):
                for j in range(i + 1, len(p)):
                    if abs(p[i, 0] - p[j, 0]) + abs(p[i, 1] - p[j, 1]) < 9:
                        found.append((i, j))
            return found
        p = np.arange(400.0).reshape(200, 2) ** 2 % 97
        before = near(p)
        p[::3] += 1
        after, fewer = near(p), near(p[:70])
    """)
    assert transposed == [(200, 2), (200, 2), (70, 2)]


def test_a_table_that_is_too_large_to_copy_gets_a_plan_of_its_own(transposed):
    loops = same_as_python("""
        import numpy as np
        def corner(p):
            count = 0
            for i in range(40):
                for j in range(50):
                    count += p[j, 0] * i > p[j, 1]
            return count
        row = np.arange(1.0, 101.0)
        counts = corner(np.broadcast_to(row, (50, 100))), corner(np.broadcast_to(row, (10**8, 100)))
    """)
    assert transposed[0] == (50, 100)
    assert loops.native_share == 1


@pytest.mark.parametrize(
    "statement",
    ["out[i] += a[i, k]", "for j in range(40): a[j, k] = a[j, k] * 0.5 + a[i, 0]"],
    ids=["read once", "written"],
)
def test_other_tables_are_used_in_place(statement, transposed):
    same_as_python(f"""
        import numpy as np
        a, out = {TABLES[0]}, np.zeros(40)
        for i in range(40):
            for k in range(30):
                {statement}
    """)
    assert not transposed


def test_a_cell_is_gathered_only_by_the_lanes_that_reach_it():
    loops = same_as_python("""
        import numpy as np
        weights, out = np.arange(300.0) ** 0.5, []
        for i in range(2000):
            cell, s = i * i % 1009 * (1 if i % 1009 < 17 else 10**9), 0.0
            for j in range(i % 5, 90):
                if cell < 300 and j > i % 50:
                    s = s * 0.9 + weights[cell] * j
                s += weights[i * 7 % 300]
            out.append(s)
    """)
    assert loops[4]["rounds"]["batched"] == 2000
