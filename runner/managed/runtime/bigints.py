"""Ints of any size. Each routine takes small ones too, and gives a small one where that fits."""

from runner.managed.runtime.heap import allocate_leaf
from runner.managed.runtime.layout import (
    BIG_HEAD,
    LARGEST_SMALL,
    NEGATIVE,
    Big,
    fits,
    is_small,
    tag,
    untag,
)
from runner.managed.runtime.subset import (
    WORD,
    Value,
    Words,
    below,
    high_product,
    inline,
    leading_zeros,
    rare,
    rotated,
    scratch,
    shift_down,
    size_of,
    wide_quotient,
)
from runner.managed.runtime.vocabulary import AND, OR

HASH_MODULUS = 2**61 - 1


@inline
def limbs_of(big: Big) -> Words:
    return Words(big + size_of(Big))


@inline
def is_negative(big: Big) -> bool:
    return big.head & NEGATIVE != 0


@inline
def new_big(size: int, negative: bool) -> Big:
    big = Big(allocate_leaf(size_of(Big) + size * WORD))
    big.head, big.size = BIG_HEAD | (NEGATIVE if negative else 0), size
    return big


@inline
def widened(value: Value, room: Words) -> Big:
    """A small int is spelt out in the three words of `room`."""
    if not is_small(value):
        return Big(value)
    number, big = untag(value), Big(room)
    big.head, big.size = NEGATIVE if number < 0 else 0, int(number != 0)
    limbs_of(big)[0] = abs(number)
    return big


def trimmed(big: Big) -> Value:
    size, limbs = big.size, limbs_of(big)
    while size and not limbs[size - 1]:
        size -= 1
    big.size = size
    if not size:
        return tag(0)
    if size == 1 and below(limbs[0], LARGEST_SMALL + 1 + int(is_negative(big))):
        return tag(-limbs[0] if is_negative(big) else limbs[0])
    return big


@rare
def one_limb(magnitude: int, negative: bool) -> Value:
    big = new_big(1, negative)
    limbs_of(big)[0] = magnitude
    return big


@inline
def from_signed(number: int) -> Value:
    return tag(number) if fits(number) else one_limb(abs(number), number < 0)


@inline
def from_unsigned(number: int) -> Value:
    return tag(number) if below(number, LARGEST_SMALL + 1) else one_limb(number, False)


@inline
def low_bits(value: Value) -> int:
    """The last 64 bits of an int, in two's complement."""
    if is_small(value):
        return untag(value)
    return -limbs_of(Big(value))[0] if is_negative(Big(value)) else limbs_of(Big(value))[0]


def order_of_magnitudes(a: Big, b: Big) -> int:
    if a.size != b.size:
        return a.size - b.size
    for at in range(a.size - 1, -1, -1):
        if limbs_of(a)[at] != limbs_of(b)[at]:
            return -1 if below(limbs_of(a)[at], limbs_of(b)[at]) else 1
    return 0


def order_of_ints(x: Value, y: Value) -> int:
    a, b = widened(x, scratch(3)), widened(y, scratch(3))
    if is_negative(a) != is_negative(b):
        return -1 if is_negative(a) else 1
    return order_of_magnitudes(b, a) if is_negative(a) else order_of_magnitudes(a, b)


@inline
def carry_of(a: int, b: int, total: int) -> int:
    return shift_down(a & b | (a | b) & ~total, 63)


def big_sum(x: Value, y: Value, subtracts: bool) -> Value:
    a, b = widened(x, scratch(3)), widened(y, scratch(3))
    negative, other_negative = is_negative(a), is_negative(b) != subtracts
    adds = negative == other_negative
    if (a.size < b.size) if adds else (order_of_magnitudes(a, b) < 0):
        a, b, negative = b, a, other_negative
    result = new_big(a.size + 1, negative)
    target, first, second, shorter = limbs_of(result), limbs_of(a), limbs_of(b), b.size
    flip = carry = 0 if adds else 1  # Subtracting is adding the complement, and one.
    for at in range(shorter):
        target[at] = limb = first[at] + (second[at] ^ -flip) + carry
        carry = carry_of(first[at], second[at] ^ -flip, limb)
    for at in range(shorter, a.size):
        target[at] = limb = first[at] - flip + carry
        carry = carry_of(first[at], -flip, limb)
    target[a.size] = carry - flip
    return trimmed(result)


def big_product(x: Value, y: Value) -> Value:
    a, b = widened(x, scratch(3)), widened(y, scratch(3))
    if a.size < b.size:
        a, b = b, a
    result, size = new_big(a.size + b.size, is_negative(a) != is_negative(b)), a.size
    if not b.size:
        return tag(0)
    for row in range(b.size):
        target, factor, carry = Words(limbs_of(result) + row * WORD), limbs_of(b)[row], 0
        for at in range(size):
            limb, before = limbs_of(a)[at], target[at] if row else 0
            low = limb * factor + carry
            carry = high_product(limb, factor) + int(below(low, carry))
            target[at] = low + before
            carry += int(below(low + before, before))
        target[size] = carry
    return trimmed(result)


