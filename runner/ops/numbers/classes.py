"""The class of an operation's result, and its operands in the machine kind that it needs."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from functools import reduce
from itertools import product

from runner.ir.builder import Term
from runner.ir.nodes import Kind
from runner.ir.types import (
    BOOL,
    FLOAT,
    FLOAT32,
    FLOAT64,
    FRACTIONAL,
    INT,
    INT64,
    WHOLE,
    Number,
    Scalar,
    Static,
    python_class,
    scalar_of,
)
from runner.ops.spaces import Unsupported
from runner.ops.values import Context, Value, present, tag
from runner.reasons import Why


def number(b: Context, value: Value) -> tuple[Value, Number]:
    value = present(b, value)
    if isinstance(value.type, Static) and isinstance(value.type.value, int):
        raise Unsupported(Why.WIDE_INTEGER("an integer", 64))
    if not isinstance(value.type, Number):
        raise Unsupported(Why.CONSTRUCT(f"arithmetic on {value.type}"))
    return value, value.type


class Result:
    """The classes that an operation may give, found by applying it to a 1 of each class."""

    def __init__(self, b: Context, function: Callable[..., object], *operands: Value) -> None:
        self._b = b
        self._operands = operands
        choices = [sorted(number(b, v)[1].classes, key=lambda s: s.tag) for v in operands]
        self._cases = {case: self._try(function, case) for case in product(*choices)}
        self.type = Number(frozenset(self._cases.values()))
        if FLOAT32 in self.type.classes and not self.type.only:
            raise Unsupported(Why.MIXED("a result", FLOAT32.name, "another kind of number"))

    @staticmethod
    def _try(function: Callable[..., object], case: tuple[Scalar, ...]) -> Scalar:
        # The script may have asked NumPy to raise, or to call it, when an unsigned 1 is negated.
        numpy = any(scalar.numpy for scalar in case)
        try:
            with sys.modules["numpy"].errstate(all="ignore") if numpy else nullcontext():
                scalar = scalar_of(type(function(*(python_class(s)(1) for s in case))))
        except TypeError:
            scalar = None
        if scalar is None:
            names = " and ".join(scalar.name for scalar in case)
            raise Unsupported(Why.OPERANDS(function.__name__, names))
        return scalar

    @property
    def all_whole_python(self) -> bool:
        """Whether the operands may all be Python's ints at once."""
        return any(set(case) <= {BOOL, INT} for case in self._cases)

    def tag(self) -> Term:
        b = self._b
        if self.type.only:
            return b.term(self.type.only.tag)
        tags = [tag(b, operand) for operand in self._operands]
        for least in (0, WHOLE, FLOAT.tag):
            if all(_or(least, case) == s.tag for case, s in self._cases.items()):
                # The first operand goes in last, which makes `total += x` a plain reduction.
                return reduce(lambda rest, first: first | rest, reversed(tags), b.term(least))
        found = b.term(0)
        for case, scalar in self._cases.items():
            matches = [t.eq(s.tag) for t, s in zip(tags, case, strict=True)]
            found = reduce(Term.__and__, matches).choose(scalar.tag, found)
        return found

    def holding(self, term: Term) -> Value:
        return Value(self.type, (term,) if self.type.only else (term, self.tag()))


def _or(least: int, case: tuple[Scalar, ...]) -> int:
    return reduce(lambda tag, scalar: tag | scalar.tag, case, least)


def is_whole(tag: Term) -> Term:
    return (tag & FRACTIONAL).eq(0)


def as_float(b: Context, value: Value) -> Term:
    """As `float(value)`."""
    match value.type:
        case Static(int() as huge) if huge.bit_length() < 1000:
            return b.term(float(huge))
    value, type_ = number(b, value)
    if type_.kind is Kind.FLOAT:
        return value.term
    return value.term.as_word().op("uto_float" if type_.unsigned else "to_float")


def whole(b: Context, value: Value) -> Value:
    """The value as an integer, for an operation that takes no floats."""
    value, type_ = number(b, value)
    if type_.kind is not Kind.FLOAT:
        return value
    if not type_.mixed:
        raise Unsupported(Why.CONSTRUCT("a float in place of an integer"))
    b.check(~is_whole(value.words[1]))
    rest = Number(type_.classes - {FLOAT, FLOAT64, FLOAT32})
    term = value.term.ne(0.0) if rest.kind is Kind.BOOL else value.term.op("to_int")
    return Value(rest, (term, value.words[1])[: len(rest.words)])


def as_int(b: Context, value: Value) -> Term:
    """As `operator.index(value)`."""
    value, type_ = number(b, whole(b, value))
    return value.term.op("signed") if type_.unsigned else value.term.as_word()


def as_index(b: Context, value: Value) -> Term:
    if any(s.numpy and s.kind is Kind.BOOL for s in number(b, value)[1].classes):
        raise Unsupported(Why.CONSTRUCT("a numpy.bool in place of an integer"))
    return as_int(b, value)


def truncated(b: Context, whole_float: Term) -> Term:
    """A float with no fraction as an integer."""
    b.check(~(abs(whole_float) < 2.0**63))
    return whole_float.op("to_int")


def check_fits(b: Context, term: Term, type_: Number) -> None:
    """Stop unless the integer fits every narrow class that it may have."""
    for scalar in sorted(type_.classes, key=lambda s: s.tag):
        if scalar.narrow and scalar.kind is INT64.kind:
            b.check(term.outside(*scalar.bounds))


def as_single(b: Context, term: Term) -> Term:
    single = term.op("to_single")
    b.check(term.op("finite") & ~single.op("finite"))
    return single
