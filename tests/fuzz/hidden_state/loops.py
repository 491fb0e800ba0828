"""Draws a program: a few callees, and a loop whose statements use them."""

import random
import re
from textwrap import indent
from typing import NamedTuple

from tests.fuzz.hidden_state import callees

_MODULES = """
    array collections contextlib contextvars copy csv dataclasses decimal fractions functools
    hashlib heapq io itertools logging os random re sys threading types warnings weakref
"""
# A program has only those of these that it names. Each may name earlier ones.
_DEFINITIONS = {
    "Box": "class Box:\n    def __init__(self, value):\n        self.value = value",
    "Slots": "class Slots:\n    __slots__ = ('value',)\n"
    "    def __init__(self, value):\n        self.value = value",
    "Lazy": "class Lazy:\n    def __init__(self, function, x):\n"
    "        self.call = functools.partial(function, x)\n"
    "    value = property(lambda self: self.call())\n"
    "    def __str__(self):\n        return str(self.value)",
    "Point": "Point = collections.namedtuple('Point', 'x y')",
    "log": "logging.basicConfig(level='INFO', format='%(funcName)s:%(lineno)d %(message)s')\n"
    "log = logging.getLogger('job')",
    "SHARED": "SHARED = [0, 1]",
    "out": "out = []",
    "peeked": "peeked = out",
    "table": "table = {0: 0, 1: 0}",
    "groups": "groups = collections.defaultdict(list)",
    "seen": "seen = set()",
    "heap": "heap = []",
    "grid": "grid = np.zeros(5)",
    "stats": "stats = types.SimpleNamespace(count=0)",
    "box": "box = Box(0)",
    "sheet": "sheet = io.StringIO()",
    "writer": "writer = csv.writer(sheet)",
}
_VARIABLES = "total, best, kept, joined, money, y, z, made = 0, -1, SHARED, [], 0, 0, 0, None"

# `$n` is a number, `$o` an object, `$c` a condition and `$b` a block. `$f` is a callee, `$p` the
# place of one, and `$g` a callee without state.
_STATEMENTS = [
    "y = $n",
    "z = $n + y",
    "made = $o",
    "made = $o\nout.append(made)",
    "row = [$n, x]\nout.append(row)\nrow.append($n)",
    "row = [$n, x]\nprint(total, row, row.pop())",
    "found = re.search('1', str($n))",
    "out.append($n)",
    "out.append($o)",
    "out.append((x, total, $o))",
    "out.extend([$n, $o])",
    "total += $n",
    "total = (total * 3 + $n) % 1000",
    "total += 50 // (total % 29 - 17)",
    "total += len(kept) + kept[0]",
    "money += decimal.Decimal($n) / 7",
    "joined += [$o]",
    "joined = [*joined[-2:], repr($o)]",
    "if isinstance(made := $o, list):\n    joined += made",
    "table[x % 7] = $n",
    "table[x % 2 + (x == 20)] += $n",
    "table[x // 19 * 9] += $n",
    "groups[$n % 3].append($o)",
    "seen.add($n)",
    "heapq.heappush(heap, ($n, x))",
    "grid[x % 5] += $n",
    "grid[x % 5] /= x % 4",
    "stats.count += $n",
    "box.value = $n",
    "writer.writerow([x, $n])",
    "print(x, $n, end=';')",
    "print(f'{total} {$n:3}')",
    "print(stats)",
    "log.info('%s of %s', $n, total)",
    "$p = $n % 9",
    "y = int($p)",
    "y = $n\nif y > best:\n    best, made = y, x",
    "y = $n\nif y > best:\n    best = y\n    winner = $o",
    "if total % 3 == 0:\n    total += $n",
    "if total % 2:\n    print('odd at', $n)\n    logging.warning('at %d', x)",
    "lazy = Lazy($g, x)\nif total % 3:\n    total += lazy.value",
    "print(total, Lazy($f, x))",
    "out.extend($n for _ in 'ab')",
    "row = {x * 8, 1, 9, $n}\nrow.discard(1)\njoined += row\nrow.clear()",
    "if total % 3 == 0:\n    kept = SHARED",
    "if x % 9 in seen:\n    continue",
    "if total > 150:\n    break",
    "if len(out) > 14:\n    break",
    "if $c:\n    continue",
    "if x > 15 and $c:\n    break",
    "if x > 19 and $c:\n    raise ValueError(x)",
]
_COMPOUND = [
    "if $c:\n$b",
    "if $c:\n$b\nelse:\n$b",
    "for j in range(x % 3):\n$b",
    "try:\n$b\nexcept (ArithmeticError, KeyError) as error:\n    out.append(repr(error))",
    "try:\n$b\nexcept Exception:\n$b",
    "try:\n$b\nfinally:\n    print('done', x)",
    "with contextlib.suppress(ZeroDivisionError):\n$b",
    "with decimal.localcontext(prec=5):\n$b",
]
_CONDITIONS = ["x % 3 == 0", "x % 4 != 1", "$n % 2", "$n > 4"]
_HEADS = [
    "for x in range($r):",
    "for x in [*range($r // 2), *range(30, 15, -2)]:",
    "for x, letter in enumerate('ab' * ($r // 2)):",
    "for x, pair in dict.fromkeys(range($r), SHARED).items():",
    "for x, other in zip(range($r), reversed(range(40))):",
    "for x, other in itertools.product(range($r // 2), 'ab'):",
]
_EXPRESSIONS = [
    "out = [$o for x in range($r) if $c]",
    "table = {$n: $o for x in range($r)}",
    "seen = {$n for x in range($r)}",
    "total = sum($n for x in range($r))",
    "best = max(($n, x) for x in range($r))",
    "y = any($n + x > 30 for x in range($r))",
    "best = min(range($r), key=lambda x: $n)",
    "out = sorted(filter(lambda x: $c, range($r)), reverse=True)",
    "out = list(map(lambda x: $o, range($r)))",
]
_NONLOCAL = "def flip(x):\n    nonlocal z\n    z = x % 2\n    return x"


