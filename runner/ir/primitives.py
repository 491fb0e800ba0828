"""The machine operations that a `Let` can name: their kinds, costs and meanings.

Integer operations come in three manners. A plain one wraps. An exact one (`add`) stands for
Python's unbounded result and stops the round if that does not fit, so it may be dropped when
nothing uses it. A loud one (`add!`) stands for NumPy's, which warns, so it must stay.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, NamedTuple

from runner.ir.nodes import INT_MAX, INT_MIN, Atom, Const, Kind

_UNSIGNED = 2**64 - 1
_KINDS = {"b": Kind.BOOL, "i": Kind.INT, "f": Kind.FLOAT}


class Manner(Enum):
    PLAIN = "plain"
    EXACT = "exact"
    LOUD = "loud"
    LIBM = "libm"
    """A call of the C library's function of that name, lane by lane."""


class Primitive(NamedTuple):
    params: str
    """A letter for each: bool, int, float, or * for any one kind."""
    result: str
    evaluate: Callable[..., Any]
    cost: int = 1
    manner: Manner = Manner.PLAIN


def _reinterpret(source: str, target: str) -> Callable[[float], Any]:
    return lambda x: struct.unpack(target, struct.pack(source, x))[0]


def _rounding(to_int: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(to_int(x), x)


def _to_int(x: float) -> int:
    if not -(2.0**63) <= x < 2.0**63:
        raise OverflowError
    return int(x)


def _product_error(x: float, y: float) -> float:
    (a, b), (c, d), (e, f) = (number.as_integer_ratio() for number in (x, y, x * y))
    return (a * c * f - e * b * d) / (b * d * f)


def _shift_left(x: int, by: int) -> int:
    return x << min(by, 64)


LIBM_UNARY = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt", "erf", "erfc"),
    *("sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
LIBM_IN_LANES = ("exp", "log", "sin", "cos")
"""Most lanes can do without calling these."""

PRIMITIVES: dict[str, Primitive] = {
    "copy": Primitive("*", "*", lambda x: x, 0),
    # The first argument, with a promise that it lies between the other two, inclusive.
    "within": Primitive("iii", "i", lambda x, low, high: x, 0),
    "select": Primitive("b**", "*", lambda test, a, b: a if test else b),
    "eq": Primitive("**", "b", operator.eq),
    "ne": Primitive("**", "b", operator.ne),
    "lt": Primitive("**", "b", operator.lt),
    "le": Primitive("**", "b", operator.le),
    "ult": Primitive("ii", "b", lambda a, b: a & _UNSIGNED < b & _UNSIGNED),
    "ule": Primitive("ii", "b", lambda a, b: a & _UNSIGNED <= b & _UNSIGNED),
    "not": Primitive("b", "b", operator.not_),
    "and": Primitive("**", "*", operator.and_),
    "or": Primitive("**", "*", operator.or_),
    "xor": Primitive("**", "*", operator.xor),
    "wadd": Primitive("ii", "i", operator.add),
    "wsub": Primitive("ii", "i", operator.sub),
    "wmul": Primitive("ii", "i", operator.mul, 2),
    "wshl": Primitive("ii", "i", lambda x, by: x << (by & 63)),
    "shr": Primitive("ii", "i", lambda x, by: x >> (by & 63)),
    "ushr": Primitive("ii", "i", lambda x, by: (x & _UNSIGNED) >> (by & 63)),
    "min": Primitive("ii", "i", min),
    "max": Primitive("ii", "i", max),
    "popcount": Primitive("i", "i", lambda x: (x & _UNSIGNED).bit_count()),
    "bit_length": Primitive("i", "i", lambda x: (x & _UNSIGNED).bit_length()),
    # Division is by Python's rules, and gives some value, harmlessly, for a divisor of zero.
    "floordiv": Primitive("ii", "i", operator.floordiv, 14),
    "mod": Primitive("ii", "i", operator.mod, 14),
    # As those two, given 1.0 / divisor as well.
    "floordiv_by": Primitive("iif", "i", lambda a, b, inverse: a // b, 8),
    "mod_by": Primitive("iif", "i", lambda a, b, inverse: a % b, 8),
    "udiv": Primitive("ii", "i", lambda a, b: (a & _UNSIGNED) // (b & _UNSIGNED), 20),
    "umod": Primitive("ii", "i", lambda a, b: (a & _UNSIGNED) % (b & _UNSIGNED), 20),
    "add": Primitive("ii", "i", operator.add, 3, Manner.EXACT),
    "sub": Primitive("ii", "i", operator.sub, 3, Manner.EXACT),
    "mul": Primitive("ii", "i", operator.mul, 6, Manner.EXACT),
    "shl": Primitive("ii", "i", _shift_left, 4, Manner.EXACT),
    # a * b % m, however wide the product. It may stop for a modulus outside 1 to 2**62.
    "mulmod": Primitive("iii", "i", lambda a, b, m: a * b % m, 18, Manner.EXACT),
    # The value of bits that were unsigned, and the low bits of an exact value.
    "signed": Primitive("i", "i", lambda x: x & _UNSIGNED, 2, Manner.EXACT),
    "low64": Primitive("i", "i", lambda x: x),
    "add!": Primitive("ii", "i", operator.add, 3, Manner.LOUD),
    "sub!": Primitive("ii", "i", operator.sub, 3, Manner.LOUD),
    "mul!": Primitive("ii", "i", operator.mul, 6, Manner.LOUD),
    # Adds to a partial sum, and stops with `Stop.LARGE` once that is past `PARTIAL_LIMIT`.
    "add~": Primitive("ii", "i", operator.add, 2, Manner.LOUD),
    "fadd": Primitive("ff", "f", operator.add),
    "fsub": Primitive("ff", "f", operator.sub),
    "fmul": Primitive("ff", "f", operator.mul),
    "fdiv": Primitive("ff", "f", operator.truediv, 8),
    # These stop, with `Stop.NONFINITE`, on any result that is not finite.
    "fadd!": Primitive("ff", "f", operator.add, 2, Manner.LOUD),
    "fsub!": Primitive("ff", "f", operator.sub, 2, Manner.LOUD),
    "fmul!": Primitive("ff", "f", operator.mul, 2, Manner.LOUD),
    "fdiv!": Primitive("ff", "f", operator.truediv, 9, Manner.LOUD),
    # The exact product less the rounded one, barring overflow and underflow.
    "product_error": Primitive("ff", "f", _product_error, 2),
    "fneg": Primitive("f", "f", operator.neg),
    "fabs": Primitive("f", "f", math.fabs),
    "copysign": Primitive("ff", "f", math.copysign),
    "sqrt": Primitive("f", "f", math.sqrt, 12),
    "floor": Primitive("f", "f", _rounding(math.floor)),
    "ceil": Primitive("f", "f", _rounding(math.ceil)),
    "trunc": Primitive("f", "f", _rounding(math.trunc)),
    "rint": Primitive("f", "f", _rounding(round)),
    "finite": Primitive("f", "b", math.isfinite),
    "widen": Primitive("b", "i", int),
    "to_float": Primitive("i", "f", float),
    "uto_float": Primitive("i", "f", lambda x: float(x & _UNSIGNED)),
    "to_int": Primitive("f", "i", _to_int),
    "to_single": Primitive("f", "f", _reinterpret("f", "f"), 2),
    "to_bits": Primitive("f", "i", _reinterpret("d", "q"), 0),
    "from_bits": Primitive("i", "f", _reinterpret("q", "d"), 0),
    **{name: Primitive("f", "f", getattr(math, name), 40, Manner.LIBM) for name in LIBM_UNARY},
    "pow": Primitive("ff", "f", math.pow, 60, Manner.LIBM),
    "atan2": Primitive("ff", "f", math.atan2, 60, Manner.LIBM),
    "fmod": Primitive("ff", "f", math.fmod, 40, Manner.LIBM),
}
LOUD = frozenset(op for op, primitive in PRIMITIVES.items() if primitive.manner is Manner.LOUD)
WRAPPING = {
    **{op + mark: "w" + op for op in ("add", "sub", "mul") for mark in ("", "!")},
    **{op: op for op in ("wadd", "wsub", "wmul", "wshl")},
    "shl": "wshl",
}
"""For each operation that keeps a value affine, the plain one that gives the same word."""
SIGNS = {
    op: 1 if plain == "wadd" else -1 for op, plain in WRAPPING.items() if plain in ("wadd", "wsub")
}
"""Of the second operand, in each kind of sum and difference."""
IDENTITIES = {"and": -1, "or": 0, "xor": 0, "min": INT_MAX, "max": INT_MIN, "wadd": 0}
"""The operations that may be applied in any order, each with the value that changes nothing."""


def identity(op: str, kind: Kind) -> Const:
    return Const.of(bool(IDENTITIES[op]) if kind is Kind.BOOL else IDENTITIES[op])


def result_kind(op: str, kinds: Sequence[Kind]) -> Kind:
    """The kind of the result. Raises TypeError if the arguments do not fit."""
    primitive = PRIMITIVES[op]
    known = dict(_KINDS)
    if len(kinds) != len(primitive.params) or any(
        known.setdefault(letter, kind) is not kind
        for letter, kind in zip(primitive.params, kinds, strict=True)
    ):
        raise TypeError(f"{op} does not take {', '.join(kind.value for kind in kinds)}")
    return known[primitive.result]


def fold(op: str, args: Sequence[Atom]) -> Const | None:
    """The result, if the arguments are constants and the operation is sure to give it."""
    values = [arg.value for arg in args if isinstance(arg, Const)]
    if len(values) < len(args):
        return None
    primitive = PRIMITIVES[op]
    try:
        value = primitive.evaluate(*values)
    except (ArithmeticError, ValueError):
        return None
    if primitive.manner is not Manner.PLAIN:
        fits = math.isfinite(value) if isinstance(value, float) else INT_MIN <= value <= INT_MAX
        if not fits:
            return None
    return Const.of(value)
