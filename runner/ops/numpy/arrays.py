"""Indexing and slicing NumPy's arrays, which kernels use in place."""

from dataclasses import replace

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.nodes import Kind
from runner.ir.types import UNNAMED_VIEW, Array, Number, Tuple
from runner.ops.containers.sequences import by_position
from runner.ops.containers.slices import span_of
from runner.ops.numbers.classes import as_float, as_int, as_single, check_fits, number, truncated
from runner.ops.numpy.vectors import array_address, update
from runner.ops.protocols import TypeOps, implements, position
from runner.ops.spaces import Unsupported
from runner.ops.table import Attribute, operation
from runner.ops.values import Context, Value, Walk, a_length, integer, present, refuse, tuple_of
from runner.reasons import Why


@implements(Array)
class ArrayOps(TypeOps):
    def length(self, b: Context, value: Value) -> Term:
        return a_length(b, value.words[2])

    def item_at(self, b: Context, value: Value, at: Term) -> Value:
        type_ = _type_of(value)
        address, rank, scalar = array_address(value, at), type_.dimensions, type_.scalar
        if rank > 1:
            words = value.term, address, *value.words[3 : 2 + rank], *value.words[3 + rank :]
            return Value(replace(type_, dimensions=rank - 1, depth=type_.depth + 1), words)
        b.spaces.note(type_.space, read=True)
        cell = b.load(layout.items(type_.space), address, scalar.element)
        return Value(Number.of(scalar), (cell.ne(0) if scalar.kind is Kind.BOOL else cell,))

    def get_item(self, b: Context, value: Value, index: Value) -> Value:
        for part in _indexes(b, value, index):
            value = super().get_item(b, value, part)
        return value

    def set_item(self, b: Context, value: Value, index: Value, item: Value) -> None:
        type_ = _type_of(value)
        if type_.dimensions == 1 + len(_parts(index)):
            update(b, lambda old, new: new, self.get_item(b, value, index), present(b, item))
            return
        *leading, last = _indexes(b, value, index)
        if len(leading) + 1 < type_.dimensions:
            raise Unsupported(Why.CONSTRUCT("assigning a whole row of an array"))
        row = self.get_item(b, value, tuple_of(leading)) if leading else value
        address = array_address(row, position(b, last, self.length(b, row)))
        b.spaces.note(type_.space, written=True, changed=True)
        b.store(layout.items(type_.space), address, _as_cell(b, item, type_), type_.scalar.element)

    def slice(self, b: Context, value: Value, *bounds: Value) -> Value:
        type_, words = _type_of(value), list(value.words)
        first, step, count = span_of(b, self.length(b, value), *bounds)
        stride = 2 + type_.dimensions
        words[1], words[2] = words[1] + first * words[stride], count
        words[stride] *= step
        dense = type_.dense and (type_.dimensions > 1 or step.constant == 1)
        return Value(replace(type_, dense=dense, depth=UNNAMED_VIEW), tuple(words))

    def walk(self, b: Context, value: Value) -> Walk:
        return by_position(b, value)


def _type_of(array: Value) -> Array:
    assert isinstance(array.type, Array)
    return array.type


def _parts(index: Value) -> list[Value]:
    return index.items if isinstance(index.type, Tuple) else [index]


def _indexes(b: Context, array: Value, index: Value) -> list[Value]:
    parts = _parts(index)
    if not 0 < len(parts) <= _type_of(array).dimensions:
        raise refuse("this indexing", array)
    if any(s.kind is Kind.BOOL for part in parts for s in number(b, part)[1].classes):
        raise Unsupported(Why.CONSTRUCT("indexing an array by a bool"))
    return parts


def _as_cell(b: Context, value: Value, array: Array) -> Term:
    value, type_ = number(b, value)
    if array.scalar.kind is Kind.BOOL:
        return as_float(b, value).ne(0.0)
    if array.scalar.kind is Kind.FLOAT:
        term = as_float(b, value)
        if array.scalar.narrow and type_.kind is Kind.INT:
            b.check(abs(term) >= 2.0**53)  # Rounding twice might differ from rounding once.
        return as_single(b, term) if array.scalar.narrow else term
    term = truncated(b, value.term) if type_.kind is Kind.FLOAT else as_int(b, value)
    check_fits(b, term, Number.of(array.scalar))
    return term


@operation(Attribute(Array, "shape"), "ndarray.shape")
def _shape(b: Context, array: Value) -> Value:
    assert isinstance(array.type, Array)
    return tuple_of([integer(a_length(b, n)) for n in array.words[2 : 2 + array.type.dimensions]])


@operation(Attribute(Array, "size"), "ndarray.size")
def _size(b: Context, array: Value) -> Value:
    size = b.term(1)
    for extent in _shape(b, array).words:
        size *= extent
    return integer(a_length(b, size))
