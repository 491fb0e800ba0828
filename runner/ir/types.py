"""The Python types that kernels know, and the machine words that hold each."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from runner.ir.nodes import INT_MAX, INT_MIN, Kind

# A tag names a number's class at run time. Among Python's classes and NumPy's 64-bit ones, the
# class of a sum is the `or` of its operands' tags.
WHOLE, FRACTIONAL, NUMPY, NARROW = 1, 2, 4, 8
EXACT_IN_FLOAT = 2**53
MADE_IN_LOOP = -1
"""The first word of an array that is a view of none of the script's."""
UNNAMED_VIEW = 2
"""From this depth on, an array cannot be handed back to the script."""


@dataclass(frozen=True)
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


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Text:
    """A string: -1 - its code point if it has one character, else the address of its one copy."""

    words = (Kind.INT,)

    def __str__(self) -> str:
        return "str"


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Optional:
    """Whether the value is there, and then the value. Otherwise it is None."""

    inner: Type

    @property
    def words(self) -> tuple[Kind, ...]:
        return Kind.BOOL, *self.inner.words

    def __str__(self) -> str:
        return f"{self.inner} | None"


class Family(Enum):
    LIST = "list"
    DICT = "dict"
    SET = "set"
    ARRAY = "array"
    RECORD = "record"
    GENERATOR = "random generator"


@dataclass(frozen=True)
class Container:
    """The address of a mirror. What it holds is a fact about its space."""

    family: Family
    space: int
    words = (Kind.INT,)

    def __str__(self) -> str:
        return self.family.value


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Range:
    """Its start, step and length."""

    words = (Kind.INT,) * 3

    def __str__(self) -> str:
        return "range"


@dataclass(frozen=True)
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


@dataclass(frozen=True)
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
    scrambled: bool = False
    """Whether entries may be removed, or lie in an order from which Python's does not follow."""
    order_is_read: bool = False
    """Whether the loop goes through one of its sets."""
    private: bool = False
    """Whether its containers are made in a round, and no later round can reach them."""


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
