"""Truth, comparisons, and the builtins that choose by them."""

import operator
from functools import partial, reduce

from runner.ir.builder import Term
from runner.ir.nodes import Kind
from runner.ir.types import (
    BOOLEAN,
    FLOAT32,
    INTEGER,
    NONE,
    UNSIGNED,
    Array,
    Container,
    Number,
    Optional,
    Static,
    Text,
)
from runner.ops.numbers import floats
from runner.ops.numbers.classes import Result, as_float, as_int, as_single
from runner.ops.protocols import Comparison, ops_of, truth
from runner.ops.table import operation
from runner.ops.values import (
    Context,
    Value,
    boolean,
    choose,
    exactly_as_float,
    known,
    present,
    real,
    refuse,
)

_SYMBOLS: dict[Comparison, str] = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}
_MIRRORED: dict[Comparison, Comparison] = {operator.gt: operator.lt, operator.ge: operator.le}


@operation(bool, "bool")
def _bool(b: Context, value: Value) -> Value:
    return boolean(truth(b, value))


@operation(operator.not_, "not a")
def _not(b: Context, value: Value) -> Value:
    return boolean(~truth(b, value))


def is_none(b: Context, value: Value) -> Term:
    return ~value.term if isinstance(value.type, Optional) else b.term(value.type == NONE)


@operation(operator.is_, "a is b")
def _is(b: Context, left: Value, right: Value) -> Value:
    if NONE in (left.type, right.type):
        return boolean(is_none(b, right if left.type == NONE else left))
    match left.type, right.type:
        case Static(one), Static(other) if callable(one) and callable(other):
            return b.constant(id(one) == id(other))
        case Number(), Number() if left.type == right.type == BOOLEAN:
            return boolean(left.term.eq(right.term))
        case Container(), Container():
            return boolean(left.term.eq(right.term))
    raise refuse("the identity", left, right)


@operation(operator.is_not, "a is not b")
def _is_not(b: Context, left: Value, right: Value) -> Value:
    return boolean(~_is(b, left, right).term)


def compare(how: Comparison, b: Context, left: Value, right: Value) -> Value:
    if how in _MIRRORED:
        return compare(_MIRRORED[how], b, right, left)
    if how in (operator.eq, operator.ne) and not _both(Number, left, right):
        same = _equal(b, left, right)
        return boolean(same if how is operator.eq else ~same)
    left, right = present(b, left), present(b, right)
    if (x := known(left)) is not None and (y := known(right)) is not None:
        return b.constant(how(x, y))
    return _by_type(how, b, left, right) or _numbers(
        how, b, _huge_as_real(b, left), _huge_as_real(b, right)
    )


def _by_type(how: Comparison, b: Context, left: Value, right: Value) -> Value | None:
    ops = ops_of(left)
    return ops.compare(b, how, left, right) if ops is ops_of(right) else None


def _both(type_: type, left: Value, right: Value) -> bool:
    return isinstance(left.type, type_) and isinstance(right.type, type_)


def _huge_as_real(b: Context, value: Value) -> Value:
    match value.type:
        case Static(int() as huge) if (term := as_float(b, value)).constant == huge:
            return real(term)
    return value


def _numbers(how: Comparison, b: Context, left: Value, right: Value) -> Value:
    result, name = Result(b, how, left, right), how.__name__
    kinds = {left.term.kind, right.term.kind}
    if Kind.FLOAT in kinds:
        x, y = (v.term if v.term.kind is Kind.FLOAT else _exact(b, v) for v in (left, right))
        narrow = any(
            isinstance(v.type, Number) and FLOAT32 in v.type.classes for v in (left, right)
        )
        if narrow and Result(b, operator.add, left, right).type.only is FLOAT32:
            x, y = as_single(b, x), as_single(b, y)
    elif UNSIGNED in (left.type, right.type):
        x, y = (v.term if v.type == UNSIGNED else _unsigned(b, v) for v in (left, right))
        name = "u" + name if name in ("lt", "le") else name
    else:
        x, y = as_int(b, left), as_int(b, right)
    return result.holding(x.op(name, y))


def _exact(b: Context, value: Value) -> Term:
    if (constant := known(value)) is not None and float(constant) == constant:
        return b.term(float(constant))
    return exactly_as_float(b, as_int(b, value))


def _unsigned(b: Context, value: Value) -> Term:
    b.check((term := as_int(b, value)) < 0)
    return term


def _equal(b: Context, left: Value, right: Value) -> Term:
    """Equality where the result is sure to be a Python bool."""
    if isinstance(right.type, Optional) and not isinstance(left.type, Optional):
        left, right = right, left
    types = left.type, right.type
    if any(isinstance(t, Array) or (isinstance(t, Number) and t.numpy) for t in types):
        raise refuse("==", left, right)
    match types:
        case Optional(), _ if right.type != NONE:
            inside = _equal(b, left.inner, right)
            return left.term.choose(inside, is_none(b, right))
        case _ if NONE in types:
            return _is(b, left, right).term
        case Number() | Static(int()), Number() | Static(int()):
            return _numbers(operator.eq, b, _huge_as_real(b, left), _huge_as_real(b, right)).term
        case (Text(), Number()) | (Number(), Text()):
            return b.term(False)
    if (same := _by_type(operator.eq, b, left, right)) is None:
        raise refuse("==", left, right)
    return same.term


def same_item(b: Context, left: Value, right: Value) -> Term:
    """Equality as containers test it. They try identity first, so two NaNs stop the round."""
    b.check(_holds_nan(b, left) & _holds_nan(b, right))
    if _both(Number, left, right):
        return compare(operator.eq, b, left, right).term
    return _equal(b, left, right)


def _holds_nan(b: Context, value: Value) -> Term:
    tests = (floats.is_nan(word) for word in value.words if word.kind is Kind.FLOAT)
    return reduce(Term.__or__, tests, b.term(False))


for _how, _symbol in _SYMBOLS.items():
    operation(_how, f"a {_symbol} b")(partial(compare, _how))


def better(how: Comparison, b: Context, best: Value, other: Value) -> Value:
    """One step of `min` (by <) or `max` (by >): the first of equals stays."""
    best, other = present(b, best), present(b, other)
    if (
        best.type == other.type
        and isinstance(best.type, Number)
        and (
            best.type == INTEGER
            or (best.type.only and best.type.numpy and best.term.kind is Kind.INT)
        )
    ):
        name = "min" if how is operator.lt else "max"
        return Value(best.type, (best.term.op(name, other.term),))
    return choose(b, compare(how, b, other, best).term, other, best)
