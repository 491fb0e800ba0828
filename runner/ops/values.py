"""A Python value while a loop is lowered: a type, and terms for its words."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from runner.ir.builder import Builder, Operand, Term
from runner.ir.layout import NOWHERE
from runner.ir.nodes import Access, Const, Kind, Var
from runner.ir.stops import Stop
from runner.ir.types import (
    BOOLEAN,
    EXACT_IN_FLOAT,
    INTEGER,
    NONE,
    REAL,
    UNSIGNED,
    Array,
    Container,
    Family,
    Number,
    Optional,
    Space,
    Static,
    Tuple,
    Type,
    fits_int,
)
from runner.ops.spaces import Spaces, Unsupported
from runner.reasons import Why

MOST_ITEMS = 2**48


@dataclass(frozen=True)
class Value:
    type: Type
    words: tuple[Term, ...] = ()

    @property
    def term(self) -> Term:
        """The first word: a number's value, a container's address."""
        return self.words[0]

    @property
    def items(self) -> list[Value]:
        assert isinstance(self.type, Tuple)
        return split(self.type.items, self.words)

    @property
    def inner(self) -> Value:
        """What an optional value holds if it is there, which nothing here checks."""
        assert isinstance(self.type, Optional)
        return Value(self.type.inner, self.words[1:])


class SecondClass:
    """A static value that holds terms. It cannot be stored in a variable or returned."""


class Subscripted(ABC):
    """A static value that answers for its own items."""

    @abstractmethod
    def get_item(self, b: Context, index: Value) -> Value: ...


def is_second_class(type_: Type) -> bool:
    if isinstance(type_, Tuple):
        return any(map(is_second_class, type_.items))
    return isinstance(type_, Static) and isinstance(type_.value, SecondClass)


@dataclass(frozen=True, eq=False)
class Walk(SecondClass):
    """An iterable as a length and an item for each position."""

    length: Callable[[], Term]
    item: Callable[[Term], Value]
    spaces: frozenset[int] = frozenset()
    """If the loop resizes a container of one of these, the length is asked for at each round."""

    def __str__(self) -> str:
        return "an iterator"


def iterator(walk: Walk) -> Value:
    """The walk as a value. It is second class, since it does not remember its position."""
    return Value(Static(walk))


class Cell(NamedTuple):
    """A variable of an operation's own, whose type widens as the user's variables' do."""

    get: Callable[[], Value]
    set: Callable[[Value], None]


class Context(Builder, ABC):
    """What an operation may ask of the planner, besides building IR."""

    def __init__(self, spaces: Spaces, hopes: frozenset[Stop]) -> None:
        super().__init__()
        self.spaces = spaces
        self.hopes = hopes

    @abstractmethod
    def text(self, constant: str) -> Value: ...

    @abstractmethod
    def space_made_here(self, space: Space) -> int:
        """The space of the containers that the expression being lowered makes."""

    @abstractmethod
    def contents(self, space: int) -> Space:
        """The facts of a space whose contents are about to be read."""

    @abstractmethod
    def field(self, space: int, name: str) -> Space:
        """The facts of a space of records, one of whose fields is about to be used."""

    @abstractmethod
    def spelling(self, text: Value) -> str | None:
        """The string, if the value is one that is written in the code."""

    @abstractmethod
    def numpy_buffer_size(self) -> int:
        """How many elements NumPy processes at once, as set by `numpy.setbufsize`."""

    @abstractmethod
    def apart(self, purpose: str) -> AbstractContextManager[None]:
        """Give the containers made in this block a space of their own."""

    @abstractmethod
    def apply(self, function: Value, *args: Value) -> Value:
        """A call of anything that the user's code could call."""

    @abstractmethod
    def each(self, walk: Walk, body: Callable[[Value], object]) -> None:
        """A loop whose body may `apply` functions and set cells, which that of `count` may not."""

    @abstractmethod
    def only_if(self, test: Term, body: Callable[[], object]) -> None:
        """A branch whose body may `apply` functions and set cells, which that of `when` may not."""

    @abstractmethod
    def way_out(self) -> AbstractContextManager[Callable[[], None]]:
        """A block. It gives a function that emits a jump to the block's end."""

    @abstractmethod
    def cell(self, first: Value) -> AbstractContextManager[Cell]: ...

    def access(
        self, op: str, space: int, args: Iterable[Term], *results: Kind, writes: bool
    ) -> list[Term]:
        """Add one of the operations of `runner.runtime.routines`."""
        targets = tuple(map(Var, results))
        self.add(Access(targets, op, space, tuple(arg.atom for arg in args), writes))
        return [self.term(target) for target in targets]

    def constant(self, value: object) -> Value:
        match value:
            case bool():
                return Value(BOOLEAN, (self.term(value),))
            case int() if fits_int(value) or 0 <= value < 2**64:
                return Value(INTEGER if fits_int(value) else UNSIGNED, (self.term(value),))
            case float():
                return Value(REAL, (self.term(value),))
            case str():
                return self.text(value)
            case tuple():
                return tuple_of([self.constant(item) for item in value])
        return Value(Static(value))


