"""Numbers to text and back, in the usual forms. CPython is asked for the others."""

from runner.managed.marks import stands_for
from runner.managed.runtime.bigints import from_signed
from runner.managed.runtime.control import ascend, descend, refuse
from runner.managed.runtime.forward import ask, call_special
from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    INSTANCE,
    LIST,
    MISSING,
    OPAQUE,
    STR,
    TUPLE,
    List,
    Text,
    class_in,
    float_in,
    is_float,
    is_kind,
    is_sequence,
    is_small,
    kind_of,
    untag,
)
from runner.managed.runtime.numbers import double_of, is_exact_in_float
from runner.managed.runtime.sequences import append, new_list, sequence_of
from runner.managed.runtime.state import member
from runner.managed.runtime.string_methods import padded
from runner.managed.runtime.strings import (
    ascii_character,
    ascii_text,
    concatenated,
    empty_text,
    is_ascii,
    joined,
    search,
    substring,
)
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    Struct,
    Value,
    below,
    bits_of,
    each,
    high_product,
    inline,
    scratch,
    shift_down,
    size_of,
)
from runner.managed.runtime.vocabulary import helper, number_of, special

ROOM = 192
MOST_PLACES, MOST_WIDTH = 15, 120
_DIGITS = "0123456789abcdef"


class Spec(Struct):
    fill: int
    align: int
    sign: int
    width: int
    comma: int
    precision: int
    type: int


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


def from_method(name: int, value: Value, argument: Value) -> Value:
    text = call_special(name, value, argument, MISSING)
    if not is_kind(text, STR):
        refuse(text)
    return text


@inline
def has_method(value: Value, name: int) -> bool:
    return kind_of(value) in (INSTANCE, TUPLE) and member(value, name) != MISSING


def text_of(value: Value) -> Value:
    if is_kind(value, STR):
        return value
    if has_method(value, special("__str__")):
        return from_method(special("__str__"), value, MISSING)
    return ask(helper(str), value, MISSING) if kind_of(value) == OPAQUE else repr_of(value)


@stands_for("repr")
def repr_of(value: Value, /) -> Value:
    if is_small(value):
        return int_text(untag(value))
    if is_float(value):
        return float_text(value)
    if has_method(value, special("__repr__")):
        return from_method(special("__repr__"), value, MISSING)
    if not (is_sequence(value) and class_in(value) in (number_of(list), number_of(tuple))):
        return ask(helper(repr), value, MISSING)
    depth, pieces, is_list = descend(8), new_list(), kind_of(value) == LIST
    for item in each(value):
        append(pieces, repr_of(item))
    ascend(depth)
    inside = joined(ascii_text(Bytes(", "), 2), pieces.items, pieces.size)
    closing = ascii_text(Bytes(",)"), 2) if pieces.size == 1 else ascii_character(ord(")"))
    if is_list:
        closing = ascii_character(ord("]"))
    opening = ascii_character(ord("[") if is_list else ord("("))
    return concatenated(concatenated(opening, inside), closing)


@inline
def code_or_zero(text: Text, at: int) -> int:
    return text.data[at] if at < text.size else 0


def read_sizes(spec: Spec, text: Text, at: int, takes_comma: bool) -> int:
    """Read a width, a comma, a precision and a type. Gives the position after them."""
    spec.width, spec.comma, spec.precision = 0, 0, -1
    while below(digit := code_or_zero(text, at) - ord("0"), 10) and spec.width <= MOST_WIDTH:
        spec.width, at = spec.width * 10 + digit, at + 1
    if takes_comma and code_or_zero(text, at) == ord(","):
        spec.comma, at = ord(","), at + 1
    if code_or_zero(text, at) == ord(".") and below(code_or_zero(text, at + 1) - ord("0"), 10):
        spec.precision, at = text.data[at + 1] - ord("0"), at + 2
        if below(digit := code_or_zero(text, at) - ord("0"), 10):
            spec.precision, at = spec.precision * 10 + digit, at + 1
    spec.type = code_or_zero(text, at)
    return at + int(spec.type != 0)


@inline
def is_alignment(code: int) -> bool:
    return code in (ord("<"), ord(">"), ord("^"))


def read_spec(spec: Spec, text: Text) -> bool:
    at, spec.fill, spec.align, spec.sign = 0, ord(" "), 0, 0
    if is_alignment(code_or_zero(text, 1)):
        spec.fill, spec.align, at = text.data[0], text.data[1], 2
    elif is_alignment(text.data[0]):
        spec.align, at = text.data[0], 1
    if code_or_zero(text, at) in (ord("+"), ord(" ")):
        spec.sign, at = text.data[at], at + 1
    if code_or_zero(text, at) == ord("0"):
        if spec.align:
            return False
        spec.fill, spec.align = ord("0"), ord("=")
    return read_sizes(spec, text, at, True) == text.size and spec.width <= MOST_WIDTH


