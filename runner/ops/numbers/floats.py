"""Float algorithms that take several machine operations to give CPython's bits."""

import os
from collections.abc import Callable, Sequence
from functools import reduce

from runner.ir.builder import Builder, Term

_EXPONENT = 0x7FF << 52
_POW_IS_NEAR = "CS_GNU_LIBC_VERSION" in getattr(os, "confstr_names", ())
"""glibc's pow errs by less than 0.52 of a unit in the last place, for results near enough to 1."""


def is_nan(x: Term) -> Term:
    return x.ne(x)


def exact_product(x: Term, y: Term) -> tuple[Term, Term]:
    return x * y, x.op("product_error", y)


def exact_sum(x: Term, y: Term) -> tuple[Term, Term]:
    total = x + y
    seen = total - x
    return total, (x - (total - seen)) + (y - seen)


def _near_tie(rounded: Term, error: Term, margin: float) -> Term:
    """Whether a positive result is within `margin` units in the last place of a tie."""
    # The unit is that of the float just below, which differs at a power of two.
    unit = ((rounded.as_word() - 1) & _EXPONENT).op("from_bits") * 2.0**-52
    return abs(error) > unit * (0.5 - margin)


def _root(x: Term) -> tuple[Term, Term]:
    root = x.op("sqrt")
    square, error = exact_product(root, root)
    return root, ((x - square) - error) / (root * 2.0)


def _cube(x: Term) -> tuple[Term, Term]:
    square, error = exact_product(x, x)
    cube, other = exact_product(square, x)
    return exact_sum(cube, other + error * x)


def _fourth_power(x: Term) -> tuple[Term, Term]:
    square, error = exact_product(x, x)
    fourth, other = exact_product(square, square)
    return exact_sum(fourth, other + error * square * 2.0)


_POWERS: dict[float | None, Callable[[Term], tuple[Term, Term]]] = {
    0.5: _root,
    2.0: lambda x: exact_product(x, x),
    3.0: _cube,
    4.0: _fourth_power,
}
"""For each exponent, what gives the nearest float and its error."""


def power(b: Builder, x: Term, y: Term) -> Term:
    """libm's pow. It is not called for the usual exponents, unless near a tie."""
    if y.constant not in _POWERS or not _POW_IS_NEAR:
        return x.op("pow", y)
    rounded, error = _POWERS[y.constant](x)
    result, size = b.variable(rounded), abs(rounded)
    is_doubtful = ~((size > 2.0**-100) & (size < 2.0**100)) | _near_tie(size, error, 0.02)
    with b.when(is_doubtful & x.as_word().ne(0)):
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
