"""`map`, `filter`, `key=` and consumers of generator expressions, as loops of their own."""

import pytest

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.settings import Settings
from runner.loader import compile_hooked
from tests.harness import same_as_python, same_in_python_batches, under_runner
from tests.loader.harness import outcome, plain_outcome, tidy

SET_UP = """
import io, math, statistics
from collections import Counter
from decimal import Decimal
from itertools import product
from tqdm import tqdm
xs, table = list(range(60)), dict.fromkeys(range(60, 0, -1), 2)
def f(x, y=1):
    return float(Decimal(x * 37 % 11) / 7 * y)
def stopping(x):
    return next(iter(())) if x == 41 else f(x)
def nan(x):
    return f(x) + (math.nan if x % 9 == 4 else 0)
"""


def forked(*lines, **settings):
    """Each line must be a loop that workers ran most of."""
    source, first = SET_UP + "\n".join(lines), SET_UP.count("\n") + 1
    loops = same_in_python_batches(source, comprehensions=True, **settings)
    for number, line in enumerate(lines, first):
        assert loops[number]["in_python_batches"] > 15, (line, loops[number]["serial_reason"])


def test_consumers_of_map():
    forked(
        "a = list(map(f, xs))",
        "b = sum(map(lambda x: f(x) * 10.0 ** (x % 17), xs), 0.1)",
        "c = max(map(f, xs, table), default=None)",
        "d = dict(zip(table, map(f, table), strict=True))",
        "e = set(map(f, range(60)))",
        "g = statistics.stdev(map(f, map(abs, xs)))",
        "h = [*enumerate(map(f, reversed(xs)), 5)]",
        "i = tuple(filter(f, map(f, xs)))",
        "j = [y + 1 for y in map(f, xs) if y]",
    )


def test_consumers_of_generator_expressions_and_other_comprehensions():
    forked(
        "a = ', '.join(str(f(x)) for x in xs)",
        "b = Counter(f(x) for x in xs)",
        "c = math.fsum(f(x) for x in xs)",
        "d = statistics.mean(f(x) for x in xs)",
        "e = sum((Decimal(x) / 7 for x in xs), Decimal(0))",
        "g = max(((x, f(x)) for x in xs), key=lambda pair: pair[1])",
        "h = {x: f(x) for x in xs}",
        "i = {f(x) for x in xs}",
    )


def test_for_over_map_and_filter():
    forked(
        "for y in map(f, xs): print(y)",
        "for i, (x, y) in enumerate(zip(xs, map(f, xs, xs)), 1): print(i, x, y)",
        "for z in filter(f, table): print(z)",
        batch_rounds=7,
    )


def test_keys_keep_ties_and_nans():
    forked(
        "a = max(xs, key=f)",
        "b = min(table, key=nan, default=None)",
        "c = sorted(xs, key=nan, reverse=True)",
        "d = max(product(range(8), range(8)), key=lambda pair: f(*pair))",
    )


def test_a_bar_counts_every_item():
    forked(
        "a = list(map(f, tqdm(xs, file=(shown := io.StringIO()))))",
        "for y in tqdm(map(f, xs), total=60, file=shown): print(y)",
        "b = max(tqdm(xs, file=shown), key=f); shown = shown.getvalue().count('60/60') >= 3",
    )


@pytest.mark.parametrize("batch_rounds", [None, 1])
def test_stop_iteration_ends_a_map_and_escapes_from_a_key(batch_rounds):
    forked(
        "a = list(map(stopping, xs))",
        "b = list(filter(stopping, xs))",
        "for y in map(stopping, xs): print(y)",
        "c = sorted(xs, key=stopping)",
        batch_rounds=batch_rounds,
    )


def test_any_and_all_stop_where_python_does():
    forked(
        "a = any(map(lambda x: print(x) or f(x) + x > 50, xs))",
        "b = all(map(lambda x: f(1 // (51 - x)) + x < 50, xs))",
    )


def test_a_function_that_reads_what_the_body_changes_sees_every_change():
    source = f"""{SET_UP}
seen = []
for y in map(lambda x: f(x) + len(seen), xs):
    seen.append(y)
"""
    loops = same_in_python_batches(source, comprehensions=True, forked=False)
    assert "seen" in loops.serial_reasons


