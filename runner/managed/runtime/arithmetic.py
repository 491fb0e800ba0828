"""The builtins that take numbers, and those of `math`."""

import math

from runner.managed.marks import speeds_up, stands_for
from runner.managed.runtime import libc
from runner.managed.runtime.bigints import big_divide, bits_in, from_signed, is_negative, limbs_of
from runner.managed.runtime.control import refuse
from runner.managed.runtime.decimals import MOST_PLACES, parsed, power_of_ten, scaled
from runner.managed.runtime.exact_decimals import is_exact_decimal
from runner.managed.runtime.forward import ask, call_special
from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    BYTES,
    INSTANCE,
    MISSING,
    NONE,
    STR,
    Big,
    Sequence,
    Text,
    float_in,
    is_finite,
    is_float,
    is_int,
    is_kind,
    is_small,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.numbers import (
    LONG_BITS,
    as_number,
    double_of,
    has_double,
    int_operation,
    number_operation,
    signed_like,
)
from runner.managed.runtime.operators import (
    absolute,
    multiply,
    product_modulo,
    shift_left,
    subtract,
)
from runner.managed.runtime.sequences import pair, sequence_of, tuple_of
from runner.managed.runtime.state import member
from runner.managed.runtime.subset import (
    Value,
    Words,
    below,
    bits_of,
    fused,
    inline,
    ones,
    rare,
    rounded_down,
    rounded_to_even,
    scratch,
    square_root,
    trailing_zeros,
    with_bits,
)
from runner.managed.runtime.vocabulary import FLOOR_DIV, LEFT, MOD, MUL, POW, SUB, helper, special

_WHOLE = 2.0**62
_LONG_DIVISOR = 128
"""In bits. Past this, CPython's way of finding one takes fewer divisions."""
_NAN, _PI = math.nan, math.pi


@inline
def int_of(value: Value) -> Value:
    return value if is_small(value) else other_int(value)


@rare
def other_int(value: Value) -> Value:
    if is_float(value) and abs(float_in(value)) < _WHOLE:
        return tag(int(float_in(value)))
    if kind_of(value) in (STR, BYTES) and (number := parsed(Text(value), False)):
        return number
    if is_kind(value, INSTANCE) and member(value, special("__int__")):
        value = call_special(special("__int__"), value, MISSING, MISSING)
        if not is_int(value):
            refuse(value)
    number = as_number(value)
    return number if number and is_int(number) else ask(helper(int), value, MISSING)


def float_of(value: Value) -> Value:
    if kind_of(value) in (STR, BYTES) and (number := parsed(Text(value), True)):
        return number
    if is_kind(value, INSTANCE) and member(value, special("__float__")):
        value = call_special(special("__float__"), value, MISSING, MISSING)
        if not is_float(value):
            refuse(value)
    if is_small(value):
        return from_float(float(untag(value)))
    return value if is_float(value) else ask(helper(float), value, MISSING)


@inline
def whole(x: float) -> Value:
    return tag(int(x)) if abs(x) < _WHOLE else MISSING


@speeds_up("math.floor")
@inline
def floor(x: float, /) -> Value:
    return whole(rounded_down(x))


@speeds_up("math.ceil")
@inline
def ceiling(x: float, /) -> Value:
    return whole(-rounded_down(-x))


@speeds_up("math.trunc")
@inline
def truncated(x: float, /) -> Value:
    return whole(x)


@speeds_up("round")
def rounded(number: Value, ndigits: Value = NONE) -> Value:
    if is_exact_decimal(number):
        return call_special(special("__round__"), number, ndigits, MISSING)
    if not is_float(number):
        return number if is_small(number) and ndigits == NONE else MISSING
    x = float_in(number)
    if ndigits == NONE:
        return whole(rounded_to_even(x))
    if not (is_small(ndigits) and below(untag(ndigits), MOST_PLACES + 1)):
        return MISSING
    units = scaled(x, untag(ndigits))
    if not below(units, 2**53):
        return MISSING
    return from_float(signed_like(float(units) / float(power_of_ten(untag(ndigits))), x))


@speeds_up("divmod")
def quotient_and_remainder(a: Value, b: Value, /) -> Value:
    if is_int(a) and is_int(b) and not is_small(a & b) and b != tag(0):
        results = scratch(2)
        big_divide(a, b, results)
        return pair(results[0], results[1])
    quotient = number_operation(FLOOR_DIV, a, b)
    return pair(quotient, number_operation(MOD, a, b)) if quotient else MISSING


