"""Recursive helpers: loops where the calls are tail calls, real calls elsewhere."""

import json
import subprocess
import sys
import textwrap

import pytest

from tests.harness import same_as_python, under_runner

OFF = frozenset({"static-arguments"})
BOTH_WAYS = pytest.mark.parametrize("off", [frozenset(), OFF], ids=["on", "off"])

TAIL_CALLS = """
    def bisect(f, goal, low, high, tolerance=1e-3):
        middle = (low + high) / 2
        if high - low < tolerance:
            return middle
        if f(middle) < goal:
            return bisect(f, goal, middle, high, tolerance=tolerance)
        return bisect(f, goal, low, middle, tolerance)
    def gcd(a, b):
        return a if b == 0 else gcd(b, a % b)
    def is_even(n):
        return n == 0 or is_odd(n - 1)
    def is_odd(n):
        return n != 0 and is_even(n - 1)
    def alternate(f, g, x, turns):
        return x if turns == 0 else alternate(g, f, f(x), turns - 1)
    def halved(x, n):
        n -= 1
        return x if n < 0 else halved(x / 2, n)
    def main(stretch):
        out = []
        for i in range(300):
            root = bisect(lambda x: x * x * stretch, i, 0.0, 50.0)
            mixed = alternate(lambda x: x + i, lambda x: x * 2, 1, i % 5)
            out.append((root, gcd(i, 360), is_even(i % 9), mixed, halved(i, i % 3)))
        return out
    out = main(1.5)
"""


def _native_rounds(script, folder):
    """Compare two whole processes, in which the script starts at the same depth."""
    path, report = folder / "script.py", folder / "report.json"
    path.write_text(textwrap.dedent(script))
    submit = ["-m", "runner", "submit", path, "--eager", "--workers", "2", "--report", report]
    expected, found = (
        subprocess.run([sys.executable, *args], capture_output=True, text=True, check=True).stdout
        for args in ([path], submit)
    )
    assert found == expected != ""
    rounds = [loop["rounds"] for loop in json.loads(report.read_text())["loops"]]
    return sum(counts["batched"] + counts["scalar"] for counts in rounds)


@BOTH_WAYS
def test_tail_calls_run_in_lanes_unless_the_pass_is_off(off):
    loops = same_as_python(TAIL_CALLS, passes_off=off)
    assert loops.rounds("batched") == 300
    assert [loop["lanes"] > 1 for loop in loops.values()] == [not off]


@BOTH_WAYS
def test_other_recursion_is_real_calls(off):
    source = """
        def ackermann(m, n):
            if m == 0:
                return n + 1
            return ackermann(m - 1, 1) if n == 0 else ackermann(m - 1, ackermann(m, n - 1))
        def female(n):
            return n - male(female(n - 1)) if n else 1
        def male(n):
            return n - female(male(n - 1)) if n else 0
        def pair(n):
            if n == 0:
                return 0, 1
            a, b = pair(n - 1)
            return b, a + b / 2
        def find(n, goal):
            if n > goal:
                return None
            return n if n == goal else find(n * 2, goal) or find(n * 3, goal)
        class Tree:
            fan = 2
            def size(self, depth):
                return 1 + sum(self.size(depth - 1) for _ in range(self.fan)) if depth else 1
        def integral(f, end, scale):
            def area(low, high):
                if high - low < 2:
                    return f(low) * scale
                return area(low, (low + high) // 2) + area((low + high) // 2, high)
            return area(0, end)
        def main(scale, tree):
            out = []
            for i in range(200):
                out.append((ackermann(2, i % 4), female(i % 9), pair(i % 7), find(1, i)))
                out.append((integral(lambda x: x * i, i % 11, scale), tree.size(i % 4), (0, 0), 0))
            return out
        out = main(3, Tree())
    """
    assert same_as_python(source, passes_off=off).rounds("batched") == 200


def test_lists_and_sets_of_a_round_are_passed_along():
    source = """
        def visit(edges, node, seen, order):
            seen.add(node)
            for other in edges[node]:
                if other not in seen:
                    visit(edges, other, seen, order)
            order.append(node)
        def digits(n):
            found = digits(n // 10) if n > 9 else []
            found.append(n % 10)
            return found
        def main(edges):
            total = 0
            for i in range(len(edges)):
                order = []
                visit(edges, i, set(), order)
                total += order[0] * len(order) + digits(i * 77)[0]
            return total
        total = main([[n * 2 % 90, n * n % 90] for n in range(90)])
    """
    assert same_as_python(source)[14]["rounds"]["batched"] == 90


def test_stores_of_a_call_are_taken_back_with_its_round():
    source = """
        def root(parents, node):
            if parents[node] != node:
                parents[node] = root(parents, parents[node])
            return parents[node]
        def steps(n):
            calls[0] += 1
            if n not in known:
                known[n] = 1 + steps(3 * n + 1 if n % 2 else n // 2)
            return known[n]
        parents, known, calls, total = list(range(300)), {1: 0}, [0], 0
        for i in range(1, 300):
            parents[root(parents, i)] = root(parents, i * 7 % 300)
            total += steps(i) // (250 - i)
    """
    assert same_as_python(source).native_share > 0.9


