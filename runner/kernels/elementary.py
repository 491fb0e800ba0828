"""`exp`, `log`, `sin` and `cos` for a whole group of lanes, with the bits that libm would give.

Each is worked out to about 60 bits, as a sum of two floats. glibc's result is off by little more
than half a unit in the last place, so unless the true value lies near a tie, that can only be the
nearest float. The other lanes, about one in eight, call libm.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

from runner.ir.nodes import Const
from runner.kernels.host import host
from runner.kernels.text import Reg, Writer, literal

_SHIFTER = 1.5 * 2.0**52
"""Added to a small number, it leaves the nearest whole one in the low bits of the sum."""
_MANTISSA = 2**52 - 1
_LN2 = math.log(2), 2.3190468138462996e-17
_SHORT_LN2 = _LN2[0] - _LN2[0] % 2.0**-42, _LN2[0] % 2.0**-42 + _LN2[1]
"""Its first part times any exponent is exact."""
_HALF_PI = math.pi / 2, 6.123233995736766e-17


class _Floats:
    """A float in each lane."""

    def __init__(self, w: Writer, reg: Reg) -> None:
        self.w, self.reg = w, reg

    def _reg(self, value: _Floats | float) -> Reg:
        return value.reg if isinstance(value, _Floats) else literal(value, self.reg.width)

    def _op(self, name: str, a: _Floats | float, b: _Floats | float) -> _Floats:
        return _Floats(self.w, self.w.op(name, self._reg(a), self._reg(b)))

    def __add__(self, other: _Floats | float) -> _Floats:
        return self._op("fadd", self, other)

    def __sub__(self, other: _Floats | float) -> _Floats:
        return self._op("fsub", self, other)

    def __rsub__(self, other: float) -> _Floats:
        return self._op("fsub", other, self)

    def __mul__(self, other: _Floats | float) -> _Floats:
        return self._op("fmul", self, other)

    def __rtruediv__(self, other: float) -> _Floats:
        return self._op("fdiv", other, self)

    def __neg__(self) -> _Floats:
        return _Floats(self.w, self.w.value(self.reg, f"fneg {self.reg}"))

    def __abs__(self) -> _Floats:
        return _Floats(self.w, self.w.intrinsic("fabs", self.reg))

    def fused(self, factor: _Floats | float, addend: _Floats | float) -> _Floats:
        return _Floats(self.w, self.w.intrinsic("fma", self.reg, *map(self._reg, (factor, addend))))

    def compared(self, how: str, other: _Floats | float) -> Reg:
        return self.w.compare(how, self.reg, self._reg(other))

    @property
    def bits(self) -> Reg:
        return self.w.cast("bitcast", self.reg, "i64")

    def with_bits(self, op: str, other: Reg | int) -> _Floats:
        return _Floats(self.w, self.w.cast("bitcast", self.w.op(op, self.bits, other), "double"))


class _Pair(NamedTuple):
    high: _Floats
    low: _Floats


class _Approximation(NamedTuple):
    value: _Pair
    error: _Floats | float
    """A bound on how far the pair is from the true value."""
    is_usual: Reg
    """The lanes for which that holds."""
    finish: Callable[[_Floats], _Floats] = lambda nearest: nearest
    """An exact step that gives the result."""


def _polynomial(x: _Floats, coefficients: Sequence[_Floats | float]) -> _Floats:
    """The constant comes first."""
    total = x.fused(coefficients[-1], coefficients[-2])
    for coefficient in coefficients[-3::-1]:
        total = total.fused(x, coefficient)
    return total


def _sum_with_product(constant: _Floats | float, a: _Floats, b: _Floats) -> _Pair:
    """The sum must be within a factor of two of the constant, so that their difference is exact."""
    high = a.fused(b, constant)
    return _Pair(high, a.fused(b, constant - high))


def _exp(x: _Floats) -> _Approximation:
    """With x = k ln 2 + r, it is 2**k (1 + r (1 + r (1/2 + r rest)))."""
    shifted = x.fused(1 / _LN2[0], _SHIFTER)
    k = shifted - _SHIFTER
    r = k.fused(-_LN2[0], x)
    rest = _polynomial(r, [1 / math.factorial(n) for n in range(3, 15)])
    high, low = _sum_with_product(0.5, r, rest)
    for _ in range(2):
        high, own = _sum_with_product(1.0, r, high)
        low = r.fused(low, own)
    value, scale = _Pair(high, high.fused(k * -_LN2[1], low)), x.w.op("shl", shifted.bits, 52)
    return _Approximation(
        value, 2.0**-59, abs(x).compared("olt", 700.0), lambda y: y.with_bits("add", scale)
    )


def _log(x: _Floats) -> _Approximation:
    """With x = 2**k m and s = (m - 1) / (m + 1), it is k ln 2 + 2 (s + s**3 / 3 + ...)."""
    w, origin = x.w, Const.of(math.sqrt(0.5)).bits
    moved = w.op("sub", x.bits, origin)
    m = x.with_bits("sub", w.op("and", moved, ~_MANTISSA))
    k = _Floats(w, w.to_float(w.op("ashr", moved, 52), is_small=True))
    above, below = m - 1.0, m + 1.0
    inverse = 1.0 / below
    s = above * inverse
    missed = (-s).fused(m - (below - 1.0), (-s).fused(below, above)) * inverse
    square = s * s
    tail = s * square * _polynomial(square, [2 / n for n in range(3, 25, 2)])
    whole = k * _SHORT_LN2[0]
    high = s.fused(2.0, whole)
    low = k.fused(_SHORT_LN2[1], s.fused(2.0, whole - high))
    low = missed.fused(square.fused(2.0, 2.0), low) + tail
    is_usual = w.op("and", x.compared("oge", 2.0**-1022), x.compared("olt", math.inf))
    return _Approximation(_Pair(high, low), abs(tail) * (6 * 2.0**-53), is_usual)


def _sine(x: _Floats, quarters: int = 0) -> _Approximation:
    """Of x plus so many quarters of a turn. With x = n pi/2 + r, it is the sine or cosine of r."""
    w, shifted = x.w, x.fused(2 / math.pi, _SHIFTER)
    n, quadrant = shifted - _SHIFTER, w.op("add", shifted.bits, quarters)
    near = n.fused(-_HALF_PI[0], x)
    r = n.fused(-_HALF_PI[1], near)
    r_low = n.fused(-_HALF_PI[1], near - r)
    square = r * r
    square_low = (r + r).fused(r_low, r.fused(r, -square))
    is_cosine = w.compare("ne", w.op("and", quadrant, 1), 0)

    def either(cosine: float, sine: _Floats | float) -> _Floats:
        other = sine.reg if isinstance(sine, _Floats) else sine
        return _Floats(w, w.select(is_cosine, literal(cosine, x.reg.width), other))

    terms = [
        either(*((-1) ** power / math.factorial(2 * power + odd) for odd in (0, 1)))
        for power in range(1, 10)
    ]
    rest = _polynomial(square, terms[1:])
    high, low = _sum_with_product(terms[0], square, rest)
    low = square_low.fused(rest, low) + either(0.0, float(Fraction(1 / 6) - Fraction(1, 6)))
    series, own = _sum_with_product(1.0, square, high)
    series_low = square.fused(low, square_low.fused(high, own))
    factor, factor_low = either(1.0, r), either(0.0, r_low)
    high = factor * series
    low = factor.fused(series_low, factor_low.fused(series, factor.fused(series, -high)))
    is_usual = w.op("and", abs(x).compared("olt", 1e5), abs(r).compared("ogt", 2.0**-20))
    error, sign = (
        square * square * abs(rest * factor) * (3 * 2.0**-53),
        w.op("shl", w.op("lshr", quadrant, 1), 63),
    )
    return _Approximation(_Pair(high, low), error, is_usual, lambda y: y.with_bits("xor", sign))


_FUNCTIONS: dict[str, tuple[Callable[[_Floats], _Approximation], float]] = {
    "exp": (_exp, 0.52),
    "log": (_log, 0.55),
    "sin": (_sine, 0.57),
    "cos": (lambda x: _sine(x, quarters=1), 0.57),
}
"""With libm's error in units of the last place. glibc's source gives 0.511, 0.54 and 0.55."""


def can_estimate(name: str) -> bool:
    return name in _FUNCTIONS and host().has_fused_multiply and host().has_glibc_accuracy


def estimated(w: Writer, name: str, x: Reg) -> tuple[Reg, Reg]:
    """The results, and the lanes in which they are sure to be libm's."""
    function, most_error = _FUNCTIONS[name]
    (high, low), error, is_usual, finish = function(_Floats(w, x))
    nearest = high + low
    farthest, size = abs(high - nearest + low) + error, abs(nearest)
    is_clear = farthest.fused(0.5 / (1 - most_error), size).compared("oeq", size)
    # The float below a power of two is only half a unit away.
    is_inside = w.compare("ne", w.op("and", nearest.bits, _MANTISSA), 0)
    return finish(nearest).reg, w.op("and", w.op("and", is_clear, is_inside), is_usual)
