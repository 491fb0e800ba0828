"""Random programs: a loop's text, and the several sets of data and settings that it is run on.

Compiling a text costs far more than running it, so the runs of a text keep its types and differ in
all that a kernel takes as an argument.
"""

import re
from textwrap import indent
from typing import NamedTuple

from hypothesis import strategies

from runner.planner.pipeline import PASS_NAMES
from tests.fuzz.expressions import HELPERS, Scope
from tests.fuzz.statements import block

RUNS_PER_TEXT = 8
WIDTHS = (1, 2, 4, 7, 8, 16, 32)
_LONGEST_BODY = 360
"""Characters. The time that a text takes to compile grows faster than its length."""

_IMPORTS = """\
import collections, dataclasses, heapq, math, random
import numpy as np
from math import inf, nan
"""
_LOOPS = (
    *["for i in range(n):"] * 6,
    "for i in range(n - 1, -1, -1):",
    "for i in range(1, n, 3):",
    "for i, item in enumerate(xs):",
    "for item, i in zip(fs, range(n)):",
    "for i in queue:",
    "for i in reversed(range(n)):",
    "for i, item in dict(enumerate(at)).items():",
    "i = -1\nwhile i < n - 1:\n    i += 1",
)
_COMPREHENSIONS = (
    "last = [<number> for i in range(n) if <test>]",
    "last = {<key>: <number> for i in range(n)}",
    "last = {<key> for i in range(n) for j in range(at[i] % 3)}",
    "last = sum(<number> for i in range(n))",
    "last = max((<number>, i) for i in range(n))",
    "last = any(<int> == 77 for i in range(n))",
)
_SCALARS = {
    **dict.fromkeys(("total", "count", "where", "last", "digest", "large", "i"), ("0",)),
    "bits": ("0", "-1"),
    "flag": ("False",),
    "low": ("10**9", "10**9", "inf"),
    "best": ("-inf", "0.0", "0", "inf"),
    "mass": ("0.0", "0.0", "0", "1e6", "np.float64(2)"),
    "found": ("None", "0"),
    "pair": ("None", "(0, 0.0)"),
    "state": ("1", "12345"),
    "other": ("1",),
    "level": ("0.25",),
}
_RARE_INTS = (0, -1, 2**31, 2**53 + 1, 2**62, 2**63 - 1, -(2**63))
_RARE_FLOATS = (0.0, -0.0, 1e308, -1e308, 5e-324, 2.0**53, float("inf"), float("nan"))
_NAME = re.compile(r"\b[a-z_]+\b")


class Run(NamedTuple):
    source: str
    settings: dict
    in_place: bool
    """Whether to do without batches. An eager run would seldom choose lanes in place itself."""


class _Types(NamedTuple):
    """How each container is made from a list."""

    ints: str
    floats: str
    cells: str
    mixed: bool

    @staticmethod
    def draw(random):
        array = "np.array({})"
        ints = random.choice([*["{}"] * 6, array, array, array + ".astype(np.int32)"])
        floats, cells = (random.choice(("{}", "{}", array)) for _ in range(2))
        return _Types(ints, floats, cells, random.random() < 0.15)


