"""Assignments: to names, items, attributes and patterns of them, plain or augmented."""

import ast
import operator

from runner.ir.types import Array, Tuple
from runner.ops import operators
from runner.ops.containers.streams import as_stream, collected
from runner.ops.protocols import walk_of
from runner.ops.spaces import Unsupported
from runner.ops.values import Value, present, tuple_of
from runner.planner.lowering import expressions, objects
from runner.planner.lowering.attributes import attribute
from runner.planner.lowering.state import Lowering
from runner.reasons import Why


def assign(b: Lowering, target: ast.expr, value: Value) -> None:
    match target:
        case ast.Name(name):
            b.write(name, value)
        case ast.Subscript(container, index):
            parts = expressions.expressions(b, [container, index])
            expressions.apply(b, operator.setitem, *parts, value)
        case ast.Attribute(owner, name):
            objects.set_attribute(b, expressions.expression(b, owner), name, value)
        case ast.Tuple(parts_) | ast.List(parts_):
            for part, item in zip(parts_, _unpack(b, value, len(parts_)), strict=True):
                assign(b, part, item)
        case _:
            raise Unsupported(Why.CONSTRUCT(f"assigning to `{ast.unparse(target):.40}`"))


def _unpack(b: Lowering, value: Value, count: int) -> list[Value]:
    value = present(b, value)
    if stream := as_stream(value):
        items = stream.unrolled()
        value = collected(b, stream) if items is None else tuple_of([*items])
    if isinstance(value.type, Tuple):
        if len(value.items) != count:
            raise Unsupported(Why.CONSTRUCT(f"unpacking {value.type} into {count} names"))
        return value.items
    walk = walk_of(b, value)
    b.check(walk.length().ne(count))
    return [walk.item(b.term(at)) for at in range(count)]


def update(b: Lowering, node: ast.AugAssign) -> None:
    def updated(old: Value) -> Value:
        function = expressions.OPERATORS[type(node.op)]
        return operators.in_place(b, function, old, expressions.expression(b, node.value))

    match node.target:
        case ast.Name(name):
            b.write(name, updated(b.read(name)))
        case ast.Subscript(container, index):
            parts = expressions.expressions(b, [container, index])
            new = updated(old := expressions.apply(b, operator.getitem, *parts))
            is_row = all(isinstance(value.type, Array) for value in (parts[0], old))
            if not is_row:  # An array's row has already been changed in place.
                expressions.apply(b, operator.setitem, *parts, new)
        case ast.Attribute(owner, name):
            held = expressions.expression(b, owner)
            objects.set_attribute(b, held, name, updated(attribute(b, held, name)))
        case target:
            raise Unsupported(Why.CONSTRUCT(f"assigning to `{ast.unparse(target):.40}`"))
