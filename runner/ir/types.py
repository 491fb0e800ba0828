"""The Python types that kernels know, and the machine words that hold each."""

from __future__ import annotations

import sys
from dataclasses import field
from enum import Enum
from functools import cached_property
from typing import Any

from runner.ir.immutable import immutable
from runner.ir.nodes import INT_MAX, INT_MIN, Kind

# A tag names a number's class at run time. Among Python's classes and NumPy's 64-bit ones, the
# class of a sum is the `or` of its operands' tags.
WHOLE, FRACTIONAL, NUMPY, NARROW = 1, 2, 4, 8
EXACT_IN_FLOAT = 2**53
MADE_IN_LOOP = -1
"""The first word of an array that the loop made. Otherwise that word numbers an input array."""
UNNAMED_VIEW = 2
"""The depth of a view that cannot be rebuilt from its words, and so cannot be written back."""


@immutable()
class Scalar:
    """A class of numbers."""

    name: str
    tag: int
    element: str
    """The `struct` code of such a number in an array."""

    @property
    def kind(self) -> Kind:
        return Kind.FLOAT if self.tag & FRACTIONAL else Kind.INT if self.tag & WHOLE else Kind.BOOL

    @property
    def numpy(self) -> bool:
        return bool(self.tag & NUMPY)

    @property
    def narrow(self) -> bool:
        return self.tag >= NARROW

    @property
    def size(self) -> int:
        return {"?": 1, "b": 1, "h": 2, "i": 4, "f": 4}.get(self.element.lower(), 8)

    @property
    def bounds(self) -> tuple[int, int]:
        span = 2 ** (8 * self.size)
        return (0, span - 1) if self.element.isupper() else (-span // 2, span // 2 - 1)


BOOL = Scalar("bool", 0, "?")
INT = Scalar("int", WHOLE, "q")
FLOAT = Scalar("float", WHOLE | FRACTIONAL, "d")
NP_BOOL = Scalar("numpy.bool", NUMPY, "?")
INT64 = Scalar("numpy.int64", NUMPY | WHOLE, "q")
FLOAT64 = Scalar("numpy.float64", NUMPY | WHOLE | FRACTIONAL, "d")
FLOAT32 = Scalar("numpy.float32", FLOAT64.tag + NARROW, "f")
_NARROW_INTS = {"int8": "b", "int16": "h", "int32": "i", "uint8": "B", "uint16": "H", "uint32": "I"}
SCALARS = (
    *(BOOL, INT, FLOAT, NP_BOOL, INT64, FLOAT64, FLOAT32),
    *(
        Scalar(f"numpy.{name}", INT64.tag + NARROW * number, element)
        for number, (name, element) in enumerate(_NARROW_INTS.items(), 1)
    ),
)
BY_TAG = {scalar.tag: scalar for scalar in SCALARS}
BY_NAME = {scalar.name: scalar for scalar in SCALARS}
_PYTHON: dict[Scalar, type] = {BOOL: bool, INT: int, FLOAT: float}


def python_class(scalar: Scalar) -> Any:
    """The class itself. A loop meets NumPy's classes only if the script has imported NumPy."""
    return _PYTHON.get(scalar) or getattr(sys.modules["numpy"], scalar.name.partition(".")[2])


def scalar_of(class_: type) -> Scalar | None:
    prefix = "numpy." if class_.__module__ == "numpy" else ""
    scalar = BY_NAME.get(prefix + class_.__name__)
    return scalar if scalar and python_class(scalar) is class_ else None


@immutable()
class Number:
    """A number of one of several classes: its value in the widest kind, then a tag if needed.

    An integer that is held as a float is at most `EXACT_IN_FLOAT` in size.
    """

    classes: frozenset[Scalar]
    unsigned: bool = False
    """A Python int from 0 to 2**64 - 1."""

    @staticmethod
    def of(*classes: Scalar) -> Number:
        return Number(frozenset(classes))

    @cached_property
    def kind(self) -> Kind:
        kinds = {scalar.kind for scalar in self.classes}
        return next(kind for kind in (Kind.FLOAT, Kind.INT, Kind.BOOL) if kind in kinds)

    @property
    def only(self) -> Scalar | None:
        return next(iter(self.classes)) if len(self.classes) == 1 else None

    @property
    def numpy(self) -> bool:
        """Whether it may be one of NumPy's."""
        return any(scalar.numpy for scalar in self.classes)

    @property
    def mixed(self) -> bool:
        """Whether it may be a float and may be not."""
        return len({scalar.kind is Kind.FLOAT for scalar in self.classes}) == 2

    @property
    def words(self) -> tuple[Kind, ...]:
        return (self.kind,) if self.only else (self.kind, Kind.INT)

    def __str__(self) -> str:
        return " | ".join(sorted(scalar.name for scalar in self.classes))


@immutable()
class Text:
    """A string. Equal strings have equal words.

    The word of a single character is -1 minus its code point. Any other string is interned in the
    heap, and its word is the address.
    """

    words = (Kind.INT,)

    def __str__(self) -> str:
        return "str"


@immutable()
class Tuple:
    items: tuple[Type, ...]
    record: type | None = None
    """The namedtuple's class, if it is not a plain tuple."""
    fields: tuple[str, ...] = ()

    @cached_property
    def words(self) -> tuple[Kind, ...]:
        return tuple(kind for item in self.items for kind in item.words)

    def __str__(self) -> str:
        name = self.record.__name__ if self.record else "tuple"
        return f"{name}[{', '.join(map(str, self.items))}]"


@immutable()
class Optional:
    """A value or None: a flag that is true for a value, then the value's words."""

    inner: Type

    @property
    def words(self) -> tuple[Kind, ...]:
        return Kind.BOOL, *self.inner.words

    def __str__(self) -> str:
        return f"{self.inner} | None"


class Family(Enum):
    """Containers with one layout. `ops`, `marshal` and `runtime` each have a class for each."""

    LIST = "list"
    DICT = "dict"
    SET = "set"
    ARRAY = "array"
    RECORD = "record"
    GENERATOR = "random generator"


@immutable()
class Container:
    """The address of a container in the heap. Its space has the types of its contents."""

    family: Family
    space: int
    words = (Kind.INT,)

    def __str__(self) -> str:
        return self.family.value


@immutable()
class Array:
    """A NumPy array in place: which one it is a view of, its address, its shape, its strides."""

    space: int
    scalar: Scalar
    dimensions: int
    dense: bool
    """Whether the last stride is the size of an element."""
    depth: int = 0
    """How many times the script's array has been indexed to give this view."""

    @property
    def words(self) -> tuple[Kind, ...]:
        return (Kind.INT,) * (2 + 2 * self.dimensions)

    def __str__(self) -> str:
        return f"array of {self.scalar.name}"


@immutable()
class Range:
    """Its start, step and length."""

    words = (Kind.INT,) * 3

    def __str__(self) -> str:
        return "range"


@immutable()
class Static:
    """A value that is known when the loop is planned, and needs no words."""

    value: object
    words = ()

    def __str__(self) -> str:
        return "None" if self.value is None else getattr(self.value, "__name__", str(self.value))


Type = Number | Text | Tuple | Optional | Container | Array | Range | Static
NONE = Static(None)
BOOLEAN, INTEGER, REAL = Number.of(BOOL), Number.of(INT), Number.of(FLOAT)
UNSIGNED = Number(frozenset({INT}), unsigned=True)


def fits_int(value: int) -> bool:
    return INT_MIN <= value <= INT_MAX


@immutable()
class Space:
    """A set of containers that may be the same object. No container belongs to two spaces."""

    family: Family
    name: str = field(compare=False)
    key: Type | None = None
    """Of a dict or a set."""
    item: Type | None = None
    """Of a list; the value of a dict; for a record, a tuple of the fields that are used."""
    maker: type | None = None
    """The exact class of its containers."""
    default: object = None
    """The factory of its defaultdicts."""
    asked: frozenset[str] = frozenset()
    """Fields that the loop asks for. No record has one of these unless `item` has it."""
    read: bool = False
    """Whether what the containers hold on entry matters."""
    changed: bool = False
    """Whether a cell is overwritten or removed, as opposed to only added."""
    written: bool = False
    resized: bool = False
    order_is_lost: bool = False
    """Whether Python's order of the entries is lost, as it is when a kernel removes one."""
    order_is_read: bool = False
    """Whether the loop goes through one of its sets."""
    private: bool = False
    """Whether its containers are made in a round, and no later round can reach them."""

    @property
    def is_list(self) -> bool:
        """True also of deques, bytearrays and long tuples, which are laid out as lists."""
        return self.family is Family.LIST

    @property
    def is_dict(self) -> bool:
        return self.family is Family.DICT

    @property
    def is_table(self) -> bool:
        """Whether its containers have an index of keys, as dicts and sets do."""
        return self.family in (Family.DICT, Family.SET)

    @property
    def is_array(self) -> bool:
        return self.family is Family.ARRAY

    @property
    def is_record(self) -> bool:
        return self.family is Family.RECORD

    @property
    def is_generator(self) -> bool:
        return self.family is Family.GENERATOR


def spaces_in(type_: Type | None) -> list[int]:
    """The spaces that a value of the type points to directly."""
    match type_:
        case Container() | Array():
            return [type_.space]
        case Tuple():
            return [space for item in type_.items for space in spaces_in(item)]
        case Optional():
            return spaces_in(type_.inner)
    return []


def is_data(type_: Type, *, arrays: bool) -> bool:
    """Whether Python's object can be made again from the words."""
    match type_:
        case Tuple():
            return all(is_data(item, arrays=arrays) for item in type_.items)
        case Optional():
            return is_data(type_.inner, arrays=False)
        case Static(value):
            return value is None or type(value) is int
        case Array():
            return arrays and type_.depth < UNNAMED_VIEW
    return not isinstance(type_, Range)
