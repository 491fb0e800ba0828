"""Numbers and text, from Python objects and back. A Python object is given as a new reference."""

from runner.cpython.layouts import ASCII_DATA, BYTES_DATA, TUPLE_ITEMS, WIDE_DATA
from runner.managed.runtime import capi
from runner.managed.runtime.bigints import from_signed, is_negative, limbs_of, new_big, trimmed
from runner.managed.runtime.capi import Py_DecRef, Py_IncRef, PySet, PyText
from runner.managed.runtime.control import halt
from runner.managed.runtime.layout import (
    BIG,
    BYTES,
    BYTES_HEAD,
    NOT_ASCII,
    SET_HEAD,
    STR,
    STR_HEAD,
    Big,
    Set,
    Text,
    float_in,
    is_float,
    is_small,
    kind_of,
    untag,
)
from runner.managed.runtime.sets import REMOVED, SLOT, SMALLEST
from runner.managed.runtime.state import is_imported, origin, state, traits_of
from runner.managed.runtime.strings import shift_of
from runner.managed.runtime.subset import WORD, Bytes, Value, Words, inline, scratch
from runner.managed.runtime.vocabulary import Halt, number_of

_COMPACT, _IS_ASCII = 1 << 5, 1 << 6


@inline
def real_class(number: int) -> int:
    return traits_of(number).real


@inline
def tuple_items(tuple_: int) -> Words:
    return Words(tuple_ + TUPLE_ITEMS)


@inline
def held(object_: int) -> int:
    Py_IncRef(object_)
    return object_


@inline
def made(object_: int) -> int:
    if not object_:
        halt(Halt.HOST, 0)
    return object_


def constant_for(object_: int) -> Value:
    """None, a bool or `NotImplemented`, or else 0."""
    for number in range(5):
        if state.constants[number] == object_:
            return number * WORD + 4
    return 0


def int_from(object_: int) -> Value:
    overflow = scratch(1)
    overflow[0] = 0
    number = capi.PyLong_AsLongLongAndOverflow(object_, overflow)
    if not overflow[0]:
        return from_signed(number)
    big = new_big((capi._PyLong_NumBits(object_) + 63) // 64, overflow[0] != 1)
    magnitude = made(capi.PyNumber_Absolute(object_))
    capi._PyLong_AsByteArray(magnitude, limbs_of(big), big.size * WORD, 1, 0, 1)
    Py_DecRef(magnitude)
    return trimmed(big)


def view_text(text: Text, object_: PyText) -> None:
    """Make `text` show the characters of a `str` or a `bytes`, where they are."""
    text.size, text.hash = object_.size, -1
    if object_.type == real_class(number_of(bytes)):
        text.head, text.data = BYTES_HEAD, Bytes(object_ + BYTES_DATA)
        return
    if not object_.state & _COMPACT:
        halt(Halt.OPAQUE, 0)
    text.head, text.hash, text.data = STR_HEAD, object_.hash, Bytes(object_ + ASCII_DATA)
    if not object_.state & _IS_ASCII:
        text.head |= NOT_ASCII | (object_.state >> 3 & 3) << 8
        text.data = Bytes(object_ + WIDE_DATA)


def scalar_object(value: Value) -> int:
    """0 if the value is no number, constant or text."""
    if is_small(value):
        return made(capi.PyLong_FromLongLong(untag(value)))
    kind = kind_of(value)
    if kind and is_imported(value):
        return held(origin(value)) if kind in (STR, BYTES, BIG) or is_float(value) else 0
    if is_float(value):
        if state.infinity and float_in(value) == float("inf"):
            return held(state.infinity)
        return made(capi.PyFloat_FromDouble(float_in(value)))
    if not kind:
        return held(state.constants[value // WORD])
    text = Text(value)
    if kind == STR:
        return made(capi.PyUnicode_FromKindAndData(1 << shift_of(text), text.data, text.size))
    if kind == BYTES:
        return made(capi.PyBytes_FromStringAndSize(text.data, text.size))
    if kind != BIG:
        return 0
    big = Big(value)
    magnitude = made(capi._PyLong_FromByteArray(limbs_of(big), big.size * WORD, 1, 0))
    if not is_negative(big):
        return magnitude
    negated = capi.PyNumber_Negative(magnitude)
    Py_DecRef(magnitude)
    return made(negated)


def empty_set_like(members: Set) -> int:
    return made(capi.PySet_New(0) if members.head == SET_HEAD else capi.PyFrozenSet_New(0))


def lay_out(target: PySet, members: Set) -> None:
    """Give an empty set the same table, but for the members, which the caller puts in."""
    size = (members.mask + 1) * SLOT
    if members.mask >= SMALLEST:
        target.table = Words(made(capi.PyMem_Malloc(size)))
    target.fill, target.used, target.mask = members.fill, members.size, members.mask
    target.finger = members.finger
    for number in range(members.mask + 1):
        hashed = target.table[2 * number + 1] = members.table[2 * number + 1]
        target.table[2 * number] = state.removed_key if hashed == REMOVED else 0
