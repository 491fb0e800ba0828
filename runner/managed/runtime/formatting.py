"""`str`, `repr`, `format` and `%`, in the usual forms. CPython is asked for the others."""

from runner.managed.marks import stands_for
from runner.managed.runtime.control import ascend, descend, refuse
from runner.managed.runtime.decimals import (
    MOST_PLACES,
    MOST_WIDTH,
    ROOM,
    float_text,
    int_text,
    put_digits,
    put_fixed,
    put_scientific,
    scaled,
    signed_text,
)
from runner.managed.runtime.dicts import is_plain
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.forward import ask, call_special
from runner.managed.runtime.layout import (
    INSTANCE,
    LIST,
    MISSING,
    OPAQUE,
    STR,
    TUPLE,
    Dict,
    List,
    Sequence,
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
from runner.managed.runtime.moments import moment_text
from runner.managed.runtime.numbers import double_of, is_exact_in_float
from runner.managed.runtime.sequences import append, new_list, pair, sequence_of
from runner.managed.runtime.state import member, state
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
    inline,
    scratch,
    size_of,
)
from runner.managed.runtime.vocabulary import helper, number_of, special

_MOST_LEADING_ZEROS = 6
"""With more, a `Decimal` is written with an exponent."""


class Spec(Struct):
    fill: int
    align: int
    sign: int
    width: int
    comma: int
    precision: int
    type: int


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
    # CPython writes dots for an object inside itself. A link that an exception leaves only halts.
    link = outer = state.being_shown
    while link:
        if Sequence(link).items[0] == value:
            refuse(value)
        link = Sequence(link).items[1]
    state.being_shown = pair(value, outer)
    text = repr_of_object(value)
    state.being_shown = outer
    return text


def repr_of_object(value: Value) -> Value:
    if has_method(value, special("__repr__")):
        return from_method(special("__repr__"), value, MISSING)
    if is_plain(value):
        return repr_of_dict(Dict(value))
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


def repr_of_dict(table: Dict) -> Value:
    depth, pieces, version = descend(8), new_list(), table.version
    for number in range(table.first, table.used):
        key, item = entry_at(table, number).key, entry_at(table, number).value
        if key:
            label = concatenated(Text(repr_of(key)), ascii_text(Bytes(": "), 2))
            append(pieces, concatenated(label, Text(repr_of(item))))
        if table.version != version:
            refuse(table)
    ascend(depth)
    inside = joined(ascii_text(Bytes(", "), 2), pieces.items, pieces.size)
    return concatenated(concatenated(ascii_character(ord("{")), inside), ascii_character(ord("}")))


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
    elif is_alignment(code_or_zero(text, 0)):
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
    return aligned(text, spec, align) if text else text


def aligned(text: Text, spec: Spec, align: int) -> Text:
    if text.size >= spec.width:
        return text
    spare = spec.width - text.size
    left = 0 if align == ord("<") else spare // 2 if align == ord("^") else spare
    return padded(text, ascii_character(spec.fill), left, spare - left)


def fixed_places(template: Text, own: int) -> int:
    """Those that a `Decimal` with so many of its own is written with, or -1 for a rare form."""
    spec = Spec(scratch(size_of(Spec) // WORD))
    if not (is_ascii(template) and read_spec(spec, template)) or spec.align == ord("="):
        return -1
    if spec.type != ord("f"):
        return own if not spec.type and spec.precision < 0 and own <= _MOST_LEADING_ZEROS else -1
    places = max(own, 0) if spec.precision < 0 else spec.precision
    return places if places <= MOST_PLACES else -1


def fixed_text(units: int, places: int, is_negative: bool, template: Text) -> Value:
    spec, end = Spec(scratch(size_of(Spec) // WORD)), scratch(ROOM // WORD) + ROOM
    read_spec(spec, template)
    start = put_fixed(end, units, places, spec.comma)
    return aligned(
        signed_text(start, end, ord("-") if is_negative else spec.sign), spec, spec.align
    )


def formatted(value: Value, text: Text) -> Value:
    if has_method(value, special("__format__")):
        return from_method(special("__format__"), value, text)
    if not text.size and kind_of(value) != OPAQUE:
        return text_of(value)
    if text.size and is_kind(value, OPAQUE) and (written := moment_text(value, text)):
        return written
    spec = Spec(scratch(size_of(Spec) // WORD))
    if text.size and is_ascii(text) and read_spec(spec, text) and (result := by_spec(value, spec)):
        return result
    return ask(helper(format), value, text)


def plainly_formatted(value: Value) -> Value:
    return formatted(value, empty_text())


def interpolated(template: Text, values: Value) -> Value:
    """`template % values`. If it has called a method and then gives up, CPython is not asked."""
    if not is_ascii(template) or kind_of(values) not in (0, STR, TUPLE, LIST, INSTANCE):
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
        if spec.type in (ord("s"), ord("r")):
            value, spec.type = text_of(value) if spec.type == ord("s") else repr_of(value), 0
        elif spec.type == ord("b") or kind_of(value):
            return MISSING
        elif flag == ord("0"):
            spec.align = ord("=")
        if not (text := by_spec(value, spec)):
            return MISSING
        append(pieces, text)
        used += 1
    append(pieces, substring(template, start, template.size))
    return joined(empty_text(), pieces.items, pieces.size) if used == items.size else MISSING