@inline
def is_natural(value: Value) -> bool:
    return value > 0 if is_small(value) else is_int(value) and not is_negative(Big(value))


@speeds_up("pow")
def power(base: Value, exp: Value, mod: Value = NONE) -> Value:
    if mod == NONE:
        return number_operation(POW, base, exp)
    if not (is_int(base) and is_natural(mod) and mod != tag(0)):
        return MISSING
    if not is_natural(exp):
        return inverse_of(base, mod) if exp == tag(-1) else MISSING
    if bits_in(mod) > LONG_BITS // 2:
        return MISSING
    base, result = int_operation(MOD, base, mod), int_operation(MOD, tag(1), mod)
    for place in range(bits_in(exp) - 1, -1, -1):
        result = times_modulo(result, result, mod)
        limb = untag(exp) if is_small(exp) else limbs_of(Big(exp))[place // 64]
        if limb >> place % 64 & 1:
            result = times_modulo(result, base, mod)
    return result


def inverse_of(number: Value, modulus: Value) -> Value:
    a, b, results = int_operation(MOD, number, modulus), modulus, scratch(2)
    factor, next_factor = tag(1), tag(0)
    while b != tag(0):
        if is_small(a & b):
            results[0], results[1] = tag(untag(a) // untag(b)), tag(untag(a) % untag(b))
        else:
            big_divide(a, b, results)
        step = multiply(results[0], next_factor, MUL)
        a, b, factor, next_factor = b, results[1], next_factor, subtract(factor, step, SUB)
    return int_operation(MOD, factor, modulus) if a == tag(1) else MISSING


@speeds_up("float.as_integer_ratio")
def integer_ratio(x: float, /) -> Value:
    bits, exponent = bits_of(x), (bits_of(x) >> 52 & 0x7FF) - 1075
    if x == 0.0:
        return pair(tag(0), tag(1))
    if exponent in (-1075, 0x7FF - 1075):
        return MISSING
    digits = bits & 2**52 - 1 | 2**52
    zeros = trailing_zeros(digits)
    top, exponent = tag(-(digits >> zeros) if bits < 0 else digits >> zeros), exponent + zeros
    up, down = tag(max(exponent, 0)), tag(max(-exponent, 0))
    return pair(shift_left(top, up, LEFT), shift_left(tag(1), down, LEFT))


@inline
def times_modulo(a: Value, b: Value, modulus: Value) -> Value:
    if is_small(modulus):
        return product_modulo(a, b, tag(0), modulus)
    return number_operation(MOD, int_operation(MUL, a, b), modulus)


@speeds_up("int.bit_length")
def bit_length(number: Value, /) -> Value:
    return tag(bits_in(number)) if is_int(number) else MISSING


@speeds_up("int.bit_count")
def bit_count(number: int, /) -> int:
    return ones(abs(number))


@speeds_up("math.gcd")
def common_divisor(a: Value, b: Value = MISSING, c: Value = MISSING, /) -> Value:
    if c:
        a = common_divisor(a, c, MISSING)
    if not (a and b and is_int(a) and is_int(b)) or min(bits_in(a), bits_in(b)) > _LONG_DIVISOR:
        return MISSING
    while not is_small(a & b):
        if b == tag(0):
            return absolute(a)
        a, b = b, int_operation(MOD, a, b)
    return from_signed(common_divisor_of_words(abs(untag(a)), abs(untag(b))))


@inline
def common_divisor_of_words(x: int, y: int) -> int:
    """One division makes them alike in size. Stein's method then needs no more."""
    x, y = min(x, y), max(x, y)
    if not (x and (y := y % x)):
        return x if x else y
    twos = trailing_zeros(x | y)
    x, y = x >> trailing_zeros(x), y >> trailing_zeros(y)
    while gap := x - y:
        x, y = min(x, y), abs(gap) >> trailing_zeros(gap)
    return x << twos


@speeds_up("math.isqrt")
def whole_root(number: int, /) -> Value:
    if number < 0:
        return MISSING
    root = int(square_root(float(number)))
    root -= int(root * root > number)
    return tag(root + int((root + 1) * (root + 1) <= number))


@speeds_up("math.isfinite")
@inline
def finite(x: float, /) -> bool:
    return is_finite(x)


@speeds_up("math.isnan")
@inline
def not_a_number(x: float, /) -> bool:
    return x != x


@speeds_up("math.isinf")
@inline
def infinite(x: float, /) -> bool:
    return abs(x) == float("inf")


@speeds_up("math.sqrt")
@inline
def root_of(x: float, /) -> float:
    return square_root(x)


@speeds_up("math.fabs")
@inline
def size_of_float(x: float, /) -> float:
    return abs(x)


@speeds_up("math.copysign")
@inline
def copy_sign(x: float, y: float, /) -> float:
    if y != y:  # The sign of a NaN depends on how it was compiled.
        refuse(from_float(y))
    return signed_like(x, y)


@speeds_up("math.radians")
@inline
def radians(x: float, /) -> float:
    return x * (_PI / 180.0)


@speeds_up("math.degrees")
@inline
def degrees(x: float, /) -> float:
    return x * (180.0 / _PI)


@speeds_up("math.atan2")
def angle_of(y: float, x: float, /) -> float:
    return libc.atan2(y, x) if is_finite(x) and is_finite(y) and y != 0.0 else _NAN


@speeds_up("math.pow")
def float_power(x: float, y: float, /) -> float:
    return libc.pow(x, y) if is_finite(x) and is_finite(y) else _NAN


@speeds_up("math.log")
@inline
def logarithm(x: float, base: Value = MISSING, /) -> float:
    if not base:
        return libc.log(x)
    is_usual = has_double(base) and double_of(base) > 0.0
    return libc.log(x) / libc.log(double_of(base)) if is_usual else _NAN


@speeds_up("math.hypot")
def hypotenuse(x: Value, y: Value = MISSING, z: Value = MISSING, /) -> Value:
    coordinates = scratch(3)
    coordinates[0], coordinates[1], coordinates[2] = x, y, z
    return norm_of(coordinates, Words(0), 3 if z else 2 if y else 1)


@speeds_up("math.dist")
def distance(a: Sequence, b: Sequence, /) -> Value:
    """CPython is asked with plain tuples, since a named one would halt."""
    result = norm_of(a.items, b.items, a.size) if a.size == b.size else MISSING
    return result if result else ask(helper(math.dist), tuple_of(a), tuple_of(b))


for _name in ("exp", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "tanh", "erf"):
    speeds_up(f"math.{_name}")(getattr(libc, _name))


def norm_of(coordinates: Words, others: Words, count: int) -> Value:
    """The correctly rounded distance, if it is far enough from a tie for CPython to agree."""
    total, error = 0.0, 0.0
    for at in range(count):
        a, b = coordinates[at], others[at] if others else tag(0)
        if not (has_double(a) and has_double(b)):
            return MISSING
        x = double_of(a) - double_of(b)
        square, before = x * x, total
        total += square
        error += fused(x, x, -square) + (min(before, square) - (total - max(before, square)))
    if not 1e-200 < total < 1e200 or count > 100:
        return MISSING
    root = square_root(total)
    rest = (fused(-root, root, total) + error) / (2.0 * root)
    return from_float(root + rest) if root + rest * 1.0001 == root + rest * 0.9999 else MISSING


@stands_for("math.fsum")
def exact_sum(iterable: Value, /) -> Value:
    """`math.fsum` of finite terms: partial sums that do not overlap, then one rounding."""
    terms, partials, count = sequence_of(iterable), scratch(64), 0
    for number in range(terms.size):
        if not (has_double(terms.items[number]) and abs(double_of(terms.items[number])) < 1e290):
            return ask(helper(math.fsum), terms, MISSING)
        x, kept = double_of(terms.items[number]), 0
        for at in range(count):
            y = with_bits(partials[at])
            if abs(x) < abs(y):
                x, y = y, x
            low, x = y - ((x + y) - x), x + y
            if low != 0.0:
                partials[kept], kept = bits_of(low), kept + 1
        partials[kept], count = bits_of(x), kept + int(x != 0.0)
    high, low = 0.0, 0.0
    while count and low == 0.0:
        count -= 1
        y = with_bits(partials[count])
        high, low = high + y, y - ((high + y) - high)
    is_tie = low != 0.0 and low * 2.0 == (high + low * 2.0) - high
    if count and is_tie and (low < 0.0) == (partials[count - 1] < 0):
        high += low * 2.0
    return from_float(high)