def number_text(value: Value, spec: Spec) -> Text:
    end = scratch(ROOM // WORD) + ROOM
    if spec.type == ord("f") and (is_float(value) or is_exact_in_float(value)):
        x, places = double_of(value), 6 if spec.precision < 0 else spec.precision
        units = scaled(x, places) if places <= MOST_PLACES else -1
        if units < 0:
            return Text(MISSING)
        start, negative = put_fixed(end, units, places, spec.comma), bits_of(x) < 0
    elif spec.type == ord("e") and is_float(value) and not spec.comma:
        x = float_in(value)
        start, negative = (
            put_scientific(end, x, 6 if spec.precision < 0 else spec.precision),
            x < 0.0,
        )
        if not start:
            return Text(MISSING)
    elif not is_small(value) or spec.precision >= 0:
        return Text(MISSING)
    elif spec.type in (0, ord("d")):
        start, negative = put_digits(end, abs(untag(value)), 10, 1, spec.comma), value < 0
    elif spec.type in (ord("x"), ord("b")) and not spec.comma:
        base = 16 if spec.type == ord("x") else 2
        start, negative = put_digits(end, abs(untag(value)), base, 1, 0), value < 0
    else:
        return Text(MISSING)
    sign = ord("-") if negative else spec.sign
    if spec.align == ord("="):
        if spec.comma:
            return Text(MISSING)
        while end - start + int(sign != 0) < spec.width:
            start -= 1
            Bytes(start)[0] = ord("0")
    return signed_text(start, end, sign)


def by_spec(value: Value, spec: Spec) -> Text:
    align = spec.align
    if not is_kind(value, STR):
        text = number_text(value, spec)
    elif spec.type in (0, ord("s")) and not (spec.sign or spec.comma or align == ord("=")):
        text, align = Text(value), align if align else ord("<")
        if 0 <= spec.precision < text.size:
            text = substring(text, 0, spec.precision)
    else:
        return Text(MISSING)
    if not text or text.size >= spec.width:
        return text
    spare = spec.width - text.size
    left = 0 if align == ord("<") else spare // 2 if align == ord("^") else spare
    return padded(text, ascii_character(spec.fill), left, spare - left)


def formatted(value: Value, text: Text) -> Value:
    if has_method(value, special("__format__")):
        return from_method(special("__format__"), value, text)
    if not text.size and kind_of(value) != OPAQUE:
        return text_of(value)
    spec = Spec(scratch(size_of(Spec) // WORD))
    if text.size and is_ascii(text) and read_spec(spec, text) and (result := by_spec(value, spec)):
        return result
    return ask(helper(format), value, text)


def plainly_formatted(value: Value) -> Value:
    return formatted(value, empty_text())


def interpolated(template: Text, values: Value) -> Value:
    """`template % values`, where those are numbers and text."""
    if not is_ascii(template) or kind_of(values) not in (0, STR, TUPLE):
        return MISSING
    items, spec = sequence_of(values) if is_kind(values, TUPLE) else new_list(), Spec(scratch(7))
    if not is_kind(values, TUPLE):
        append(List(items), values)
    pieces, start, used = new_list(), 0, 0
    while (at := search(template, ascii_character(ord("%")), start, template.size)) >= 0:
        append(pieces, substring(template, start, at))
        flag = code_or_zero(template, at + 1)
        if flag == ord("%"):
            append(pieces, ascii_character(flag))
            start = at + 2
            continue
        at += 1 + int(flag == ord("-"))
        spec.fill, spec.sign, spec.align = ord(" "), 0, ord("<") if flag == ord("-") else ord(">")
        start = read_sizes(spec, template, at, False)
        if used == items.size or spec.width > MOST_WIDTH or not spec.type:
            return MISSING
        value = items.items[used]
        if kind_of(value) not in (0, STR):
            return MISSING
        if spec.type == ord("s"):
            value = text_of(value)
        elif spec.type == ord("b"):
            return MISSING
        elif flag == ord("0"):
            spec.align = ord("=")
        if not (text := by_spec(value, spec)):
            return MISSING
        append(pieces, text)
        used += 1
    append(pieces, substring(template, start, template.size))
    return joined(empty_text(), pieces.items, pieces.size) if used == items.size else MISSING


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
