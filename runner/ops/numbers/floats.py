"""Float algorithms that take several machine operations to give CPython's bits."""

import os
from collections.abc import Sequence
from functools import reduce

from runner.ir.builder import Builder, Term

_SPLITTER = 2.0**27 + 1
_EXPONENT = 0x7FF << 52
_POW_IS_NEAR = "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
"""glibc's pow errs by less than 0.52 of a unit in the last place, for results near enough to 1."""


def is_nan(x: Term) -> Term:
    return x.ne(x)


def _halves(x: Term) -> tuple[Term, Term]:
    scaled = x * _SPLITTER
    high = scaled - (scaled - x)
    return high, x - high


def exact_product(x: Term, y: Term) -> tuple[Term, Term]:
    """The rounded product and its error (Dekker), barring overflow and underflow."""
    product = x * y
    (xh, xl), (yh, yl) = _halves(x), _halves(y)
    return product, ((xh * yh - product) + xh * yl + xl * yh) + xl * yl


def exact_sum(x: Term, y: Term) -> tuple[Term, Term]:
    total = x + y
    seen = total - x
    return total, (x - (total - seen)) + (y - seen)


def _near_tie(rounded: Term, error: Term, margin: float) -> Term:
    """Whether a positive result is within `margin` units in the last place of a tie."""
    # The unit is that of the float just below, which differs at a power of two.
    unit = ((rounded.as_word() - 1) & _EXPONENT).op("from_bits") * 2.0**-52
    return abs(error) > unit * (0.5 - margin)


def power(b: Builder, x: Term, y: Term) -> Term:
    """libm's pow. A square is a product, unless it is so near a tie that pow may differ."""
    if y.constant != 2.0 or not _POW_IS_NEAR:
        return x.op("pow", y)
    square, error = exact_product(x, x)
    result = b.variable(square)
    moderate = (square > 2.0**-100) & (square < 2.0**100)
    with b.when((~moderate | _near_tie(square, error, 0.02)) & x.ne(0.0)):
        result.set(x.op("pow", y))
    return result


def norm(b: Builder, coordinates: Sequence[Term]) -> Term:
    """`math.hypot`. CPython's is correctly rounded except very near a tie."""
    total, low = exact_product(coordinates[0], coordinates[0])
    for x in coordinates[1:]:
        square, error = exact_product(x, x)
        total, carry = exact_sum(total, square)
        low = low + (error + carry)
    root = total.op("sqrt")
    square, error = exact_product(root, root)
    result, missed = exact_sum(root, (((total - square) - error) + low) / (root * 2.0))
    zero = reduce(Term.__and__, [x.eq(0.0) for x in coordinates])
    moderate = (total > 2.0**-600) & (total < 2.0**600)
    b.check(~zero & (~moderate | _near_tie(result, missed, 2.0**-20)))
    return zero.choose(0.0, result)


def to_decimals(b: Builder, x: Term, places: int) -> Term:
    """`round(x, places)` for 0 to 22 places, where 10**places is a float exactly."""
    scale = b.term(10.0**places)
    scaled, error = exact_product(x, scale)
    b.check(~(abs(scaled) < 2.0**51))
    false_tie = abs(scaled - scaled.op("rint")).eq(0.5) & error.ne(0.0)
    nearest = false_tie.choose(scaled + b.op("copysign", 0.5, error), scaled.op("rint"))
    return (nearest / scale).op("copysign", x)


def _truncated_remainder(b: Builder, x: Term, y: Term) -> Term:
    """C's fmod, without the call where the quotient is small enough to be exact."""
    quotient = (x / y).op("trunc")
    product, error = exact_product(quotient, y)
    rest = (x - product) - error
    result = b.variable(rest.op("copysign", x))
    moderate = (abs(quotient) < 2.0**50) & (abs(y) > 2.0**-400) & (abs(y) < 2.0**400)
    overshot = rest.ne(0.0) & (rest < 0.0).ne(x < 0.0)
    with b.when(~moderate | overshot):
        result.set(x.op("fmod", y))
    return result


def divide_with_remainder(b: Builder, x: Term, y: Term) -> tuple[Term, Term]:
    """`divmod` of floats, step for step as CPython and NumPy both take it."""
    rest = _truncated_remainder(b, x, y)
    quotient = (x - rest) / y
    b.check(~(quotient.op("finite") & y.op("finite")))
    wrong_side = rest.ne(0.0) & (rest < 0.0).ne(y < 0.0)
    quotient = wrong_side.choose(quotient - 1.0, quotient)
    rest = wrong_side.choose(rest + y, rest.eq(0.0).choose(b.op("copysign", 0.0, y), rest))
    floor = quotient.op("floor")
    floor = (quotient - floor > 0.5).choose(floor + 1.0, floor)
    return quotient.eq(0.0).choose(b.op("copysign", 0.0, x / y), floor), rest
