"""How values lie in words and in memory.

An int of 63 bits is a word that ends in 1. A float is a word that ends in 10, if it is zero, not
finite, or between 2**-127 and 2**129: its bits are turned so that two bits of the exponent, which
are the same for all of those, come last. An address ends in 000, and a constant in 100.
"""

from types import CellType, FunctionType, GeneratorType, MethodType, NoneType
from typing import ClassVar

from runner.managed.runtime.subset import (
    Bytes,
    Halves,
    Struct,
    Value,
    Words,
    bits_of,
    inline,
    rotated,
    with_bits,
)
from runner.managed.runtime.vocabulary import Unknown, number_of

MISSING, NONE, FALSE, TRUE, NOT_IMPLEMENTED = 0, 4, 12, 20, 28
UNSUPPORTED = 36
"""Stands in a class for an attribute that it has, and that managed code cannot use."""
FLOAT_TAG = 2
FLOAT_BIAS = (1 << 59) + (FLOAT_TAG << 60)
LARGEST_SMALL = 2**62 - 1

# Kinds. The first six have a size in their second word.
LIST, TUPLE, STR, BYTES, DICT, SET, BIG, BOXED, INSTANCE, OPAQUE, CELL, GENERATOR = range(1, 13)
# These are records: all their fields are values, and the host converts them.
FUNCTION, METHOD, CLASS, RANGE, SLICE, VIEW, ITERATOR, LAZY = range(13, 21)
PROPERTY, CACHED_PROPERTY, STATIC_METHOD, CLASS_METHOD, CACHED_METHOD, OF_CLASS = range(21, 27)
"""The last is an attribute that a class has and its instances do not, such as `__name__`."""

# Flags in a head. Their meaning depends on the kind.
NEGATIVE = 1 << 8
WIDTH_BITS, NOT_ASCII, GROWING = 3 << 8, 4 << 8, 8 << 8
PURE, TRANSIENT = 1 << 8, 2 << 8
"""CPython may be asked about a pure opaque value. A transient one must not outlive its stay."""
POISONED = 4 << 8
"""The object is not opaque but out of bounds, to one of the two parts of a round."""
UNBOUND = 1 << 8
"""The function stands for a builtin, which does not become a method in a class."""
ENTERED = 1 << 8
"""A `with` has begun the generator, and so will not drop it while it is suspended."""
INCOMPLETE = 1 << 8
"""The instance has attributes that the program never names, and that were left behind."""
DEQUE, COMPLEX = INSTANCE | 2 << 8, INSTANCE | 8 << 8
"""A kind and its flags, for the instances that the runtime has routines for."""


def head_for(kind: int, class_: type = Unknown) -> int:
    return kind | number_of(class_) << 16


LIST_HEAD, TUPLE_HEAD = head_for(LIST, list), head_for(TUPLE, tuple)
STR_HEAD, BYTES_HEAD = head_for(STR, str), head_for(BYTES, bytes)
BIG_HEAD, BOXED_HEAD = head_for(BIG, int), head_for(BOXED, float)
DICT_HEAD = head_for(DICT, dict)
SET_HEAD, FROZEN_HEAD = head_for(SET, set), head_for(SET, frozenset)
CELL_HEAD, GENERATOR_HEAD = head_for(CELL, CellType), head_for(GENERATOR, GeneratorType)
FUNCTION_HEAD, METHOD_HEAD = head_for(FUNCTION, FunctionType), head_for(METHOD, MethodType)
POISON_HEAD = head_for(OPAQUE) | POISONED


class Object(Struct):
    head: int
    """From the low end: a byte of kind, a byte of flags, 16 bits of class, 32 bits of extra."""


class Sized(Object):
    size: int


class Sequence(Sized):
    """Its extra is its capacity. The items follow it, until a list outgrows that room."""

    KINDS: ClassVar[tuple[int, ...]] = LIST, TUPLE
    items: Words


class List(Sequence):
    KINDS = (LIST,)


class Text(Sized):
    """Its characters are as narrow as they can be, as in CPython, so equal text has equal bytes."""

    KINDS: ClassVar[tuple[int, ...]] = (STR,)
    hash: int
    data: Bytes


class Data(Text):
    KINDS = (BYTES,)


class Entry(Struct):
    key: Value
    value: Value
    hash: int


class Dict(Sized):
    """Entries in order, of which a removed one has no key. A small dict has no index."""

    KINDS = (DICT,)
    entries: Entry
    first: int
    used: int
    room: int
    mask: int
    index: Halves
    version: int
    factory: Value


