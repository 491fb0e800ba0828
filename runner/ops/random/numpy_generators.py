"""Single draws from NumPy's generators: `Generator` on PCG64, and the older `RandomState`."""

from collections.abc import Callable
from functools import partial

from runner.ir.builder import Term
from runner.ir.nodes import Kind
from runner.ir.types import INT64, Number
from runner.ops.numbers.classes import as_float, as_index
from runner.ops.random.standard import ask, drawn, fraction
from runner.ops.table import method
from runner.ops.values import Context, Value, integer, real
from runner.runtime.generators import LAYERS, Generator, RandomState
from runner.runtime.pcg import high_product

_LOW_HALF = 2**32 - 1
_TOO_NEAR = 1e-11
"""The edges and heights of the layers are computed here, so they may differ from NumPy's a little.
Python decides a comparison that is as near as this."""

Draw = Callable[[Context, Value], Term]


def _word(b: Context, generator: Value) -> Term:
    return ask(b, generator, "next_word", gives=Kind.INT)


def _pcg_fraction(b: Context, generator: Value) -> Term:
    return (_word(b, generator) >> 11).op("to_float") * 2.0**-53


def _density(x: Term) -> Term:
    return (x * x * -0.5).op("exp")


def _surely_less(b: Context, x: Term, y: Term) -> Term:
    b.check(abs(x - y) < _TOO_NEAR)
    return x < y


def _ziggurat(b: Context, generator: Value) -> Term:
    def edge(layer: Term) -> Term:
        return ask(b, generator, "edge", layer, gives=Kind.FLOAT)

    result = b.variable(0.0)
    with b.loop() as done:
        word = _word(b, generator)
        layer, steps = word & LAYERS - 1, (word >> 9) & 2**52 - 1
        outer = edge(layer)
        inner = layer.eq(1).choose(0.0, edge((layer - 1) & LAYERS - 1))
        x = steps.op("to_float") * 2.0**-52 * outer
        result.set((word & LAYERS).ne(0).choose(-x, x))
        b.leave(done, _surely_less(b, x, inner))
        with b.when(layer.eq(0)):
            beyond = _tail(b, generator, inner)
            result.set((steps & LAYERS).ne(0).choose(-beyond, beyond))
            b.leave(done)
        floor = _density(outer)
        height = (_density(inner) - floor) * _pcg_fraction(b, generator) + floor
        b.leave(done, _surely_less(b, height, _density(x)))
    return result


def _tail(b: Context, generator: Value, start: Term) -> Term:
    """Marsaglia's method, for a normal value that is known to lie past `start`."""
    excess = b.variable(0.0)
    with b.loop() as done:
        excess.set(b.op("fdiv", -1.0, start) * (-_pcg_fraction(b, generator)).op("log1p"))
        y = -(-_pcg_fraction(b, generator)).op("log1p")
        b.leave(done, y + y > excess * excess)
    return start + excess


def _polar(b: Context, generator: Value) -> Term:
    z = b.variable(ask(b, generator, "take_spare", gives=Kind.FLOAT))
    with b.when(z.ne(z)), b.loop() as done:
        x, y = (fraction(b, generator) * 2.0 - 1.0 for _ in range(2))
        square = x * x + y * y
        with b.when((square < 1.0) & square.ne(0.0)):
            factor = (square.op("log") * -2.0 / square).op("sqrt")
            ask(b, generator, "keep_spare", factor * x)
            z.set(factor * y)
            b.leave(done)
    return z


def _standard(draw: Draw, b: Context, generator: Value) -> Value:
    return real(draw(b, generator))


def _stretched(b: Context, draw: Term, start: Term, scale: Term) -> Value:
    b.check((scale.as_word() < 0) | ~(scale + start).op("finite"))
    return real(start + scale * draw)


def _normal(
    draw: Draw, b: Context, generator: Value, loc: Value | None = None, scale: Value | None = None
) -> Value:
    mean, spread = as_float(b, loc or b.constant(0.0)), as_float(b, scale or b.constant(1.0))
    return _stretched(b, draw(b, generator), mean, spread)


def _uniform(
    draw: Draw, b: Context, generator: Value, low: Value | None = None, high: Value | None = None
) -> Value:
    start, end = as_float(b, low or b.constant(0.0)), as_float(b, high or b.constant(1.0))
    return _stretched(b, draw(b, generator), start, end - start)


for _owner, _flat, _bell in (
    (Generator, _pcg_fraction, _ziggurat),
    (RandomState, fraction, _polar),
):
    method(_owner, "random")(partial(_standard, _flat))
    method(_owner, "uniform", keywords="low high")(partial(_uniform, _flat))
    method(_owner, "standard_normal")(partial(_standard, _bell))
    method(_owner, "normal", keywords="loc scale")(partial(_normal, _bell))
for _name, _draw in (("rand", fraction), ("random_sample", fraction), ("randn", _polar)):
    method(RandomState, _name)(partial(_standard, _draw))


def _start_and_count(b: Context, low: Value, high: Value | None) -> tuple[Term, Term]:
    start, end = (as_index(b, low), as_index(b, high)) if high else (b.term(0), as_index(b, low))
    b.check((count := end.op("sub", start)) <= 0)
    return start, count


@method(Generator, "integers", keywords="low high")
def _integers(b: Context, generator: Value, low: Value, high: Value | None = None) -> Value:
    """Lemire's method, on half a word where that is enough."""
    (start, count), offset = _start_and_count(b, low, high), b.variable(0)
    with b.when(count > 2**32), b.loop() as done:
        offset.set(high_product(b, word := _word(b, generator), count))
        b.leave(done, (-count).op("umod", count).op("ule", word * count))
    with b.when(~count.outside(2, 2**32)), b.loop() as done:
        product = ask(b, generator, "next_half", gives=Kind.INT) * count
        offset.set(product >> 32)
        b.leave(done, (product & _LOW_HALF) >= count)
        b.leave(done, (product & _LOW_HALF) >= (2**32 - count).op("umod", count))
    return Value(Number.of(INT64), (start + offset,))


@method(RandomState, "randint", keywords="low high")
def _randint(b: Context, generator: Value, low: Value, high: Value | None = None) -> Value:
    (start, count), offset = _start_and_count(b, low, high), b.variable(0)
    b.check(count > 2**32)
    mask = (b.term(1) << (count - 1).op("bit_length")) - 1
    with b.when(count > 1), b.loop() as done:
        offset.set(drawn(b, generator, "draw") & mask)
        b.leave(done, offset < count)
    return integer(start + offset)
