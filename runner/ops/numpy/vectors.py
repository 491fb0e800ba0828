"""NumPy inside a round: making arrays, arithmetic on whole rows, and functions of numbers."""

from collections.abc import Callable
from functools import partial

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.nodes import WORD, Kind
from runner.ir.types import (
    FLOAT,
    FLOAT64,
    INT,
    INT64,
    MADE_IN_LOOP,
    UNNAMED_VIEW,
    Array,
    Family,
    Number,
    Scalar,
    Space,
    Static,
    Tuple,
    scalar_of,
)
from runner.ops.containers import sequences
from runner.ops.numbers.classes import as_float, as_index, as_int, is_whole, number
from runner.ops.protocols import item_at, length, walk_of
from runner.ops.spaces import Unsupported
from runner.ops.table import LibraryFunction, Method, operation
from runner.ops.values import Context, Value, present, refuse
from runner.reasons import Why

_LONGEST_SIDE = 2**24
_WIDE = {INT: INT64, INT64: INT64, FLOAT: FLOAT64, FLOAT64: FLOAT64}
"""The classes that compute alike alone and in an array, each with the class of its array."""


def numpy_function(name: str, *, keywords: str = "") -> Callable[[Callable[..., Value]], object]:
    return operation(LibraryFunction("numpy", name), f"numpy.{name}", keywords=keywords)


def is_array(value: Value) -> bool:
    return isinstance(value.type, Array)


def row_type(value: Value) -> Array:
    if not (isinstance(type_ := value.type, Array) and type_.dimensions == 1):
        raise Unsupported(Why.CONSTRUCT("arithmetic on a whole array of several dimensions"))
    if type_.scalar not in _WIDE:
        raise refuse("arithmetic on the whole", value)
    return type_


def array_address(array: Value, at: Term) -> Term:
    assert isinstance(array.type, Array)
    known_stride = array.type.dimensions == 1 and array.type.dense
    stride = array.type.scalar.size if known_stride else array.words[2 + array.type.dimensions]
    return array.words[1] + at * stride


def _made(b: Context, shape: list[Term], cell: Callable[[Term], Value]) -> Value:
    """A new array, with the cells in the order in which they lie."""
    with b.apart("array"):
        space = b.space_made_here(Space(Family.ARRAY, "a new array", private=True, written=True))
    strides: list[Term] = []
    count = b.term(1)
    for side in reversed(shape):
        b.check(side.outside(0, _LONGEST_SIDE))
        strides.insert(0, count * WORD)
        count *= side
    # The spare word gives each empty array an address of its own.
    (address,) = b.access("new", space, ((count + 1) * WORD,), Kind.INT, writes=True)
    with b.count(count) as at:
        value, type_ = number(b, cell(at))
        if type_.only not in (INT64, FLOAT64):
            raise refuse("an array", value)
        b.store(layout.items(space), address + at * WORD, value.term)
    assert type_.only is not None
    made = Array(space, type_.only, len(shape), True, UNNAMED_VIEW if shape[1:] else 0)
    return Value(made, (b.term(MADE_IN_LOOP), address, *shape, *strides))


def _as(b: Context, scalar: Scalar, value: Value) -> Value:
    return Value(Number.of(scalar), ((as_float if scalar is FLOAT64 else as_int)(b, value),))


def _cell(b: Context, operand: Value, at: Term) -> Value:
    if is_array(operand):
        return item_at(b, operand, at)
    if not number(b, operand)[1].classes <= _WIDE.keys():
        raise refuse("arithmetic with an array", operand)
    return operand


def _common_length(b: Context, *operands: Value) -> Term:
    first, *others = (length(b, v) for v in operands if is_array(v) and row_type(v))
    for other in others:
        b.check(other.ne(first))
    return first


def elementwise(b: Context, compute: Callable[..., Value], *operands: Value) -> Value:
    count = _common_length(b, *operands)
    return _made(b, [count], lambda at: compute(*(_cell(b, v, at) for v in operands)))


@operation(Method(Array, "copy"), "ndarray.copy")
def _copy(b: Context, array: Value) -> Value:
    return elementwise(b, lambda cell: cell, array)


