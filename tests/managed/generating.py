"""Makes programs from `grammar.txt`, in which `<sort>` stands for any line under `## sort`.

Each variable keeps to one class and what is stored is cut to size, so programs run on and end soon.
"""

import re
import textwrap
from random import Random

from tests.managed.sections import sections_in

_RULES = {sort: text.splitlines() for sort, text in sections_in("grammar.txt").items()}
_HOLE = re.compile(r"<([a-z:]+)>")
_NAMES = "a, b, c, x, y, s, t, xs, ys, d, m, p, q, v"
_VALUES = (
    '5, -3, 2**62, 1.5, -0.25, "one two", "\\xe9", [4, 0, 9], [1], {0: 1}, {8}, shared, Base(2), 0'
)
_SOURCES = (
    "i in range({})",
    "i in list(range({}))",
    "i in dict.fromkeys(range({}))",
    "i, _ in enumerate('z' * {})",
    "i in reversed(range({}))",
)
_HANDLERS = """\
except (Trouble, AssertionError) as error:
    log.append(repr(error))
except (ArithmeticError, LookupError, ValueError):
    log.append(i)
"""
_DRIVER = """\
for short in ({programs},):  # managed
    variables = {values}
    for i in range(6):
        try:
            variables = short(*variables)
        except (Trouble, AssertionError, ArithmeticError, LookupError, ValueError) as error:
            log.append(type(error).__name__)
    log.append(variables)
    del shared.items[5:]
"""
ROUNDS = 24


class _Writer:
    def __init__(self, rng):
        self._rng = rng
        self.functions, self.generators = [], []
        self.jumps, self.simple = [], []
        """The statements that may leave the present block, and others that only it may have."""

    def block(self, depth, most=3, *, jumps=(), may_yield=True):
        before = self.jumps, self.simple
        self.jumps, self.simple = [*self.jumps, *jumps], self.simple if may_yield else []
        lines = [self._statement(depth) for _ in range(self._rng.randint(1 + most // 2, most))]
        self.jumps, self.simple = before
        return "\n".join(lines)

    def _statement(self, depth):
        rule = self._rng.choice(_RULES["statement"]) if depth else "<simple>"
        if self.simple and self._rng.random() < 0.3:
            rule = self._rng.choice(self.simple)
        return self._expanded(rule, depth).rstrip()

    def _expanded(self, rule, depth):
        may_yield = not rule.startswith(("try", "with"))

        def part(found):
            match found[1]:
                case "block":
                    text = self.block(depth - 1, 2, may_yield=may_yield)
                case "caught":
                    text = f"log.append(error.args)\n{self.block(depth - 1, 1, may_yield=False)}"
                case "loop":
                    text = self.block(depth - 1, 2, jumps=("break", "continue"))
                case "cases":
                    cases = self._rng.sample(_RULES["case"], 3)
                    text = "".join(self._expanded(case, depth) for case in cases).rstrip()
                case "jump":
                    return self._expanded(self._rng.choice(self.jumps or ["pass"]), 0)
                case "simple":
                    return self._expanded(self._rng.choice(_RULES["simple"]), 0)
                case sort:
                    return self._expression(sort, self._rng.choice((1, 1, 1, 2, 2)))
            return f"\n{_indented(text)}\n"

        return _HOLE.sub(part, rule)

    def _expression(self, sort, depth):
        rng = self._rng
        if sort.startswith("name:"):
            return rng.choice(_RULES[sort])
        if sort in ("call", "generator"):
            known = self.functions if sort == "call" else self.generators
            return (
                f"{rng.choice(known)}({_NAMES})" if known else "b" if sort == "call" else "ys[:3]"
            )
        if depth <= 0 and f"leaf:{sort}" in _RULES:
            is_name = f"name:{sort}" in _RULES and rng.random() < 0.7
            rule = rng.choice(_RULES[f"{'name' if is_name else 'leaf'}:{sort}"])
        else:
            rule = rng.choice(_RULES[sort])
        rule = _HOLE.sub(lambda found: self._expression(found[1], depth - 1), rule)
        return rule if rule.isidentifier() else f"({rule})"

    def function(self, name, *, is_generator=False):
        self.simple = ["yield <kept>", "yield from <iterable>"] if is_generator else []
        body = self.block(2, 3, jumps=["return" if is_generator else "return <kept>"])
        self.simple = []
        ending = "yield c" if is_generator else "log.append((x, s, v))\nreturn (a + b + c) % 2**64"
        return f"def {name}({_NAMES}):\n{_indented(body)}\n{_indented(ending)}"


def _indented(text):
    return textwrap.indent(text, "    ")


def program(seed):
    rng = Random(seed)
    writer = _Writer(rng)
    parts = [*_RULES["prelude"], writer.function("f0"), writer.function("g0", is_generator=True)]
    writer.functions, writer.generators = ["f0"], ["g0"]
    parts.append(writer.function("f1"))
    place = rng.choice(("module", "function", "closure"))
    ways_out = ["break"] if place == "module" else ["break", "return a, x, xs"]
    pieces = f"a = f0({_NAMES})", f"b = f1({_NAMES})", writer.block(2, 2, jumps=["continue"])
    body = "".join(f"try:\n{_indented(piece)}\n{_HANDLERS}" for piece in pieces)
    body += f"if i == {rng.randrange(2 * ROUNDS)}:\n    eval('0')\n"
    body += f"if i == {rng.randrange(ROUNDS // 2, 3 * ROUNDS)}:\n    {rng.choice(ways_out)}"
    heading = f"for {rng.choice(_SOURCES).format(ROUNDS)}:  # managed"
    if rng.random() < 0.2:
        heading = f"while (i := i + 1) < {ROUNDS}:  # managed"
    loop = f"{_NAMES} = {_VALUES}\ni = -1\n"
    if rng.random() < 0.5:  # The interpreter's specialised instructions are hints to the compiler.
        warming = f"for f in (f0, f1) * 12:\n    try:\n        f({_NAMES})\n"
        loop += warming + "    except Exception:\n        pass\n"
    loop += f"{heading}\n{_indented(body)}"
    if place == "module":
        return "\n".join([*parts, loop, ""])
    ending = f"return {_NAMES}" if place == "function" else f"return lambda: ({_NAMES})"
    return "\n".join([*parts, "def main():", _indented(f"{loop}\n{ending}"), "result = main()", ""])


def short_programs(seed, count):
    """A module of so many. What they share takes as long to compile as eight of them."""
    writer, parts = _Writer(Random(seed)), [*_RULES["prelude"]]
    for number in range(count):
        body = writer.block(1, 2, jumps=[f"return {_NAMES}"])
        parts.append(f"def p{number}({_NAMES}):\n{_indented(body)}\n    return {_NAMES}")
    programs = ", ".join(f"p{number}" for number in range(count))
    return "\n".join([*parts, _DRIVER.format(values=_VALUES, programs=programs)])