class Set(Sized):
    """The same table as CPython's, of keys and hashes, since the table decides the order."""

    KINDS = (SET,)
    fill: int
    mask: int
    table: Words
    finger: int
    hash: int


class Ring(Object):
    """A deque. The size of its list of places is a power of two."""

    KINDS = (DEQUE,)
    changes: Value
    first: Value
    places: List
    count: Value
    most: Value


class ComplexNumber(Object):
    KINDS = (COMPLEX,)
    real: Value
    imaginary: Value


class Big(Sized):
    """Its magnitude follows it in limbs of 64 bits, the least first."""


class Boxed(Object):
    number: float


class Opaque(Object):
    object: int


class Cell(Object):
    content: Value


class Generator(Object):
    """The function's variables follow it."""

    KINDS = (GENERATOR,)
    code: int
    point: int
    function: Value
    passed: Value
    """What was sent in, and in the end what was returned."""


UNSTARTED, RUNNING, FINISHED, SPENT = 0, -1, -2, -3
"""A spent generator stands for an iterator of CPython's, which may do more if asked again."""


class Function(Object):
    """Its cells follow it. Its extra is the number of all its fields."""

    code: Value
    defaults: Value
    keyword_defaults: Value


class Method(Object):
    function: Value
    receiver: Value


class Class(Object):
    """Its attribute for each of the program's names follows it."""

    KINDS = (CLASS,)
    number: Value


class Range(Object):
    KINDS = (RANGE,)
    start: Value
    stop: Value
    step: Value


class Wrapping(Object):
    """A view of a dict, or a descriptor around a function."""

    inner: Value


class Property(Wrapping):
    setter: Value


class Iterator(Object):
    source: Value
    position: Value


class Lazy(Object):
    """An iterator that Python made and has not begun. A call makes its like when it is needed."""

    callee: Value
    arguments: Value
    is_loops_own: Value
    """Whether only the loop holds it, or None if Python has no such iterator."""
    running: Value


@inline
def is_small(value: Value) -> bool:
    return value & 1 != 0


@inline
def tag(number: int) -> Value:
    return number << 1 | 1


@inline
def untag(value: Value) -> int:
    return value >> 1


@inline
def fits(number: int) -> bool:
    return number << 1 >> 1 == number


@inline
def is_flonum(value: Value) -> bool:
    return value & 3 == FLOAT_TAG


@inline
def encoded(number: float) -> int:
    return rotated(bits_of(number) + FLOAT_BIAS, 4)


@inline
def decoded(value: Value) -> float:
    return with_bits(rotated(value, 60) - FLOAT_BIAS)


@inline
def as_bool(truth: bool) -> Value:
    return TRUE if truth else FALSE


@inline
def is_object(value: Value) -> bool:
    return value & 7 == 0


@inline
def kind_of(value: Value) -> int:
    return Object(value).head & 0xFF if is_object(value) else 0


@inline
def is_kind(value: Value, kind: int) -> bool:
    """Any flags in `kind` must be just those of the value."""
    return is_object(value) and Object(value).head & (0xFF if kind <= 0xFF else 0xFFFF) == kind


@inline
def is_sequence(value: Value) -> bool:
    return is_object(value) and Object(value).head & 0xFF <= TUPLE


@inline
def class_in(value: Value) -> int:
    """The class in an object's head."""
    return Object(value).head >> 16 & 0xFFFF


@inline
def class_if_object(value: Value) -> int:
    return class_in(value) if is_object(value) else 0


@inline
def class_of(value: Value) -> int:
    if is_object(value):
        return class_in(value)
    if value & 3:
        return number_of(int) if is_small(value) else number_of(float)
    if value == NONE:
        return number_of(NoneType)
    return number_of(bool) if value in (TRUE, FALSE) else number_of(Unknown)


@inline
def extra_of(value: Value) -> int:
    return Object(value).head >> 32


@inline
def set_extra(value: Value, extra: int) -> None:
    Object(value).head = Object(value).head & 0xFFFFFFFF | extra << 32


@inline
def is_float(value: Value) -> bool:
    return is_flonum(value) or is_kind(value, BOXED)


@inline
def float_in(value: Value) -> float:
    return decoded(value) if is_flonum(value) else Boxed(value).number


@inline
def is_int(value: Value) -> bool:
    return is_small(value) or is_kind(value, BIG)


@inline
def is_finite(number: float) -> bool:
    return abs(number) < float("inf")
