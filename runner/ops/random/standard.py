"""The methods of `random.Random`, which the functions of the module `random` are too."""

import math
import operator
import sys
from collections.abc import Callable
from random import Random

from runner.ir.builder import Term
from runner.ir.nodes import Kind
from runner.ir.types import INTEGER, UNSIGNED, Family
from runner.ops import subscripts
from runner.ops.containers import sequences
from runner.ops.numbers.classes import as_index
from runner.ops.protocols import length
from runner.ops.spaces import Unsupported
from runner.ops.table import OPERATIONS, method, operation
from runner.ops.values import Context, Value, integer, is_a, known, present, real, refuse, space_of
from runner.reasons import Why

_RATIO_SCALE = 4 * math.exp(-0.5) / math.sqrt(2.0)
"""The constant of Kinderman and Monahan's method."""


def ask(b: Context, generator: Value, op: str, *args: Term, gives: Kind | None = None) -> Term:
    """Emit a routine of `runner.runtime.twister` or `pcg`. Each one changes the generator."""
    b.spaces.note(space := space_of(generator), written=True)
    results = b.access(op, space, (generator.term, *args), *filter(None, [gives]), writes=True)
    return results[0] if results else generator.term


def _apply(b: Context, function: Callable[..., object], *args: Value) -> Value:
    return OPERATIONS[function].lower(b, *args)


def drawn(b: Context, generator: Value, op: str) -> Term:
    """One word for "draw". For "draw_two" the first is the low half, and the second the high."""
    words = ask(b, generator, op, gives=Kind.INT)
    return words & 2**32 - 1 if op == "draw" else words


def fraction(b: Context, generator: Value) -> Term:
    pair = drawn(b, generator, "draw_two")
    return (((pair & 0xFFFFFFE0) << 21) | (pair >> 38)).op("to_float") * 2.0**-53


def _bits(b: Context, generator: Value, count: Term) -> Term:
    """Draw `count` random bits, where that is 1 to 64."""

    def few() -> Term:
        return drawn(b, generator, "draw") >> (32 - count)

    def many() -> Term:
        pair = drawn(b, generator, "draw_two")
        return (pair & 2**32 - 1) | ((pair >> (96 - count)) << 32)

    if count.constant is not None:
        return few() if count.constant <= 32 else many()
    result = b.variable(0)
    with b.when(count <= 32):
        result.set(few())
    with b.otherwise():
        result.set(many())
    return result


def _below(b: Context, generator: Value, limit: Term) -> Term:
    b.check(limit <= 0)
    count, result = limit.op("bit_length"), b.variable(0)
    with b.loop() as done:
        result.set(_bits(b, generator, count))
        b.leave(done, result < limit)
    return result


@operation(Random, "random.Random")
def _new(b: Context, x: Value) -> Value:
    _seed(b, made := sequences.new_container(b, Family.GENERATOR, Random), x)
    return made


@method(Random, "seed")
def _seed(b: Context, generator: Value, a: Value) -> Value:
    if (a := present(b, a)).type not in (INTEGER, UNSIGNED):
        raise Unsupported(Why.CONSTRUCT(f"seeding a generator with {a.type}"))
    ask(
        b, generator, "seed", a.term if a.type == UNSIGNED else (a.term < 0).choose(-a.term, a.term)
    )
    return b.constant(None)


@method(Random, "random")
def _random(b: Context, generator: Value) -> Value:
    return real(fraction(b, generator))


@method(Random, "getrandbits")
def _getrandbits(b: Context, generator: Value, k: Value) -> Value:
    count, fixed = as_index(b, k), known(k)
    if fixed is not None and fixed > 64:
        raise Unsupported(Why.WIDE_INTEGER("the result of getrandbits", 64))
    if fixed == 64:
        return Value(UNSIGNED, (_bits(b, generator, count),))
    b.check(count.outside(1, 63))
    return integer(_bits(b, generator, count))


@method(Random, "randrange", keywords="start")
def _randrange(
    b: Context, generator: Value, start: Value, stop: Value | None = None, step: Value | None = None
) -> Value:
    first = as_index(b, start)
    if stop is None:
        return integer(_below(b, generator, first))
    width = as_index(b, stop).op("sub", first)
    if step is None:
        return integer(first + _below(b, generator, width))
    b.check((by := as_index(b, step)).eq(0))
    count = width.op("add", by - (by > 0).choose(1, -1)).op("floordiv", by)
    return integer(first + by * _below(b, generator, count))


@method(Random, "randint")
def _randint(b: Context, generator: Value, first: Value, last: Value) -> Value:
    return _randrange(b, generator, first, _apply(b, operator.add, last, b.constant(1)))


@method(Random, "choice")
def _choice(b: Context, generator: Value, seq: Value) -> Value:
    at = _below(b, generator, length(b, seq))
    return subscripts.get_item(b, seq, integer(at))


@method(Random, "shuffle")
def _shuffle(b: Context, generator: Value, x: Value) -> Value:
    if not is_a(Family.LIST, x := present(b, x)):
        raise refuse("shuffle", x)
    last = length(b, x) - 1
    with b.count(last) as done:
        i, j = integer(last - done), integer(_below(b, generator, last - done + 1))
        at_j, at_i = subscripts.get_item(b, x, j), subscripts.get_item(b, x, i)
        subscripts.set_item(b, x, i, at_j)
        subscripts.set_item(b, x, j, at_i)
    return b.constant(None)


@method(Random, "uniform")
def _uniform(b: Context, generator: Value, first: Value, last: Value) -> Value:
    span = _apply(b, operator.sub, last, first)
    return _apply(b, operator.add, first, _apply(b, operator.mul, span, _random(b, generator)))


@method(Random, "expovariate", keywords="lambd")
def _expovariate(b: Context, generator: Value, lambd: Value | None = None) -> Value:
    if lambd is None and sys.version_info < (3, 12):
        raise Unsupported(Why.ARGUMENTS("expovariate", "arguments"))
    lambd = lambd or b.constant(1.0)
    return _apply(b, operator.truediv, real(-(1.0 - fraction(b, generator)).op("log")), lambd)


def _scaled(b: Context, z: Term, mu: Value | None, sigma: Value | None) -> Value:
    spread = _apply(b, operator.mul, real(z), sigma or b.constant(1.0))
    return _apply(b, operator.add, mu or b.constant(0.0), spread)


@method(Random, "gauss", keywords="mu sigma")
def _gauss(
    b: Context, generator: Value, mu: Value | None = None, sigma: Value | None = None
) -> Value:
    z = b.variable(ask(b, generator, "take_spare", gives=Kind.FLOAT))
    with b.when(z.ne(z)):
        angle = fraction(b, generator) * math.tau
        radius = ((1.0 - fraction(b, generator)).op("log") * -2.0).op("sqrt")
        z.set(angle.op("cos") * radius)
        ask(b, generator, "keep_spare", angle.op("sin") * radius)
    return _scaled(b, z, mu, sigma)


@method(Random, "normalvariate", keywords="mu sigma")
def _normalvariate(
    b: Context, generator: Value, mu: Value | None = None, sigma: Value | None = None
) -> Value:
    z = b.variable(0.0)
    with b.loop() as done:
        u, v = fraction(b, generator), 1.0 - fraction(b, generator)
        z.set((u - 0.5) * _RATIO_SCALE / v)
        b.leave(done, z * z / 4.0 <= -v.op("log"))
    return _scaled(b, z, mu, sigma)