def update(b: Context, compute: Callable[[Value, Value], Value], row: Value, other: Value) -> None:
    """Set each `row[i]` to `compute(row[i], other[i])`, as if the two did not overlap."""
    type_ = row_type(row)
    if is_array(other) and b.spaces.find(row_type(other).space) == b.spaces.find(type_.space):
        other = _copy(b, other)
    b.spaces.note(type_.space, written=True, changed=True)
    with b.count(_common_length(b, row, other)) as at:
        new, found = number(b, compute(item_at(b, row, at), _cell(b, other, at)))
        if type_.scalar is INT64 and found.kind is Kind.FLOAT:
            raise Unsupported(Why.CONSTRUCT("putting floats in a whole row of ints"))
        address = array_address(row, at)
        b.store(layout.items(type_.space), address, _as(b, type_.scalar, new).term)


def _dtype(dtype: Value | None, default: Scalar = FLOAT64) -> Scalar:
    match dtype and dtype.type:
        case None | Static(None):
            return default
        case Static(type() as class_) if (scalar := scalar_of(class_)) and scalar in _WIDE:
            return _WIDE[scalar]
    raise Unsupported(Why.CONSTRUCT("making an array of neither float64 nor int64"))


def _filled(number_: int, b: Context, shape: Value, /, dtype: Value | None = None) -> Value:
    sides = shape.items if isinstance(shape.type, Tuple) else [shape]
    if not 0 < len(sides) <= 2 or any(not number(b, v)[1].classes <= {INT, INT64} for v in sides):
        raise refuse("an array with a shape", shape)
    cell = _as(b, _dtype(dtype), b.constant(number_))
    return _made(b, [as_index(b, side) for side in sides], lambda at: cell)


numpy_function("zeros", keywords="dtype")(partial(_filled, 0))
numpy_function("ones", keywords="dtype")(partial(_filled, 1))


@numpy_function("zeros_like")
def _zeros_like(b: Context, array: Value, /) -> Value:
    type_ = array.type
    if not isinstance(type_, Array) or type_.scalar not in _WIDE or type_.dimensions > 1:
        raise refuse("numpy.zeros_like", array)
    zero = _as(b, type_.scalar, b.constant(0))
    return _made(b, [*array.words[2 : 2 + type_.dimensions]], lambda at: zero)


@numpy_function("array", keywords="dtype")
def _array(b: Context, items: Value, /, dtype: Value | None = None) -> Value:
    items = present(b, items)
    if not (isinstance(items.type, (Tuple, Array)) or sequences.is_list_like(b, items)):
        raise refuse("numpy.array", items)
    walk, any_float = walk_of(b, items), b.variable(False)
    b.check((count := walk.length()).eq(0))
    settled = b.variable(True)

    def cell(at: Term) -> Value:
        value, type_ = number(b, walk.item(at))
        if not type_.classes <= _WIDE.keys() or type_.unsigned:
            raise refuse("an array", value)
        if type_.mixed and dtype is None:  # It is of floats only if one of the items is.
            any_float.set(any_float | ~is_whole(value.words[1]))
            settled.set(any_float)
        return _as(b, _dtype(dtype, FLOAT64 if type_.kind is Kind.FLOAT else INT64), value)

    made = _made(b, [count], cell)
    b.check(~settled)
    return made


def _universal(compute: Callable[[Context, Value], Value], b: Context, x: Value, /) -> Value:
    def of_one(value: Value) -> Value:
        value, type_ = number(b, value)
        if not type_.classes <= _WIDE.keys() or type_.unsigned:
            raise refuse("a NumPy function", value)
        return compute(b, value)

    return elementwise(b, of_one, x) if is_array(x) else of_one(x)


def _sqrt(b: Context, x: Value) -> Value:
    b.check(~((term := as_float(b, x)) >= 0.0))
    return Value(Number.of(FLOAT64), (term.op("sqrt"),))


def _absolute(b: Context, x: Value) -> Value:
    if number(b, x)[1].mixed:
        raise refuse("numpy.abs", x)
    if x.term.kind is Kind.FLOAT:
        return Value(Number.of(FLOAT64), (abs(x.term),))
    return Value(Number.of(INT64), (x.term.op("max", b.op("sub", 0, x.term)),))


numpy_function("sqrt")(partial(_universal, _sqrt))
numpy_function("abs")(partial(_universal, _absolute))
