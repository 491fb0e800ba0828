"""Numbers to their digits and back, with CPython's rounding. It is asked for the rare cases."""

from runner.managed.runtime.bigints import from_signed, from_unsigned
from runner.managed.runtime.capi import PyOS_string_to_double
from runner.managed.runtime.forward import ask
from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    MISSING,
    NONE,
    STR,
    STR_HEAD,
    Text,
    float_in,
    is_kind,
    tag,
    untag,
)
from runner.managed.runtime.strings import (
    ascii_text,
    copied_text,
    is_ascii,
)
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    Value,
    below,
    bits_of,
    high_product,
    inline,
    scratch,
    shift_down,
)
from runner.managed.runtime.vocabulary import helper

ROOM = 192
MOST_PLACES, MOST_WIDTH = 15, 120
_DIGITS = "0123456789abcdef"


@inline
def power_of_ten(exponent: int) -> int:
    """Up to the eighteenth."""
    low = (
        (10 if exponent & 1 else 1) * (100 if exponent & 2 else 1) * (10**4 if exponent & 4 else 1)
    )
    return low * (10**8 if exponent & 8 else 1) * (10**16 if exponent & 16 else 1)


@inline
def put_digits(end: int, number: int, base: int, least: int, comma: int) -> int:
    """Write backwards from `end`, and give the start."""
    count = 0
    while number or count < least:
        if comma and count and not count % 3:
            end -= 1
            Bytes(end)[0] = comma
        end, count = end - 1, count + 1
        Bytes(end)[0] = Bytes(_DIGITS)[number % base]
        number //= base
    return end


def signed_text(start: int, end: int, sign: int) -> Text:
    if sign:
        start -= 1
        Bytes(start)[0] = sign
    return ascii_text(start, end - start)


