"""Conversions between numbers, and the `math` module."""

import math
from collections.abc import Callable
from functools import partial, reduce

from runner.ir.builder import Term
from runner.ir.nodes import INT_MIN, Kind
from runner.ir.primitives import LIBM_UNARY
from runner.ir.types import FLOAT, INTEGER, UNSIGNED, Text, Tuple
from runner.ops.numbers import floats
from runner.ops.numbers.classes import as_float, as_index, as_int, number, truncated
from runner.ops.spaces import Unsupported
from runner.ops.table import method, operation
from runner.ops.values import Context, Value, boolean, integer, known, real, refuse, tuple_of
from runner.reasons import Why

_MOST_DECIMALS = 22
_FACTORIAL_LIMIT = 20


@operation(float, "float")
def _float(b: Context, value: Value) -> Value:
    return real(as_float(b, value))


def _to_whole(rounding: str, b: Context, value: Value) -> Value:
    value, type_ = number(b, value)
    if type_.kind is Kind.FLOAT:
        return integer(truncated(b, value.term.op(rounding)))
    return value if type_.unsigned else integer(as_int(b, value))


def _by_protocol(rounding: str, b: Context, value: Value) -> Value:
    """NumPy's other classes lack some of the methods that `round` and `math` ask for."""
    if any(s.numpy and (s.narrow or s.kind is not Kind.FLOAT) for s in number(b, value)[1].classes):
        raise refuse("rounding", value)
    return _to_whole(rounding, b, value)


@operation(int, "int")
def _int(b: Context, value: Value) -> Value:
    if isinstance(value.type, Text):
        digit = -1 - ord("0") - value.term
        b.check(digit.outside(0, 9))
        return integer(digit)
    return _to_whole("trunc", b, value)


for _name in ("floor", "ceil", "trunc"):
    operation(getattr(math, _name), f"math.{_name}")(partial(_by_protocol, _name))


@operation(round, "round", keywords="ndigits")
def _round(b: Context, value: Value, ndigits: Value | None = None) -> Value:
    if ndigits is None:
        return _by_protocol("rint", b, value)
    places = known(ndigits)
    if not isinstance(places, int) or not 0 <= places <= _MOST_DECIMALS:
        raise Unsupported(Why.NOT_CONSTANT("round", f"0 to {_MOST_DECIMALS} places"))
    value, type_ = number(b, value)
    if not type_.classes <= {*INTEGER.classes, FLOAT}:
        raise refuse("rounding to decimals", value)
    if type_.kind is Kind.INT:
        return value
    return Value(type_, (floats.to_decimals(b, value.term, places), *value.words[1:]))


def _finite(b: Context, term: Term) -> Value:
    """Stop unless the result is finite. Python raises for most of those that are not."""
    b.check(~term.op("finite"))
    return real(term)


def _libm(name: str, b: Context, x: Value) -> Value:
    return _finite(b, as_float(b, x).op(name))


def _libm_of_two(name: str, b: Context, x: Value, y: Value) -> Value:
    return _finite(b, as_float(b, x).op(name, as_float(b, y)))


for _name in LIBM_UNARY:
    operation(getattr(math, _name), f"math.{_name}")(partial(_libm, _name))
for _name in ("pow", "atan2", "fmod"):
    operation(getattr(math, _name), f"math.{_name}")(partial(_libm_of_two, _name))


@operation(math.log, "math.log")
def _log(b: Context, x: Value, base: Value | None = None) -> Value:
    log = _libm("log", b, x)
    return log if base is None else _finite(b, log.term / _libm("log", b, base).term)


@operation(math.sqrt, "math.sqrt")
def _sqrt(b: Context, x: Value) -> Value:
    b.check((term := as_float(b, x)) < 0.0)
    return real(term.op("sqrt"))


def _of_one_float(compute: Callable[[Term], Term], b: Context, x: Value) -> Value:
    term = compute(as_float(b, x))
    return boolean(term) if term.kind is Kind.BOOL else real(term)