class Program(NamedTuple):
    source: str
    workers: int
    batch_rounds: int | None

    @property
    def line(self):
        """That of the loop under test, which is the last one over `x`."""
        lines = enumerate(self.source.splitlines(), 1)
        return max(number for number, text in lines if re.search(r"\b(for|lambda) x\b", text))


def program(seed):
    draw = random.Random(seed)
    source = _Writer(draw).source()
    return Program(source, draw.choice([2, 2, 3]), draw.choice([1, 2, 4, 6, 6, 7, 12, None]))


def _names(text):
    return set(re.findall(r"\w+", text))


class _Writer:
    def __init__(self, draw):
        self._draw = draw
        self._has_numpy = draw.random() < 0.25
        self._impurity = draw.choice([0, 0.2, 0.5])
        self._definitions, self._places = [], []
        self._numbers = [self._number() for _ in range(draw.randint(1, 3))]
        self._makers = [self._callee(callees.PURE_MAKERS, callees.IMPURE_MAKERS) for _ in "ab"]

    def source(self):
        in_function = self._draw.random() < 0.4
        if has_closure := in_function and self._draw.random() < 0.2:
            self._numbers.append("flip")
        text = "\n".join([_VARIABLES, *[_NONLOCAL] * has_closure, self._loop()])
        if in_function:
            body = indent(
                f"try:\n{indent(text, '    ')}\nfinally:\n    ends.update(locals())", "    "
            )
            text = f"def main():\n{body}\nends = {{}}\nmain()"
        text = "\n".join([*self._definitions, text])
        for name, definition in reversed(_DEFINITIONS.items()):
            if name in _names(text):
                text = f"{definition}\n{text}"
        modules = [name for name in _MODULES.split() if name in _names(text)]
        modules += ["numpy as np"] * ("np" in _names(text))
        return "".join(f"import {name}\n" for name in modules) + text + "\n"

    def _choose(self, options):
        while True:
            choice = self._draw.choice(options)
            needs_numpy = _names(repr(choice).replace("\\n", " ")) & {"np", "grid"}
            if (self._has_numpy or not needs_numpy) and (self._places or "$p" not in choice):
                return choice

    def _define(self, text):
        name = f"f{len(self._definitions)}"
        self._definitions.append(text.replace("$f", name))
        return name

    def _either(self, harmless, others):
        return self._choose(others if self._draw.random() < self._impurity else harmless)

    def _callee(self, pure, impure):
        return self._define(self._either(pure, impure))

    def _number(self):
        if self._draw.random() < 0.6:
            return self._callee(callees.PURE, callees.IMPURE)
        place = self._choose(callees.PLACES)
        habit = self._either(callees.HARMLESS_HABITS, callees.HABITS)
        lines = [place.declaration, habit, "return x + int($s)"]
        body = indent("\n".join(filter(None, lines)), "    ").replace("$s", place.target)
        name = self._define(f"{place.setup}\ndef $f(x{place.parameters}):\n{body}")
        if place.is_public:
            self._places.append(place.target.replace("$f", name))
        return name

    def _loop(self):
        if self._draw.random() < 0.12:
            return self._filled(self._choose(_EXPRESSIONS), 0)
        ending = "\nelse:\n    print('no break')" * (self._draw.random() < 0.15)
        return f"{self._filled(self._choose(_HEADS), 0)}\n{self._block(0, most=4)}{ending}"

    def _block(self, depth, most=2):
        def statement():
            is_compound = depth < 2 and self._draw.random() < 0.2
            return self._filled(self._choose(_COMPOUND if is_compound else _STATEMENTS), depth)

        return indent("\n".join(statement() for _ in range(self._draw.randint(1, most))), "    ")

    def _filled(self, text, depth):
        draw = self._draw
        parts = {
            "n": lambda: f"{draw.choice(self._numbers)}({draw.choice(['x', 'x', 'x + 3'])})",
            "f": lambda: draw.choice(self._numbers),
            "g": lambda: self._define(self._choose(callees.PURE)),
            "o": lambda: f"{draw.choice(self._makers)}(x)",
            "c": lambda: self._filled(draw.choice(_CONDITIONS), depth),
            "p": lambda: draw.choice(self._places),
            "b": lambda: self._block(depth + 1),
            "r": lambda: str(draw.randint(14, 32)),
        }
        return re.sub(r"\$(\w)", lambda hole: parts[hole[1]](), text)
