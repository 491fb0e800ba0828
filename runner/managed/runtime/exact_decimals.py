"""A `Decimal` as two ints: its signed digits, and its exponent.

Infinities, NaNs, a zero with a sign and numbers of outlandish size stay CPython's objects.
"""

from runner.managed.runtime import capi
from runner.managed.runtime.capi import Py_DecRef, PyObject, PyText
from runner.managed.runtime.control import halt
from runner.managed.runtime.decimals import power_of_ten, put_digits
from runner.managed.runtime.heap import new_record
from runner.managed.runtime.layout import (
    INSTANCE,
    MISSING,
    NONE,
    STR,
    Object,
    Text,
    class_in,
    is_kind,
    is_small,
    tag,
    untag,
)
from runner.managed.runtime.numbers import int_operation
from runner.managed.runtime.scalars import made, real_class, view_text
from runner.managed.runtime.state import classes, state, traits_of
from runner.managed.runtime.strings import is_ascii
from runner.managed.runtime.subset import WORD, Bytes, Value, below, inline, scratch, size_of
from runner.managed.runtime.vocabulary import ADD, MUL, SUB, Halt

MOST_DIGITS, MOST_EXPONENT = 80, 100
ROUNDED, INEXACT = 1, 2
"""The flags of a context that rounding raises."""
_IN_A_WORD, _ROOM = 18, 48


class ExactDecimal(Object):
    units: Value
    exponent: Value


@inline
def read_decimal(text: Text, target: ExactDecimal) -> bool:
    """For bare digits with a sign, a point and an exponent as `str` writes it."""
    if not (is_ascii(text) and 0 < text.size <= MOST_DIGITS):
        return False
    is_negative, point, end = text.data[0] == ord("-"), -1, text.size
    units, pending, count, digits = tag(0), 0, 0, 0
    for at in range(int(is_negative), text.size):
        if below(digit := text.data[at] - ord("0"), 10):
            if count == _IN_A_WORD:
                units, pending, count = followed_by(units, pending, count), 0, 0
            pending, count, digits = pending * 10 + digit, count + 1, digits + 1
        elif text.data[at] == ord(".") and point < 0:
            point = at + 1
        else:
            end = at
            break
    exponent = written_exponent(text, end) - (end - point if point >= 0 else 0)
    units = tag(pending) if units == tag(0) else followed_by(units, pending, count)
    if not digits or abs(exponent) > MOST_EXPONENT or (is_negative and units == tag(0)):
        return False
    target.units = int_operation(SUB, tag(0), units) if is_negative else units
    target.exponent = tag(exponent)
    return True


def followed_by(units: Value, digits: int, count: int) -> Value:
    return int_operation(ADD, int_operation(MUL, units, tag(power_of_ten(count))), tag(digits))


@inline
def written_exponent(text: Text, at: int) -> int:
    """It is far out of range if the rest of the text is anything but one."""
    if at == text.size:
        return 0
    number, is_sound = 0, text.data[at] == ord("E") and 2 < text.size - at < 6
    for place in range(at + 2, text.size if is_sound else 0):
        is_sound = is_sound and below(text.data[place] - ord("0"), 10)
        number = number * 10 + text.data[place] - ord("0")
    if not (is_sound and text.data[at + 1] in (ord("+"), ord("-"))):
        return 9 * MOST_EXPONENT
    return -number if text.data[at + 1] == ord("-") else number


def read_decimal_object(object_: PyObject, target: ExactDecimal) -> bool:
    written, view = PyText(made(capi.PyObject_Str(object_))), Text(scratch(size_of(Text) // WORD))
    view_text(view, written)
    is_read = read_decimal(view, target)
    Py_DecRef(written)
    return is_read


def new_decimal() -> ExactDecimal:
    """`MISSING` if the program has no code for them."""
    if not state.decimal_number or not classes[state.decimal_number]:
        return ExactDecimal(MISSING)
    return ExactDecimal(new_record(traits_of(state.decimal_number).head | 2 << 32, 2))


def decimal_from(text: Value) -> Value:
    """None unless it is text that `read_decimal` takes."""
    number = new_decimal()
    return number if number and is_kind(text, STR) and read_decimal(Text(text), number) else NONE


def decimal_object(value: Value) -> int:
    """For an instance. It is 0 unless that is a `Decimal` whose digits fit a word."""
    number = ExactDecimal(value)
    if class_in(value) != state.decimal_number or not is_small(number.units):
        return 0
    end, exponent = scratch(_ROOM // WORD) + _ROOM, untag(number.exponent)
    start = put_digits(end, abs(exponent), 10, 1, 0) - 2
    Bytes(start)[0], Bytes(start)[1] = ord("E"), ord("-") if exponent < 0 else ord("+")
    start = put_digits(start, abs(untag(number.units)), 10, 1, 0) - 1
    Bytes(start)[0] = ord("-") if number.units < 0 else ord("+")
    arguments = scratch(1)
    arguments[0] = made(capi.PyUnicode_FromKindAndData(1, start, end - start))
    object_ = capi.PyObject_Vectorcall(real_class(state.decimal_number), arguments, 1, 0)
    Py_DecRef(arguments[0])
    return made(object_)


@inline
def is_exact_decimal(value: Value) -> bool:
    return is_kind(value, INSTANCE) and class_in(value) == state.decimal_number


@inline
def context_precision() -> int:
    """0 if CPython must do all arithmetic."""
    return state.decimal_precision


@inline
def context_rounding() -> int:
    return state.decimal_rounding


@inline
def raises_flags(flags: int) -> bool:
    """Whether the context lacks any of these, which the caller must then give it."""
    if not flags & ~state.decimal_flags:
        return False
    if state.is_early:  # A worker's context is not the script's.
        halt(Halt.ENTANGLED, 0)
    state.decimal_flags |= flags
    return True