def int_text(number: int) -> Text:
    end = scratch(ROOM // WORD) + ROOM
    return signed_text(put_digits(end, abs(number), 10, 1, 0), end, ord("-") * int(number < 0))


def scaled(x: float, places: int) -> int:
    """`abs(x) * 10**places` rounded to even with no error, or -1 if that takes too many bits."""
    exponent, digits = bits_of(x) >> 52 & 0x7FF, bits_of(x) & 2**52 - 1 | 2**52
    shift, power = 1075 - exponent, power_of_ten(places)
    if abs(x) * float(power) >= 2.0**61 or not abs(x) < 2.0**51:
        return -1
    if shift > 120:
        return 0
    low, high = digits * power, high_product(digits, power)
    # One more bit is kept, which says whether half has been reached.
    shift -= 1
    if shift < 64:
        twice, is_exact = high << (64 - shift) | shift_down(low, shift), not low << (64 - shift)
    else:
        twice, is_exact = shift_down(high, shift - 64), not (low or high << 1 << (127 - shift))
    return (twice >> 1) + (twice & 1 & (twice >> 1 | int(not is_exact)))


def put_fixed(end: int, units: int, places: int, comma: int) -> int:
    power = power_of_ten(places)
    if places:
        end = put_digits(end, units % power, 10, places, 0) - 1
        Bytes(end)[0] = ord(".")
    return put_digits(end, units // power, 10, 1, comma)


def float_text(value: Value) -> Value:
    """A decimal of at most 15 digits that reads back as the float is its shortest form."""
    x, end = float_in(value), scratch(ROOM // WORD) + ROOM
    if (x == 0.0 or abs(x) >= 1e-4) and abs(x) < 1e8:
        units, places = int(abs(x) * 1e6 + 0.5), 6
        if float(units) / 1e6 == abs(x):
            while places > 1 and not units % 10:
                units, places = units // 10, places - 1
            sign = ord("-") * int(bits_of(x) < 0)
            return signed_text(put_fixed(end, units, places, 0), end, sign)
    if 0.01 <= abs(x) < 1e14 and (start := put_shortest(end, x)):
        return signed_text(start, end, ord("-") * int(x < 0.0))
    return ask(helper(repr), value, MISSING)


def magnitude_of(x: float) -> int:
    """The exponent of its first digit, if that is at least -2."""
    exponent, bound = -2, 0.1
    while abs(x) >= bound:
        exponent += 1
        bound = float(power_of_ten(exponent + 1))
    return exponent


def put_shortest(end: int, x: float) -> int:
    """The first of its roundings to 15, 16 and 17 digits that is within half a unit of it.

    Gives 0 for a tie, and for a power of two, whose lower neighbour is nearer.
    """
    digits, shift = bits_of(x) & 2**52 - 1 | 2**52, 1075 - (bits_of(x) >> 52 & 0x7FF)
    least = 14 - magnitude_of(x)
    for places in range(least, least + 3 * int(digits != 2**52)):
        power, whole = power_of_ten(places), 1 << shift
        rest = digits * power & whole - 1
        error = 2 * min(rest, whole - rest)
        if error in (whole, power):
            return 0
        if error < power:
            units = high_product(digits, power) << (64 - shift) | shift_down(digits * power, shift)
            units, kept = units + int(2 * rest > whole), places
            while kept > 1 and not units % 10:
                units, kept = units // 10, kept - 1
            return put_fixed(end, units, kept, 0)
    return 0


def put_scientific(end: int, x: float, precision: int) -> int:
    exponent = magnitude_of(x) if 0.01 <= abs(x) < 1e14 else ROOM
    units = scaled(x, precision - exponent) if below(precision - exponent, MOST_PLACES + 1) else 0
    if not 0 < units < power_of_ten(min(precision, 17) + 1):
        return 0
    end = put_digits(end, abs(exponent), 10, 2, 0) - 2
    Bytes(end)[0], Bytes(end)[1] = ord("e"), ord("-") if exponent < 0 else ord("+")
    return put_fixed(end, units, precision, 0)


def parsed(text: Text, as_float: bool) -> Value:
    """Digits with a sign and a point. A quotient of two exact floats is correctly rounded."""
    start, stop, data = 0, text.size, text.data
    if not is_ascii(text):
        return MISSING
    while start < stop and data[stop - 1] in (ord(" "), ord("\n")):
        stop -= 1
    while start < stop and data[start] == ord(" "):
        start += 1
    negative = start < stop and data[start] == ord("-")
    units, digits, places = 0, 0, -1
    for at in range(start + int(negative), stop):
        if below(data[at] - ord("0"), 10):
            units, digits = units * 10 + data[at] - ord("0"), digits + 1
            places += int(places >= 0)
        elif data[at] == ord(".") and as_float and places < 0:
            places = 0
        else:
            return MISSING
    if not 0 < digits <= (MOST_PLACES if as_float else 18):
        return MISSING
    if not as_float:
        return from_signed(-units if negative else units)
    number = float(units) / float(power_of_ten(max(places, 0)))
    return from_float(-number if negative else number)


def parsed_in_base(text: Value, base: Value) -> Value:
    """For bare binary or hexadecimal digits that fit a word. Otherwise None."""
    if not (is_kind(text, STR) and is_ascii(Text(text)) and base in (tag(2), tag(16))):
        return NONE
    bits, number = 1 if base == tag(2) else 4, 0
    for at in range(min(Text(text).size, 64)):
        code = Text(text).data[at]
        digit = code - ord("0") if code <= ord("9") else (code | 32) - ord("a") + 10
        if not below(digit, untag(base)) or (code > ord("9") and digit < 10):
            return NONE
        number = number << bits | digit
    return from_unsigned(number) if 0 < Text(text).size * bits <= 64 else NONE


def decimal_value(text: Text) -> float:
    """For a numeral that is known to be well formed."""
    if number := parsed(text, True):
        return float_in(number)
    ended = copied_text(STR_HEAD, text.data, text.size)
    ended.data[text.size] = 0
    return PyOS_string_to_double(ended.data, 0, 0)