def test_calls_and_their_caller_share_a_generator_and_a_table():
    source = """
        import random
        rng, seen, total = random.Random(1), {0: 0}, 0.0
        def noise(n):
            return noise(n - 1) * 0.5 + rng.random() if n else 0.0
        def mark(n):
            if n:
                mark(n // 2)
                seen[n] = seen.get(n, 0) + 1
        for i in range(300):
            total += rng.random() - noise(i % 3) * rng.random()
        for i in range(300):
            before = seen.get(i, 0)
            mark(i)
            total += seen.get(i, 0) - before + seen[i // 2]
        last = rng.random()
    """
    assert same_as_python(source).native_share > 0.9


def test_a_tail_call_keeps_what_it_assigned_to_a_global():
    source = """
        def halve(n):
            global last
            if n % 2:
                return n
            last = n
            return halve(n // 2)
        last = total = 0
        for i in range(1, 200):
            total += halve(i)
    """
    assert same_as_python(source).native_share == 1


@pytest.mark.parametrize("call", ["down(n - 1)", "step(n) + 1", "sum(down(m) for m in (n - 1,))"])
def test_recursion_error_comes_in_the_round_where_python_raises_it(call, tmp_path):
    script = f"""
        import sys
        def step(n):
            return down(n - 1)
        def down(n):
            return {call} if n else 0
        def main(padding):
            if padding:
                return main(padding - 1)
            total = 0
            try:
                for i in range(600):
                    total += down(i)
            except RecursionError:
                print(i, total)
        sys.setrecursionlimit(400)
        main(0)
        main(101)
    """
    assert _native_rounds(script, tmp_path) > 20


def test_a_loop_in_a_helper_takes_none_of_its_depth(tmp_path):
    script = """
        def down(n):
            global deepest
            deepest = n
            for step in range(1):
                down(n + step + 1)
        try:
            down(0)
        except RecursionError:
            print(deepest)
    """
    _native_rounds(script, tmp_path)


def test_the_native_stack_outlasts_any_limit(tmp_path):
    script = """
        import sys, threading
        sys.setrecursionlimit(10**6)
        threading.stack_size(2**17)
        def depth(n):
            return (depth(n - 1) * 3 + n) % 1001 if n else 0
        total = 0
        for i in range(400):
            total += depth(600_000 if i == 300 else i * 5)
        print(total, threading.stack_size())
    """
    assert _native_rounds(script, tmp_path) == 399


def test_a_helper_that_is_rebound_no_longer_recurs():
    source = """
        def make(step):
            def down(n):
                return step + other(n - 1) if n else 0
            def aim(function):
                nonlocal other
                other = function
            other = down
            return down, aim
        def run(f):
            total = 0
            for i in range(100):
                total += f(i % 7)
            return total
        (one, aim), (ten, _) = make(1), make(10)
        before = run(one)
        aim(ten)
        after = run(one)
    """
    assert same_as_python(source).rounds("batched") == 200


def test_ever_new_functions_are_inlined_only_so_far():
    source = """
        def product(n, then):
            return then(1) if n == 0 else product(n - 1, lambda x: then(x * n))
        def main():
            total = 0
            for i in range(200):
                total += product(15 if i == 100 else i % 4, lambda x: x)
            return total
        total = main()
    """
    loops = same_as_python(source)
    assert loops.rounds("python") == 1
    assert "too many helpers" in loops.reasons


def test_rounds_inside_real_calls_count_against_the_budget():
    source = """
        def tree(depth):
            size = 1
            for _ in range(depth):
                size += tree(depth - 1)
            return size
        total = 0
        for i in range(50):
            total += tree(3)
    """
    assert same_as_python(source, max_rounds=50 * 16).native_share == 1
    outcome, _ = under_runner(source, max_rounds=50 * 16 - 1)
    assert "BudgetExceeded" in outcome.error[0]


def test_a_body_of_two_thousand_statements_is_left_to_python():
    body = "".join(f"    v{n} = v{n - 1} + i\n" for n in range(1, 2001))
    loops = same_as_python(f"v0 = 0\nfor i in range(20):\n{body}", native=False)
    assert "too large" in loops.reasons


def test_helpers_that_inline_exponentially_are_left_to_python():
    form = "def f{0}(x): return f{1}(x) + f{1}(x + 1) + f{1}(x + 2)"
    helpers = "\n".join(form.format(n, n - 1) for n in range(1, 13))
    loop = "total = 0\nfor i in range(20):\n    total += f12(i) if i < 0 else 1"
    loops = same_as_python(f"def f0(x): return x\n{helpers}\n{loop}", native=False)
    assert "too large" in loops.reasons
