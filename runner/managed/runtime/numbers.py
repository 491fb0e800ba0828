"""Arithmetic on ints and floats. A routine gives `MISSING` where CPython must say what happens."""

from runner.managed.runtime import libc
from runner.managed.runtime.bigints import (
    HASH_MODULUS,
    big_bitwise,
    big_divide,
    big_left_shift,
    big_product,
    big_right_shift,
    big_sum,
    bits_in,
    combined,
    from_signed,
    order_of_ints,
)
from runner.managed.runtime.control import poll
from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    FALSE,
    INSTANCE,
    MISSING,
    TRUE,
    float_in,
    is_finite,
    is_float,
    is_int,
    is_kind,
    is_small,
    tag,
    untag,
)
from runner.managed.runtime.sequences import ENUM_VALUE
from runner.managed.runtime.state import INT_LIKE, flags_of
from runner.managed.runtime.subset import (
    Value,
    Words,
    below,
    bits_of,
    fused,
    inline,
    product_overflows,
    rounded_down,
    scratch,
    shift_down,
    signed_quotient,
    signed_remainder,
    square_root,
    with_bits,
)
from runner.managed.runtime.vocabulary import (
    ADD,
    AND,
    DIV,
    FLOOR_DIV,
    LEFT,
    MOD,
    MUL,
    OR,
    POW,
    RIGHT,
    SUB,
    XOR,
)

UNORDERED, UNDECIDED = 2, 3
_MOST_FACTORS = 8.0
"""Up to this power, multiplying with twice the digits is quicker than the library."""
LONG_BITS = 64_000
"""Past this, CPython's faster way to multiply makes up for its narrower digits."""


@inline
def as_number(value: Value) -> Value:
    """The int or float that a value counts as, if any."""
    if is_int(value) or is_float(value):
        return value
    if value in (TRUE, FALSE):
        return tag(int(value == TRUE))
    if is_kind(value, INSTANCE) and flags_of(value) & INT_LIKE:
        return Words(value)[ENUM_VALUE]
    return MISSING


@inline
def is_exact_in_float(value: Value) -> bool:
    return is_small(value) and below(untag(value) + 2**53, 2**54)


@inline
def small_quotient(a: int, b: int) -> int:
    quotient = signed_quotient(a, b)
    return quotient - int(a ^ b < 0 and quotient * b != a)


@inline
def small_remainder(a: int, b: int) -> int:
    remainder = signed_remainder(a, b)
    return remainder + b if remainder and remainder ^ b < 0 else remainder


def int_operation(operator: int, a: Value, b: Value) -> Value:
    are_small = is_small(a & b)
    if operator in (ADD, SUB):
        if are_small:
            return from_signed(untag(a) + (untag(b) if operator == ADD else -untag(b)))
        return big_sum(a, b, operator == SUB)
    if operator == MUL:
        if are_small and not product_overflows(untag(a), untag(b)):
            return from_signed(untag(a) * untag(b))
        return big_product(a, b) if min(bits_in(a), bits_in(b)) < LONG_BITS else MISSING
    if operator in (AND, OR, XOR):
        if are_small:
            return tag(combined(operator, untag(a), untag(b)))
        return big_bitwise(operator, a, b)
    if operator in (FLOOR_DIV, MOD) and b != tag(0):
        if are_small and operator == MOD:
            return tag(small_remainder(untag(a), untag(b)))
        if are_small:
            return from_signed(small_quotient(untag(a), untag(b)))
        results = scratch(2)
        big_divide(a, b, results)
        return results[int(operator == MOD)]
    if operator == DIV and is_exact_in_float(a) and is_exact_in_float(b) and b != tag(0):
        return from_float(float(untag(a)) / float(untag(b)))
    if not (is_small(b) and below(untag(b), 2**24)):
        return MISSING
    if operator == LEFT:
        return big_left_shift(a, untag(b))
    if operator == RIGHT:
        return tag(untag(a) >> min(untag(b), 63)) if are_small else big_right_shift(a, untag(b))
    if operator == POW and bits_in(a) * untag(b) < LONG_BITS:
        return int_power(a, untag(b))
    return MISSING


def int_power(base: Value, exponent: int) -> Value:
    result = base if exponent & 1 else tag(1)
    while exponent := exponent >> 1:
        base = int_operation(MUL, base, base)
        if exponent & 1:
            result = int_operation(MUL, result, base)
    return result


