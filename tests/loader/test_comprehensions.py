"""Comprehensions and generator expressions leave Python, and nothing else about them changes."""

import pytest

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.loader import compile_hooked
from tests.harness import same_as_python, under_runner
from tests.loader.harness import outcome, plain_outcome, tidy


def test_each_kind_is_compiled_and_keeps_its_variables_to_itself():
    loops = same_as_python(
        """
        x = "global"
        def noisy(n):
            if n % 250 == 100:
                print(n)
            return n * n
        squares = [noisy(x) for x in range(600) if x % 3 if x > 5]
        def main(scale):
            y = "local"
            print({y * scale % 97 for y in squares}, y)
            print({x % 50: y for x, y in enumerate(squares)})
            print(sum(noisy(x) / scale for x in range(600)))
            print(max((x * y % 101, x) for x in range(300) for y in range(x)))
            print(any(noisy(x) > 200_000 for x in range(600)))
        main(7)
        """,
        comprehensions=True,
    )
    assert len(loops) == 6
    assert all(loop["rounds"]["python"] < 20 for loop in loops.values())


def test_rounds_that_a_consumer_never_asks_for_leave_no_trace():
    loops = same_as_python(
        """
        seen = []
        def noted(n):
            seen.append(n)
            return None if n == 300 else n
        print(all(noted(n) != 200 for n in range(600)))
        total = sum(noted(n) for n in range(600))
        """,
        comprehensions=True,
    )
    assert "changes seen" in loops[7]["reason"]


def test_python_finishes_what_kernels_give_up_on():
    source = """
        texts = [hex(n) for n in range(400) if hex(n) < '0x7']
        kinds = {hex(n % 90) for n in range(400)}, {n: 1 for n in iter(b"3141")}
    """
    same_as_python(source, comprehensions=True, native=False)


def test_items_wait_in_bounded_stretches():
    source = "total = sum(n * 0.1 for n in range(300_000))"
    assert same_as_python(source, comprehensions=True, max_memory=2**20).native_share > 0.9


@pytest.mark.parametrize(("budget", "fails"), [(400, False), (399, True)])
def test_each_round_is_paid_for_once(budget, fails):
    source = "a = [n for n in range(200)]; b = sum(n for n in a)"
    result, loops = under_runner(source, comprehensions=True, max_rounds=budget)
    assert loops.native_share > 0.9
    assert bool(result.error) == fails


@pytest.mark.parametrize(
    "source",
    [
        "[1 / x\n for x in [1, 0]]",
        "note(\n[x\n for x in 5])",
        "sum(x\n for x in 5)",
        "sum(1 / x for x in [1, 0])",
        "sum(x for x in [1, 'a'])",
        "{x for x in [1, []]}",
        "{x: 1 for x in [1, []]}",
        "{x\n for x in [1, []]}",
        "{x:\n 1 for x in [1, []]}",
        "class K(int):\n  def __del__(self): note(0)\nnote(len({K(): note(n) for n in (1, 2, 3)}))",
        "[a for a, b in [1]]",
        "note({note(1): note(2) for _ in 'a'})",
        "note([f() for f in [lambda: x for x in range(3)]])",
        "note([y := x for x in range(3)]); note(y)",
        "note([x for x in {3, 2, 1, 100}])",
        "sum = type; note(sum(x for x in 'ab'))",
        "list(next(iter(())) for x in 'a')",
        "def f(n): return [f(k) for k in range(n)]\nnote(f(4))",
        "class A:\n  n = 2\n  note([n for _ in range(n)])",
        "class A:\n  def __iter__(self): note(1); return self\n  def __next__(self): 1 / 0\n"
        "[x for x in A()]",
    ],
)
def test_python_cannot_tell_that_they_are_hooked(source):
    coordinator = Coordinator(Settings())
    assert outcome(compile_hooked(tidy(source), "example.py", coordinator)) == plain_outcome(source)
