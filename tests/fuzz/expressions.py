"""Random expressions over the names in scope. A form's holes are named after what fills them."""

import re
from dataclasses import dataclass, replace
from random import Random

HELPERS = """\
@dataclasses.dataclass
class Point:
    x: int
    y: float
def clamp(v, low, high=50):
    if v < low:
        return low
    return high if v > high else v
def first_factor(v):
    for d in range(2, 6):
        if v % d == 0:
            return d
    return 1
def split(v):
    return v // 7, v % 7
def euclid(u, v):
    return u if v == 0 else euclid(v, u % v)
def fib(v):
    return v if v < 2 else fib(v - 1) + fib(v - 2)
def repeat(step, times, v):
    return v if times <= 0 else repeat(step, times - 1, step(v))
def halve(v):
    return v // 2 + 1
"""

_LEAVES = {
    "int": "i; i; xs[i]; xs[i]; at[i]; k; 1; 2; 3; 7; -5; 100",
    "float": "fs[i]; fs[i]; fs[i]; scale; 0.5; -1.25; 0.1; 3.0; i * 0.37",
    "test": "i % 3 == 0; i & 1; xs[i] > k; fs[i] < scale; at[i] < 3; i % 16 == 5; i != bad",
    "wide": "big[i]; big[i]; big[-i]; i; k; at[i]; 2**31; 2**62 + 1; 0x9E3779B97F4A7C15; -3",
    "word": "big[i]; i * k; at[i] - 2",
    "cell": "at[i]; at[i]; i % m; k % m; 0; -1; at[i] - m",
    "key": "at[i]; xs[i]; i // 3",
}
_FORMS = {
    "int": """<int> + <int>; <int> - <int>; <int> * <int>; <int> % 11; <int> // 3; <int> % -4;
        <int> & <int>; <int> | <int>; <int> ^ <int>; <int> >> 2; <int> << (i & 3); -<int>; ~<int>;
        abs(<int>); min(<int>, <int>); max(<int>, <int>); <int> if <test> else <int>; <int> ** 2;
        <int> // (i - bad); <int> % (at[i] + 1); <int> * <int> % 1000003; int(<float>);
        (int(<int>) * 6364136223846793005 + 1 & 2**64 - 1) >> 40; int(<test>); <int> or <int>;
        xs[<cell>]; xs[-1 - i]; known.get(<int>, 4); round(<float>); clamp(<int>, -3);
        first_factor(<int>); split(<int>)[1]; math.gcd(<int>, 12); euclid(<int>, 30);
        fib(<int> % 5); repeat(halve, i % 4, <int>); sum(q * <int> for q in range(at[i] % 4))""",
    "float": """<float> + <float>; <float> - <number>; <float> * <number>; <number> / 3; -<float>;
        <number> / (i - bad); abs(<float>); <float> if <test> else <number>; float(<int>);
        min(<float>, <number>); max(<number>, <float>); math.sqrt(abs(<number>)); <float> % 2.5;
        math.sin(<number>); <float> ** 2; <float> // 0.75; clamp(<float>, 0); fs[<cell>];
        round(<float>, 1); math.hypot(<float>, i); stream.uniform(-1, 2)""",
    "test": """<number> < <number>; <number> >= <number>; <int> % 3 == 1; <int> != <int>;
        <test> and <test>; <test> or <test>; not <test>; 0 <= <int> < 9; <int> in known;
        <int> in (1, 2, 5); i + k < n; k <= i < m; text[i] == 'a'; stream.random() < 0.4;
        (<int>, <int>) < (<int>, 3)""",
    "wide": """<wide> * <wide>; <wide> + <word>; <word> - <wide>; <wide> ^ <word>; <word>; <word>;
        <word> << at[i] % 64; <word> << 13; <wide> if <test> else <word>; -<wide>; <int>""",
    "word": """<wide> & 2**64 - 1; <wide> % 2**64; <wide> & 2**32 - 1; <wide> % 2**40; <word> >> 33;
        <wide> % 1000000007; <wide> % (2**61 - 1); <wide> % (k + 1); <wide> % (big[i] | 1);
        <word> // (k + 2); <word> % -7; <word> ^ <word> >> 7; min(<word>, <word>); abs(<word>)""",
    "cell": "<int> % m",
    "key": "<int> % 23; <int>",
}
_HOLE = re.compile(r"<(int|float|number|test|cell|key|wide|word)>")


def _options(text):
    return [option.strip() for option in text.split(";")]


@dataclass(frozen=True)
class Scope:
    random: Random
    names: tuple[tuple[str, str], ...] = ()
    """What may be read besides the data, each with its kind."""

    def knowing(self, kind, *texts):
        return replace(self, names=(*self.names, *((kind, text) for text in texts)))

    def fill(self, form, depth=1):
        return _HOLE.sub(lambda hole: self._expression(hole[1], depth), form)

    def _expression(self, kind, depth):
        random = self.random
        kind = random.choice(("int", "float")) if kind == "number" else kind
        if depth > 0 and random.random() < 0.6:
            deeper = depth - (random.random() < 0.8)
            return f"({self.fill(random.choice(_options(_FORMS[kind])), deeper)})"
        names = [text for other, text in self.names if other == kind]
        leaf = random.choice(names if names and random.random() < 0.5 else _options(_LEAVES[kind]))
        return f"({leaf})" if " " in leaf or leaf[0] == "-" else leaf
