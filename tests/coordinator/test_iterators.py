"""Loops over iterators, dicts and sets: compiled where they can be, and always as in Python."""

import pytest

from tests.harness import same_as_python

DATA = """
from itertools import combinations, product
xs = list(range(3, 303))
table = {x * 7 % 1000: x / 2 for x in xs}
out = []
"""


@pytest.mark.parametrize(
    "header",
    [
        "enumerate(zip(reversed(xs), 'abc' * 200, range(9, 999), strict=False), -5)",
        "zip(table, table.values(), table.items(), set(xs), reversed(tuple(xs)), strict=True)",
        "table",
        "product(range(7), 'abcde', [0.5, 1.5], repeat=2)",
        "combinations(xs[:14], 4)",
    ],
)
def test_kernels_and_python_take_turns(header):
    loops = same_as_python(f"""{DATA}
for item in {header}:
    out.append(item)
    if len(out) % 100 == 50:
        print(item)
""")
    assert loops.native_share > 0.9


def test_an_enumerated_list_may_grow():
    loops = same_as_python("""
        queue = [1]
        for at, x in enumerate(queue):
            if at < 500:
                queue.append(x + at)
    """)
    assert loops.native_share > 0.9


def test_values_may_change_under_the_loop():
    loops = same_as_python(f"""{DATA}
for key, value in table.items():
    table[key + 7 if key + 7 in table else key] = value + 1.0
    if key == 700:
        print(value)
""")
    assert loops.native_share > 0.9


@pytest.mark.parametrize(
    ("header", "at", "change"),
    [
        ("table", 299, "table[-1] = 0.0"),
        ("table", 100, "table[-1] = 0.0"),
        ("table", 100, "del table[21]; table[-1] = 0.0"),
        ("table", 100, "print(table.update({-1: 0.0}))"),
        ("table", 100, "print(table.pop(21), table.update({-1: 0.0}))"),
        ("table", 299, "print(table.pop(21), table.update({-1: 0.0}))"),
        ("reversed(xs)", 100, "xs.pop()"),
        ("reversed(xs)", 100, "print(xs.clear())"),
        ("zip(xs, range(300), strict=True)", 100, "print(xs.pop())"),
        ("(held := enumerate(xs))", 100, "print(next(held))"),
        ("zip(*[iter(xs)] * 2)", 100, "pass"),
        ("zip(held := iter(xs), xs)", 100, "print(next(held))"),
    ],
)
def test_a_change_under_the_loop_does_what_it_does_in_python(header, at, change):
    is_opaque = "held" in header or "iter(" in header
    source = f"""{DATA}
n = 0
for item in {header}:
    out.append(item)
    if n == {at}:
        {change}
    n += 1
"""
    same_as_python(source, native=not (is_opaque or change == "xs.pop()"))