def test_kernels_run_them_too():
    loops = same_as_python(
        """
        def square(n):
            return n * n % 101
        def main(f, scale):
            total = 0
            for i, y in enumerate(map(f, range(600))):
                total += i * y
            print(total, i, y, sum(map(lambda n: f(n) / scale, range(600))))
            print(list(filter(f, range(600))))
            print(max(range(600), key=f))
        main(square, 7)
        """,
        comprehensions=True,
    )
    assert len(loops) == 4
    assert all(loop["rounds"]["python"] < 20 for loop in loops.values())


def test_a_key_that_changes_the_items_is_not_run_ahead():
    source = """
        xs = list(range(300))
        def key(x):
            xs[x % 300] = -1
            return x % 77
        best = max(xs, key=key)
    """
    loops = same_as_python(source, comprehensions=True, native=False)
    assert "changes the loop's iterable" in loops.reasons


@pytest.mark.parametrize(("budget", "fails"), [(150, False), (149, True)])
def test_a_budget_counts_only_the_rounds_that_the_script_spells(budget, fails):
    source = """
        def odd(n): return n % 2
        a = list(map(odd, range(500))), max(range(500), key=odd)
        for n in filter(odd, range(100)): pass
        for n in map(odd, range(100)): pass
    """
    assert bool(under_runner(source, comprehensions=True, max_rounds=budget)[0].error) == fails


@pytest.mark.parametrize(
    "source",
    [
        "list(\nmap(f,\n [1, 0]))",
        "for y in map(f, [1, 0]):\n  note(y)",
        "for a, b in map(f, [1]): pass",
        "sum(map(f, 5))",
        "sum(map(f, [1]), 'a')",
        "note(max(\n[1, 0],\n key=f))",
        "max([], key=f)",
        "max(5, key=f)",
        "f = 5; max([1], key=f)",
        "f = None; note(max([1, 2], key=f)); note(list(filter(f, [0, 1]))); list(map(f, [1]))",
        "sorted([1, 2], key=f, other=3)",
        "max(note(1) or [1], default=note(2), key=note(3) or f)",
        "def map(g, items): return {(1, 2): 3}\nnote(dict(map(f, [1])))",
        "def map(g, items): return 5\nnote([*map(f, [1])])",
        "map = zip\nfor y in map([7], [1]): note(y)",
        "kept = map(f, [1, 2, 4])\nmap = lambda *_: kept\nnote(any(map(f, []))); note(next(kept))",
        "list = type; note(list(map(f, [1])))",
        "def max(items, key): return key is f\nnote(max([1], key=f))",
        "def mean(items): return type(items)\nnote(mean(x for x in 'a'))",
        "class Glue:\n  join = type\nnote(Glue.join(x for x in 'a'))",
        "items = iter([1, 2, 4]); note(any(map(f, items))); note(next(items))",
        "note(list(zip(map(note, [1, 2, 3]), [4])))",
        "note(list(zip([4], map(note, [1, 2, 3]))))",
        "list(zip([4], map(note, [1, 2, 3]), strict=True))",
        "xs = [1]\nfor y in map(f, xs):\n  note(y)\n  if len(xs) < 9: xs.append(2); f = None",
        "xs = [3, 1]\nnote(max(xs, key=lambda x: len(xs) < 9 and xs.append(x + 1) or x))",
        "xs = [3, 1, 2]\nnote(sorted(xs, key=lambda x: xs.clear() or x))",
        "d = {1: 1, 2: 2}\nmax(d, key=lambda x: d.pop(x))",
        "note(list(map(f, xs := [1]))); note(xs)",
        "x = 1\ndef g(x):\n  for y in map(eval, ['x'] * 9): note(y)\ng(2)",
    ],
)
@pytest.mark.parametrize("eager", [False, True])
def test_python_cannot_tell_that_they_are_hooked(source, eager):
    source, coordinator = f"def f(x): return 1 / x\n{source}", Coordinator(Settings(eager=eager))
    try:
        hooked = outcome(compile_hooked(tidy(source), "example.py", coordinator))
    finally:
        coordinator.close()
    assert hooked == plain_outcome(source)