def _data(random, types, times):
    """Assignments, in an order in which they can be made. Columns are repeated `times` times."""
    n, m = random.choice((24, 33, 64, 97, 150, 300)), random.choice((5, 8, 21))

    def column(usual, rare):
        values = [usual() for _ in range(n)]
        for _ in range(random.choice((0, 0, 0, 1, 3))):
            values[random.randrange(n)] = random.choice(rare)
        return f"({values} * {times})"

    def real():
        whole = types.mixed and random.random() < 0.4
        return random.randint(-3, 9) if whole else round(random.uniform(-4, 9), random.randrange(4))

    def cells(values):
        return types.cells.format(values)

    views = ("line[1:]", "line[::-1]", "line[::2]") if "np" in types.cells else ("line",)
    rows = [[random.randrange(9) for _ in range(4)] for _ in range(m)]
    bits = random.choice((20, 40, 63))
    spread = random.choice((4, 50, 10**4))
    return {
        "n": n * times,
        "m": m,
        "k": random.choice((0, 1, 2, 3, 5, 9, 17)),
        "scale": random.choice((0.0, 1.5, -2.25, 7.1)),
        "bad": random.choice((-9, -9, random.randrange(n * times))),
        "xs": types.ints.format(column(lambda: random.randint(-spread // 4, spread), _RARE_INTS)),
        "fs": types.floats.format(column(real, _RARE_FLOATS)),
        "at": column(lambda: random.randrange(m), (-1, -m, 0, m)),
        "big": column(lambda: random.getrandbits(bits) - random.choice((0, 2**bits)), _RARE_INTS),
        "text": f"{''.join(random.choices('abcé', k=n))!r} * {times}",
        "known": {random.randrange(30): random.randrange(9) for _ in range(9)},
        "edges": [random.sample(range(m), random.randint(v == 0, 5)) for v in range(m)],
        "cells": cells([random.randrange(5) for _ in range(m)]),
        "weights": cells([0.1] * m),
        "line": cells("list(range(2 * n + 30))"),
        "alias": random.choice(("line", "line.copy()", *views)),
        "grid": random.choice((cells(rows), cells(rows), cells(f"[{rows[0]}] * m"))),
        "plane": f"(np.arange(n * 20.0) * {spread} % 7.5).reshape(n, 20)[:, : {18 + m % 3}]",
        "queue": [random.randrange(m) for _ in range(random.choice((1, 20)))],
        "out": [],
        "hashes": [],
        "heap": [],
        "points": f"[{', '.join(f'Point({v % 4}, 0.5)' for v in range(m))}]",
        "window": "collections.deque()",
        "groups": {},
        "letters": {},
        "pairs": [],
        "seen": "set()",
        "marks": "set()",
        "table": {},
        "stream": f"random.Random({random.randrange(99)})",
    }


def _text(random):
    """The loop with what surrounds it, and the names of the data that it needs."""
    while len(body := block(Scope(random), random.choice((1, 2, 2, 3, 3, 4)))) > _LONGEST_BODY:
        pass
    loop = f"{random.choice(_LOOPS)}\n{body}"
    if random.random() < 0.1:
        loop += "\nelse:\n    count += 1000"
    elif random.random() < 0.1:
        loop = Scope(random).fill(random.choice(_COMPREHENSIONS), 2)
    if random.random() < 0.1:
        loop = f"for again in range(3):\n{indent(loop, '    ')}"
    names = {"n", "m", "line", *_NAME.findall(loop)}
    scalars = [name for name in _SCALARS if name in names]
    start = "".join(f"{name} = {random.choice(_SCALARS[name])}\n" for name in scalars)
    if random.random() < 0.5:
        return f"{start}{loop}\n", names
    shown = f"print([{', '.join(scalars)}])"
    body = f"{start}try:\n{indent(loop, '    ')}\nfinally:\n    {shown}"
    return f"def main(n, m):\n{indent(body, '    ')}\nmain(n, m)\n", names


def runs_of_one_text(random):
    (text, names), types = _text(random), _Types.draw(random)
    budgeted, in_place = random.random() < 0.2, random.random() < 0.3
    shared = {
        "lanes": random.choice((None, *WIDTHS)),
        "passes_off": frozenset(name for name in PASS_NAMES if random.random() < 0.25),
    }
    runs = []
    for number in range(RUNS_PER_TEXT):
        # One run is long enough for tables to grow under their readers and sums to be summarised.
        times = 40 if number == RUNS_PER_TEXT - 1 else 1
        values = _data(random, types, times)
        data = "".join(f"{name} = {value}\n" for name, value in values.items() if name in names)
        size = random.choice((None, None, 1, 2, 3, 7, 16, 37))
        budget = random.randint(1, times * random.choice((40, 200, 1500)))
        settings = {
            "workers": random.randint(1, 3),
            "batch_rounds": size and size * times,
            "max_rounds": budget if budgeted else None,
        }
        runs.append(Run(_IMPORTS + HELPERS + data + text, shared | settings, in_place))
    return runs


TEXTS = strategies.randoms(use_true_random=True).map(runs_of_one_text)