def boolean(term: Term) -> Value:
    return Value(BOOLEAN, (term,))


def integer(term: Term) -> Value:
    return Value(INTEGER, (term,))


def real(term: Term) -> Value:
    return Value(REAL, (term,))


def tuple_of(items: Sequence[Value]) -> Value:
    words = tuple(word for item in items for word in item.words)
    return Value(Tuple(tuple(item.type for item in items)), words)


def split(types: Iterable[Type], words: Sequence[Term]) -> list[Value]:
    rest = iter(words)
    return [Value(type_, tuple(next(rest) for _ in type_.words)) for type_ in types]


def known(value: Value) -> float | None:
    """The value of a Python number that is a constant."""
    match value.type:
        case Static(int() as huge):
            return huge
        case Number(unsigned=unsigned) if value.type.only and not value.type.numpy:
            constant = value.term.constant
            return constant % 2**64 if unsigned and constant is not None else constant
    return None


def tag(b: Builder, value: Value) -> Term:
    assert isinstance(value.type, Number)
    return b.term(value.type.only.tag) if value.type.only else value.words[1]


def present(b: Builder, value: Value) -> Value:
    """The value inside an optional one. The round stops if it is None."""
    if not isinstance(value.type, Optional):
        return value
    b.check(~value.term)
    return value.inner


def exactly_as_float(b: Builder, whole: Term) -> Term:
    b.check(whole.outside(-EXACT_IN_FLOAT, EXACT_IN_FLOAT))
    return whole.op("to_float")


def blank(b: Builder, type_: Type) -> Value:
    """Words that stand for no value in particular, and are safe to compute with."""
    match type_:
        case Tuple():
            return Value(type_, tuple_of([blank(b, item) for item in type_.items]).words)
        case Optional():
            return Value(type_, (b.term(False), *blank(b, type_.inner).words))
        case Container():
            return Value(type_, (b.term(NOWHERE),))
    return Value(type_, tuple(b.term(Const(kind, 0)) for kind in type_.words))


def coerce(b: Builder, value: Value, to: Type) -> Value:
    """The same value in the words of a wider type."""
    if value.type == to:
        return value
    words: Sequence[Term] = value.words
    match value.type, to:
        case Number() as source, Number():
            words = [_payload(b, value.term, source, to), tag(b, value)][: len(to.words)]
        case Tuple(), Tuple():
            pairs = zip(value.items, to.items, strict=True)
            words = tuple_of([coerce(b, item, type_) for item, type_ in pairs]).words
        case Optional(), Optional():
            words = value.term, *coerce(b, value.inner, to.inner).words
        case source, Optional() if source == NONE:
            return blank(b, to)
        case _, Optional():
            words = b.term(True), *coerce(b, value, to.inner).words
    return Value(to, tuple(words))


def _payload(b: Builder, term: Term, source: Number, to: Number) -> Term:
    if to.unsigned and not source.unsigned:
        b.check(term < 0)
    if term.kind is Kind.BOOL and to.kind is not Kind.BOOL:
        term = term.op("widen")
    return exactly_as_float(b, term) if term.kind is not to.kind else term


def choose(b: Context, test: Term, then: Value, otherwise: Value) -> Value:
    """One of two values that are both computed already."""
    if test.constant is not None:
        return then if test.constant else otherwise
    type_ = b.spaces.join(then.type, otherwise.type)
    pairs = zip(coerce(b, then, type_).words, coerce(b, otherwise, type_).words, strict=True)
    return Value(type_, tuple(test.choose(one, other) for one, other in pairs))


def variable(b: Builder, first: Value) -> Value:
    """A value whose words can be assigned again with `assign`."""
    return Value(first.type, tuple(b.variable(word) for word in first.words))


def assign(b: Builder, target: Value, value: Value) -> None:
    for word, new in zip(target.words, coerce(b, value, target.type).words, strict=True):
        word.set(new)


def space_of(value: Value) -> int:
    assert isinstance(value.type, (Container, Array))
    return value.type.space


def is_a(family: Family, value: Value) -> bool:
    return isinstance(value.type, Container) and value.type.family is family


def a_length(b: Builder, length: Operand) -> Term:
    """The same number, marked with the bounds that every length has."""
    return b.op("within", length, 0, MOST_ITEMS)


def refuse(what: str, *values: Value) -> Unsupported:
    return Unsupported(Why.OPERANDS(what, " and ".join(str(value.type) for value in values)))