_OF_ONE_FLOAT: dict[str, Callable[[Term], Term]] = {
    "fabs": abs,
    "radians": lambda x: x * (math.pi / 180.0),
    "degrees": lambda x: x * (180.0 / math.pi),
    "isnan": floats.is_nan,
    "isinf": lambda x: abs(x).eq(math.inf),
    "isfinite": lambda x: x.op("finite"),
}
for _name, _compute in _OF_ONE_FLOAT.items():
    operation(getattr(math, _name), f"math.{_name}")(partial(_of_one_float, _compute))


@operation(math.copysign, "math.copysign")
def _copysign(b: Context, x: Value, y: Value) -> Value:
    b.check(floats.is_nan(sign := as_float(b, y)))  # A compiler may give a NaN either sign.
    return real(as_float(b, x).op("copysign", sign))


@operation(math.modf, "math.modf")
def _modf(b: Context, x: Value) -> Value:
    term = _finite(b, as_float(b, x)).term
    whole = term.op("trunc")
    return tuple_of([real((term - whole).op("copysign", term)), real(whole)])


@operation(math.hypot, "math.hypot")
def _hypot(b: Context, first: Value, *rest: Value) -> Value:
    return real(floats.norm(b, [as_float(b, x) for x in (first, *rest)]))


@operation(math.dist, "math.dist")
def _dist(b: Context, p: Value, q: Value) -> Value:
    if not (isinstance(p.type, Tuple) and isinstance(q.type, Tuple)):
        raise refuse("math.dist", p, q)
    if not 0 < len(p.items) == len(q.items):
        raise refuse("math.dist", p, q)
    pairs = zip(p.items, q.items, strict=True)
    return real(floats.norm(b, [as_float(b, x) - as_float(b, y) for x, y in pairs]))


def _magnitude(b: Context, value: Value) -> Term:
    b.check((term := as_index(b, value)).eq(INT_MIN))
    return abs(term)


def _euclid(b: Context, x: Term, y: Term) -> Term:
    larger, smaller = b.variable(x), b.variable(y)
    with b.loop() as done:
        b.leave(done, smaller.eq(0))
        rest = larger.op("mod", smaller)
        larger.set(smaller)
        smaller.set(rest)
    return larger


@operation(math.gcd, "math.gcd")
def _gcd(b: Context, first: Value, *rest: Value) -> Value:
    return integer(reduce(partial(_euclid, b), [_magnitude(b, x) for x in (first, *rest)]))


@operation(math.lcm, "math.lcm")
def _lcm(b: Context, first: Value, *rest: Value) -> Value:
    def of_two(x: Term, y: Term) -> Term:
        return x.op("floordiv", _euclid(b, x, y).op("max", 1)).op("mul", y)

    return integer(reduce(of_two, [_magnitude(b, x) for x in (first, *rest)]))


@operation(math.isqrt, "math.isqrt")
def _isqrt(b: Context, value: Value) -> Value:
    b.check((n := as_index(b, value)) < 0)
    root = n.op("to_float").op("sqrt").op("to_int")
    return integer(root - n.op("ult", root * root).as_word())


@operation(math.factorial, "math.factorial")
def _factorial(b: Context, value: Value) -> Value:
    b.check((n := as_index(b, value)).outside(0, _FACTORIAL_LIMIT))
    product = b.variable(1)
    with b.count(n.op("min", _FACTORIAL_LIMIT)) as factor:
        product.set(product * (factor + 1))
    return integer(product)


def _of_bits(name: str, b: Context, value: Value) -> Value:
    return integer((value.term if value.type == UNSIGNED else abs(as_int(b, value))).op(name))


method(int, "bit_count")(partial(_of_bits, "popcount"))
method(int, "bit_length")(partial(_of_bits, "bit_length"))


@method(float, "is_integer")
def _is_integer(b: Context, value: Value) -> Value:
    return boolean((value.term - value.term.op("floor")).eq(0.0))
