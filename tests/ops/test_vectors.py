"""NumPy inside a round, operators on sequences, exceptions, and helpers that assign globals."""

import pytest

from tests.harness import same_as_python

PROGRAMS = {
    "rows": """
        import numpy as np
        pos = np.arange(30.0).reshape(10, 3) ** 0.5
        force, sizes, drift = np.zeros((10, 3)), [], np.zeros(3)
        for i in range(60):
            pull = (pos[i % 10] - pos[i * 3 % 10]) * np.array([1.0, i, np.sqrt(i)]) / 7
            force[i % 10] += pull
            force[i % 7] -= -force[i % 10][::-1] ** 2 / 1e6
            force[9] = 0.5 * force[8]
            drift = drift + pull
            counts = np.ones(i % 4, dtype=int) * np.abs(-i)
            same = counts
            sizes.append((np.abs(pull[0]), sum(counts), max(pull[1:])))
        print(same is counts)
    """,
    "statistics": """
        import numpy as np
        data = np.random.default_rng(1).normal(size=9000) * 1e3
        out = []
        for n in [*range(1, 300, 3), 1000, 4097, 7777, 8191, 8192, 8193]:
            out.append((data[:n].sum(), np.mean(data[:n:3]), data[:n].std(), np.var(data[5:n + 5])))
    """,
    "sequences": """
        rows, pair = [[1], [2, 3]], (0, 1)
        first, out = rows[0], []
        for i in range(50):
            rows[i % 2] += [i] * (i % 3)
            out.append((rows[1][-2:] + rows[0][:2] * 2, pair + (i,)))
    """,
    "raising": """
        class Odd(ValueError):
            pass
        def half(n):
            if n % 2:
                raise Odd(f"{n} is odd")
            if n % 10 == 0:
                raise KeyError
            if n == 98:
                raise TypeError("rare")
            return n // 2
        total, rejected, closed = 0, 0, 0
        for i in range(100):
            try:
                try:
                    total += 1
                    total += sum(half(n) for n in (2, i))
                except (ZeroDivisionError, ValueError):
                    rejected += 1
                    continue
                else:
                    total += half(i + 2)
            except KeyError:
                rejected += 100
            except TypeError as error:
                print(error)
            closed += 1
    """,
    "a defaultdict that is only read": """
        from collections import defaultdict
        edges, total = defaultdict(list, {n: [n] for n in range(90)}), 0
        for i in range(100):
            total += len(edges[i])
    """,
    "globals and finally": """
        calls, best, closed = 0, None, 0
        def score(x):
            global calls, best, last
            calls += 1
            if best is None or x > best:
                best = last = x
            return 100 // (x - 6)
        def main():
            global closed
            total = 0
            for i in range(200):
                try:
                    total += score(i * 37 % 101)
                except ZeroDivisionError:
                    total -= calls
                finally:
                    closed += 1
            return total
        print(main())
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_runs_natively(name):
    loops = same_as_python(PROGRAMS[name])
    assert loops.native_share > 0.9, loops.reasons
