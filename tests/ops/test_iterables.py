"""Comprehensions, the builtins that use up iterables, and the methods of containers."""

import textwrap

import pytest

from tests.harness import same_as_python

PRELUDE = """\
import bisect, heapq, itertools, math
from collections import Counter, deque
xs = [(i * 37 % 23 - 9) / 7 for i in range(12)] + [1e16, 1.0, -1e16]
ns = [i * 37 % 11 - 3 for i in range(14)]
names = ["pear", "p", "", "peach", "fig", "pe"]
prices = {"pear": 3, "fig": 9, "plum": 9}
def f(i):
{body}
out = []
for i in range(40):
    out.append(f(i))
"""

BODIES = {
    "sums": """
        return (
            sum(x * i for x in xs), sum(xs[:i % 16]), sum(n for n in ns if n > i % 5),
            sum((x if x > 0 else 1 for x in xs[:i % 13]), 3), sum(xs, 0.5),
            sum(a * b for a in range(i % 4) for b in ns[a:]), sum(n > 2 for n in ns),
            math.prod(range(1, i % 7)),
        )
    """,
    "extremes": """
        return (
            min(xs), max((n * i % 7, name) for n, name in zip(ns, names)),
            min(ns, key=lambda n: abs(n - i)), max(ns[:i % 3], default=None),
            max(prices, key=prices.get), min(i, 7, -i, key=abs), min(names[i % 6:]),
            any(n == i for n in ns), all(10 // (n + 4) > i for n in ns), any(ns[:i % 2]),
        )
    """,
    "comprehensions": """
        a, b = map(math.radians, (i, i + 1))
        c, d = (n + i for n in ns[:2])
        return (
            [[n * j for n in ns[::-3]] for j in range(i % 3)], {n * i % 50 for n in ns},
            {n: i for n in ns if n}, tuple(x + y for x, y in zip((a, b), (c, d))),
            list(map(abs, filter(None, ns))), dict(zip(names, ns)), Counter(ns), {i, 8, 16, 0},
            [c for c in "abcdef"[i % 9 - 4:5]], ns[i - 20:30 - i:i % 3 + 1], len({1, 2, 3}),
        )
    """,
    "sorting": """
        own = ns[:i % 15]
        own.sort(key=lambda n: n % 3, reverse=i % 2)
        return own, sorted(names), sorted({n * i % 9 for n in ns}), bisect.bisect(own, 2)
    """,
    "itertools": """
        found = []
        for a, b in itertools.product(range(i % 4), (1, -1)):
            if b > a:
                continue
            found.append(a * b)
        for a, b, c in itertools.combinations(ns[:i % 9], 3):
            if a + b + c == i:
                break
            found.append(a - b * c)
        else:
            found.append(99)
        for pair in itertools.product(found[:3], repeat=2):
            found[0] += pair[1]
        return found
    """,
    "heaps": """
        heap, order = [(n * i % 4, n) for n in ns], []
        heapq.heapify(heap)
        for n in ns:
            heapq.heappush(heap, (n % 3, i))
            if n % 2:
                order.append(heapq.heappop(heap))
        order.append(heapq.heapreplace(heap, (2, 2)))
        return heap, order
    """,
    "lists and deques": """
        queue, own = deque([i]), ns.copy()
        for k in range(i * 2):
            queue.appendleft(k) if k % 3 else queue.append(-k)
            if k % 5 == 4:
                own.insert(k - 20, queue.popleft() + queue.pop())
        own.extend(own)
        own.reverse()
        own.remove(ns[i % 14])
        del own[3]
        return queue, own.pop(0), own.pop(-i % 9), own, own.index(4), own.count(4), sum(queue)
    """,
    "removal": """
        seen, ages, trace = set(), {}, 0
        for k in range(300):
            key = k * k * (i + 1) % 41 - i % 2 * 9
            if key in seen:
                seen.remove(key)
                trace += ages.pop((key, 0.5)) * len(seen)
            else:
                seen.add(key)
                ages[key, 0.5] = k
            seen.discard(1000)
            trace += ages.pop((99, 0.5), 1)
        return trace, sorted(seen)
    """,
}


def program(body):
    return PRELUDE.replace("{body}", textwrap.indent(textwrap.dedent(body), "    "))


def last_loop(source, loops):
    return loops[source.count("\n") - 1]


@pytest.mark.parametrize("name", BODIES)
def test_runs_natively(name):
    source = program(BODIES[name])
    loop = last_loop(source, same_as_python(source))
    assert loop["rounds"]["python"] <= 2, loop["reason"]


@pytest.mark.parametrize(
    "body",
    [
        "return min(n for n in ns if n > i - 20)",
        "return sorted([1.0, math.nan if i == 30 else 2.0, 0.5])",
        "return {64, 8, 0, 16, 32}",
        "s = {i, 8, 16}\ns.discard(8)\ns.add(24)\nreturn s",
        "d = {1: 1, 2: 2, 3: 3}\ndel d[1]\nreturn list(d)",
        "g = (n for n in ns)\nreturn sum(g), sum(g)",
        "q = deque(ns)\nfor n in q:\n    q.append(q.pop())",
    ],
)
def test_what_a_kernel_cannot_match_is_left_to_python(body):
    only_some_rounds = body.startswith(("return min", "return sorted"))
    assert same_as_python(program(body), native=only_some_rounds).rounds("python")


def test_shared_queues_and_heaps():
    loops = same_as_python("""
        import heapq
        from collections import deque
        window, best, sums = deque([0.5]), [0], []
        for i in range(300):
            window.append(i / 7)
            if len(window) > 9:
                window.popleft()
            if i % 11 == 0:
                window.appendleft(window.pop())
            heapq.heappush(best, i * 37 % 101)
            if len(best) > 20:
                heapq.heappop(best)
            sums.append(sum(window) / (i - 290))
    """)
    assert loops.native_share > 0.95
