"""Random nests over grids, whose rounds touch separate cells for some data and not for other.

The offsets, the views and the faults are data, so the runs of one text share its kernels.
"""

from textwrap import indent

from hypothesis import strategies

from runner.planner.pipeline import PASS_NAMES
from tests.fuzz.programs import RUNS_PER_TEXT, WIDTHS, Run

_OUTER = (
    *["for i in range(2, n - 2):"] * 3,
    "for i in range(n - 3, 1, -1):",
    "for i in range(2, n - 2, 2):",
    "for i in range(2 + t, n - 2):",
)
_INNER = (
    *["for j in range(2, m - 2):"] * 3,
    "for j in range(m - 3, 1, -1):",
    "for j in range(2, min(i, m - 2)):",
    "for j in range(2, 2 + lengths[i]):",
)
_CELLS = (
    *["a[i][j]"] * 4,
    *("b[i][j]", "b[i][j]", "a[i + p][j]", "b[i + p][j + q]", "a[i][j - 1]", "a[i][j + q]"),
    *("a[t][j]", "b[order[i]][j]", "line[i * width + j]", "line[i * width + j + q]", "line[j]"),
)
_ROW_CELLS = ("ends[i]", "ends[i]", "ends[i + p]", "ends[order[i]]", "a[i][0]", "b[i + p][1]")
_STATEMENTS = (
    *["<cell> = <value>"] * 3,
    *["<cell> += <value>"] * 2,
    "s += <value>",
    "s -= <cell> * <cell>",
    "if <test>:\n    <cell> = <value>",
    "if <test>:\n    a[i][j] = <value>\nelse:\n    a[i][j] = <cell> + 1",
    "if marks[i] == marks[j]:\n    a[i][j] = b[i][j + q] + 1\nelse:\n    a[i][j] = a[i][j - 1]",
    "a[i][j] = a[i][j - 1] / 2 + <cell>",
    "if <test>:\n    count += 1",
    "if <test>:\n    last = j",
    "bits ^= i * j",
    "k = j\nwhile k > 0 and a[i][k - 1] > <cell>:\n    a[i][k] = a[i][k - 1]\n    k -= 1",
    "k = i\nfor c in range(2):\n    b[k][j] += 1\n    k += p",
)
_ENDINGS = (
    *["<row> = s"] * 3,
    "<row> += s / divisors[i]",
    "mass += s",
    "mass -= <row> * large",
    "if marks[i]:\n    mass += <row>",
    "if marks[i] == 2:\n    where = i",
    "count += marks[i] * step",
    "top = max(top, marks[i] + i % 7)",
    "if i == bad:\n    raise ValueError(i)",
)
_VALUES = ("<cell>", "<cell> * 0.5 + <cell>", "(<cell> - <cell>) / divisors[j]", "s / 4 + i - j")
_TESTS = ("<cell> > <cell>", "<cell> < 3.0", "(i + j) % 3 == 0", "marks[j] == 1")
_PARTS = {"<value>": _VALUES, "<test>": _TESTS, "<cell>": _CELLS, "<row>": _ROW_CELLS}
_START = "mass, count, last, where, bits, top, t = 0.25, 0, -1, -1, 0, 0, 0\n"


def _filled(random, text):
    for hole, choices in _PARTS.items():
        while hole in text:
            text = text.replace(hole, random.choice(choices), 1)
    return text


def _text(random):
    def some(choices, counts):
        return "\n".join(random.choices(choices, k=random.choice(counts)))

    body = f"s = 0.5\n{random.choice(_INNER)}\n{indent(some(_STATEMENTS, (1, 1, 2)), '    ')}\n"
    body += some(_ENDINGS, (0, 1, 2))
    if random.random() < 0.2:
        body = f"s = <row> * 0.5\n{some(_ENDINGS, (1, 2))}"
    loop = f"{random.choice(_OUTER)}\n{indent(body, '    ')}\n"
    if random.random() < 0.5:
        swap = random.choice(("", "a, b = b, a\n"))
        loop = f"for t in range(5):\n{indent(loop + swap, '    ')}"
    return _START + _filled(random, loop)


def _data(random, *, in_arrays, may_overlap):
    n, m = random.choice((45, 70, 131)), random.choice((9, 24, 37))

    def mostly(usual, *others):
        return usual if random.random() < 0.7 else random.choice(others)

    def with_one(values, rare):
        values[random.randrange(m)] = mostly(values[0], *rare)
        return values

    def cells(text):
        return text if in_arrays else f"{text}.tolist()"

    def grid(modulus):
        return cells(f"(np.arange(n * m) * 1.75 % {modulus}).reshape(n, m)")

    views = ["whole[:n]", "whole[1 : n + 1]", "whole[n - 1 :: -1]", "whole[n - 4 : -4]"]
    folded = "np.ndarray((n, m), float, whole, 0, (8 * {}, 8))"
    views += [folded.format(0), folded.format(m - 5)] if in_arrays else ["[whole[0]] * n"]
    return {
        "n": n,
        "m": m,
        "p": mostly(0, 1, -1, 2, -4),
        "q": mostly(0, 1, -1, 3, -3),
        "width": mostly(m, m - 5, 1, 0, -m),
        "bad": mostly(-1, random.randrange(n)),
        "step": mostly(1, 2**54, 2**61),
        "large": mostly(1.5, 1e307),
        "whole": cells("(np.arange(2 * n * m) * 0.25 % 9).reshape(2 * n, m)"),
        "a": mostly("whole[:n]", *views),
        "b": mostly("whole[n:]", *views) if may_overlap else grid(7),
        "line": cells("np.arange(n * m + 9.0)"),
        "ends": cells("np.ones(n)"),
        "order": mostly("list(range(n))", with_one(random.sample(range(n), n), (0, -1, n))),
        "lengths": with_one([random.randrange(m - 4) for _ in range(n)], (m,)),
        "marks": cells(f"np.array({random.choices(range(3), k=n)})"),
        "divisors": with_one([2.0] * n, (0.0, 1e-308)),
    }


def runs_of_one_nest(random):
    text = _text(random)
    kinds = {"in_arrays": random.random() < 0.7, "may_overlap": random.random() < 0.5}
    optional = (name for name in PASS_NAMES if name != "spread")
    shared = {
        "lanes": random.choice((None, None, None, *WIDTHS)),
        "passes_off": frozenset(name for name in optional if random.random() < 0.1),
        "max_rounds": None,
    }
    runs = []
    for _ in range(RUNS_PER_TEXT):
        data = "".join(f"{name} = {value}\n" for name, value in _data(random, **kinds).items())
        settings = shared | {"workers": random.randint(2, 3)}
        runs.append(Run(f"import numpy as np\n{data}{text}", settings, in_place=True))
    return runs


NESTS = strategies.randoms(use_true_random=True).map(runs_of_one_nest)