def shifted_up(a: Big, bits: int) -> Big:
    """With one limb to spare, which may be zero."""
    whole, part = bits // 64, bits % 64
    result, carry = new_big(a.size + whole + 1, is_negative(a)), 0
    for at in range(whole):
        limbs_of(result)[at] = 0
    for at in range(a.size):
        limb = limbs_of(a)[at]
        limbs_of(result)[whole + at] = limb << part | carry
        carry = shift_down(shift_down(limb, 1), 63 - part)
    limbs_of(result)[whole + a.size] = carry
    return result


def shifted_down(a: Big, bits: int) -> Big:
    whole, part = bits // 64, bits % 64
    result = new_big(max(a.size - whole, 0), is_negative(a))
    for at in range(result.size):
        above = limbs_of(a)[whole + at + 1] if at + 1 < result.size else 0
        limbs_of(result)[at] = shift_down(limbs_of(a)[whole + at], part) | above << 1 << (63 - part)
    return result


def big_left_shift(x: Value, bits: int) -> Value:
    return trimmed(shifted_up(widened(x, scratch(3)), bits))


def big_right_shift(x: Value, bits: int) -> Value:
    a = widened(x, scratch(3))
    if is_negative(a):
        return inverted(big_right_shift(inverted(x), bits))
    return trimmed(shifted_down(a, bits))


def inverted(x: Value) -> Value:
    return big_sum(tag(-1), x, True)


def big_bitwise(operator: int, x: Value, y: Value) -> Value:
    a, b = widened(x, scratch(3)), widened(y, scratch(3))
    sign_a, sign_b = -int(is_negative(a)), -int(is_negative(b))
    sign, size = combined(operator, sign_a, sign_b), max(a.size, b.size) + 1
    if operator == AND:
        size = min(size if sign_a else a.size, size if sign_b else b.size)
    result = new_big(size, sign != 0)
    # A negative number is complemented on the way in and on the way out, each with its carry.
    carry_a, carry_b, carry = -sign_a, -sign_b, -sign
    for at in range(size):
        first = ((limbs_of(a)[at] if at < a.size else 0) ^ sign_a) + carry_a
        second = ((limbs_of(b)[at] if at < b.size else 0) ^ sign_b) + carry_b
        limbs_of(result)[at] = limb = (combined(operator, first, second) ^ sign) + carry
        carry_a, carry_b = carry_a & int(not first), carry_b & int(not second)
        carry &= int(not limb)
    return trimmed(result)


@inline
def combined(operator: int, a: int, b: int) -> int:
    return a & b if operator == AND else a | b if operator == OR else a ^ b


def big_divide(x: Value, y: Value, results: Words) -> None:
    """Leave the floor of the quotient and the remainder in `results`. `y` is not zero."""
    a, b = widened(x, scratch(3)), widened(y, scratch(3))
    differ = is_negative(a) != is_negative(b)
    quotient = new_big(max(a.size - b.size + 1, 0), differ)
    if a.size < b.size:
        remainder = x
    elif b.size == 1:
        divisor, rest = limbs_of(b)[0], 0
        for at in range(a.size - 1, -1, -1):
            limbs_of(quotient)[at] = digit = wide_quotient(rest, limbs_of(a)[at], divisor)
            rest = limbs_of(a)[at] - digit * divisor
        remainder = from_unsigned(rest)
        if is_negative(a):
            remainder = big_sum(tag(0), remainder, True)
    else:
        remainder = long_division(a, b, quotient)
    results[0], results[1] = trimmed(quotient), remainder
    if differ and remainder != tag(0):
        results[0] = big_sum(results[0], tag(1), True)
        results[1] = big_sum(remainder, y, False)


def long_division(a: Big, b: Big, quotient: Big) -> Value:
    """Schoolbook division, with each digit guessed from the top limbs. Gives the remainder."""
    size, shift = b.size, leading_zeros(limbs_of(b)[b.size - 1])
    rest, divisor = shifted_up(a, shift), limbs_of(shifted_up(b, shift))
    top = divisor[size - 1]
    for place in range(quotient.size - 1, -1, -1):
        window = Words(limbs_of(rest) + place * WORD)
        digit = wide_quotient(window[size], window[size - 1], top) if window[size] != top else -1
        borrow = 0
        for at in range(size):
            low = divisor[at] * digit + borrow
            borrow = high_product(divisor[at], digit) + int(below(low, borrow))
            borrow += int(below(window[at], low))
            window[at] -= low
        window[size] -= borrow
        while window[size]:  # The guess was too high, by two at most.
            digit, carry = digit - 1, 0
            for at in range(size):
                partial = window[at] + divisor[at]
                window[at] = partial + carry
                carry = int(below(partial, divisor[at])) | int(below(window[at], carry))
            window[size] += carry
        limbs_of(quotient)[place] = digit
    rest.size = size
    return trimmed(shifted_down(rest, shift))


def bits_in(x: Value) -> int:
    a = widened(x, scratch(3))
    return a.size * 64 - leading_zeros(limbs_of(a)[a.size - 1]) if a.size else 0


def hash_of_int(x: Value) -> int:
    a, hashed = widened(x, scratch(3)), 0
    for at in range(a.size - 1, -1, -1):
        # Modulo 2**61 - 1, a factor of 2**64 is one of 8.
        hashed = (rotated(hashed, 3) % HASH_MODULUS + limbs_of(a)[at] % HASH_MODULUS) % HASH_MODULUS
    hashed = -hashed if is_negative(a) else hashed
    return -2 if hashed == -1 else hashed
