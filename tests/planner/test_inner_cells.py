"""Branches that become choices, stores that are forwarded, and sums that are checked once."""

import pytest

from tests.harness import same_as_python


def changes(name, capsys):
    """Whether the pass changed the first plan."""
    dump = capsys.readouterr().err.split(f"--- before {name}\n")[1]
    before, after = dump.split(f"--- after {name}\n")
    return before != after


def table(test, then, orelse, largest=0, period=3):
    return f"""
        import numpy as np
        a, b = np.arange(40) ** 2 % 3, np.arange(30) % {period}
        prev, cur = np.zeros(31, int), np.zeros(31, int)
        prev[7] = {largest}
        for i in range(40):
            for j in range(30):
                if {test}:
                    cur[j + 1] = {then}
                else:
                    cur[j + 1] = {orelse}
            prev, cur = cur, prev
    """


@pytest.mark.parametrize(
    ("parts", "is_changed"),
    [
        (("a[i] == b[j]", "prev[j] + 1", "max(prev[j + 1], cur[j])"), True),
        (("a[i] == b[j]", "prev[j] + 1", "max(prev[j + 1], cur[j])", 2**63 - 9), True),
        (("a[i] < b[j]", "prev[j + 2]", "cur[j] + 1"), True),
        (("a[i] < b[j]", "prev[a[i]]", "cur[j] + 1"), False),
        (("j < 29", "prev[j + 2]", "cur[j] + 1"), False),
        (("j % 3 == 1 or a[i] < b[j]", "i", "j + 1"), True),
    ],
    ids=[
        "plain",
        "overflow",
        "out of bounds",
        "a cell as an index",
        "a test of the index",
        "no loads",
    ],
)
def test_a_branch_becomes_a_choice(parts, is_changed, capsys):
    same_as_python(table(*parts), dump=frozenset({"selects"}))
    assert ("stop unguarded" in capsys.readouterr().err) == is_changed


def test_an_index_that_is_wrong_only_in_the_arm_not_taken_costs_one_round():
    source = table("a[i] < b[j]", "prev[j + 2]", "cur[j] + 1", period=29)
    assert same_as_python(source)[6]["rounds"]["python"] == 1


@pytest.mark.parametrize(
    ("body", "is_changed"),
    [
        ("x[j] = x[j - 1] / 2 + y[j] + 1 / (i * j - 350)", True),
        ("x[30 - j] = x[31 - j] / 2 + i", True),
        ("x[j] = x[j - 2] / 2 + i", False),
        ("x[j] = x[j - 1] / 2 + i; y[j] = 1.5", False),
    ],
    ids=["up", "down", "two back", "a second store"],
)
def test_a_store_is_forwarded_to_the_next_round(body, is_changed, capsys):
    source = f"""
        x = y = [0.5 * i for i in range(32)]
        for i in range(20):
            for j in range(2, 2 + i + i // 2):
                {body}
    """
    same_as_python(source, dump=frozenset({"forwarding"}))
    assert changes("forwarding", capsys) == is_changed


def test_a_table_that_every_inner_round_updates_has_no_batches_to_send_anywhere(capsys):
    source = """
        best = [0] * 201
        for item in range(1, 60):
            for room in range(200, item % 9, -1):
                if (taken := best[room - item % 9 - 1] + item * 7 % 11) > best[room]:
                    best[room] = taken
    """
    assert same_as_python(source, dump=frozenset({"batches"})).native_share == 1
    assert "program batch" not in capsys.readouterr().err


@pytest.mark.parametrize("lanes", [1, 8])
def test_a_numpy_sum_that_overflows_in_an_inner_loop_warns_as_in_python(lanes):
    loops = same_as_python(
        """
        import numpy as np
        a, out = np.ones((40, 9)), []
        a[25, 3:5], a[25, 5:7], a[30, 2] = 1.7e308, -1.7e308, np.inf
        for i in range(40):
            s = np.float64(0)
            for j in range(i % 10):
                s += a[i, j]
            out.append(s)
        """,
        lanes=lanes,
    )
    assert loops.native_share > 0.5


def test_an_overflow_that_no_address_depends_on_is_found_after_the_stores():
    loops = same_as_python(
        """
        a, b = [[i * j % 3 for j in range(40)] for i in range(30)], [0] * 40
        a[20][17] = a[20][18] = 2**62
        for i in range(30):
            for j in range(39):
                near = a[i][j] + a[i][j + 1] + b[j]
                if near == 3 or (near > 1 and a[i][j] > 0):
                    b[j] = 1
                else:
                    b[j] = 0
            a[i][0] = b[17]
        """,
        lanes=8,
    )
    assert loops[4]["rounds"]["python"] == 1
    assert loops[5]["rounds"]["batched"] > 1000