@inline
def signed_like(size: float, sign: float) -> float:
    return with_bits(bits_of(abs(size)) | bits_of(sign) & -(2**63))


@inline
def unless_near_tie(result: float, error: float, x: float, y: float) -> float:
    """The library's `pow` is all but correctly rounded, so it can differ only near a tie."""
    is_clear = result + error * 1.125 == result and 1e-200 < result < 1e200
    return result if is_clear else libc.pow(abs(x), y)


@inline
def squared(x: float) -> float:
    return unless_near_tie(x * x, fused(x, x, -(x * x)), x, 2.0)


@inline
def positive_power(x: float, y: float) -> float:
    if y == 0.5 and x > 1e-200:
        root = square_root(x)
        return unless_near_tie(root, fused(-root, root, x) / (2.0 * root), x, y)
    if not (2.0 <= y <= _MOST_FACTORS and y == rounded_down(y)):
        return libc.pow(x, y)
    high, low = x, 0.0
    for _ in range(int(y) - 1):
        high, low = high * x, fused(high, x, -(high * x)) + low * x
    return unless_near_tie(high + low, low - (high + low - high), x, y)


def float_operation(operator: int, x: float, y: float) -> Value:
    if operator in (ADD, SUB, MUL):
        return from_float(x + y if operator == ADD else x - y if operator == SUB else x * y)
    if operator == DIV:
        return from_float(x / y) if y != 0.0 else MISSING
    if not (is_finite(x) and is_finite(y)):
        return MISSING
    if operator == POW and (x >= 0.0 or y == rounded_down(y)):
        result = positive_power(abs(x), y)
        if bits_of(x) < 0 and libc.fmod(abs(y), 2.0) == 1.0:
            result = -result
        return from_float(result) if is_finite(result) else MISSING
    if operator not in (MOD, FLOOR_DIV) or y == 0.0:
        return MISSING
    remainder = x if abs(x) < abs(y) else libc.fmod(x, y)
    quotient = (x - remainder) / y
    if remainder == 0.0:
        remainder = signed_like(0.0, y)
    elif (y < 0.0) != (remainder < 0.0):
        remainder, quotient = remainder + y, quotient - 1.0
    if operator == MOD:
        return from_float(remainder)
    if quotient == 0.0:
        return from_float(signed_like(0.0, x / y))
    floor = rounded_down(quotient)
    return from_float(floor + 1.0 if quotient - floor > 0.5 else floor)


@inline
def has_double(number: Value) -> bool:
    return is_small(number) or is_float(number)


@inline
def double_of(number: Value) -> float:
    return float(untag(number)) if is_small(number) else float_in(number)


def number_operation(operator: int, a: Value, b: Value) -> Value:
    if is_int(a) and is_int(b):
        if not is_small(a & b):
            poll()
        return int_operation(operator, a, b)
    if has_double(a) and has_double(b):
        return float_operation(operator, double_of(a), double_of(b))
    return MISSING


def order_of_numbers(a: Value, b: Value) -> int:
    """-1, 0, 1, `UNORDERED` for a NaN, or `UNDECIDED`."""
    if is_int(a) and is_int(b):
        order = int(a > b) - int(a < b) if is_small(a & b) else order_of_ints(a, b)
        return int(order > 0) - int(order < 0)
    if not (has_double(a) and has_double(b)):
        return UNDECIDED
    x, y = double_of(a), double_of(b)
    if x == y:
        return UNDECIDED if abs(x) >= 2.0**53 and is_small(a | b) else 0
    return -1 if x < y else 1 if x > y else UNORDERED


def hash_of_float(x: float) -> int:
    """For any float but a NaN."""
    if abs(x) < 2.0**53 and x == float(int(x)) and x != -1.0:
        return int(x)
    if not is_finite(x):
        return 314159 if x > 0.0 else -314159
    exponent, digits = bits_of(x) >> 52 & 0x7FF, bits_of(x) & 2**52 - 1
    if exponent:
        digits |= 2**52
    turn = small_remainder(max(exponent, 1) - 1075, 61)
    hashed = (digits << turn & HASH_MODULUS) | shift_down(digits, 61 - turn)
    hashed = -hashed if x < 0.0 else hashed
    return -2 if hashed == -1 else hashed
