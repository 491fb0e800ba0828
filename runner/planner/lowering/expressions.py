"""Evaluating expressions: for a value, for a truth or for their items."""

import ast
import operator
from collections.abc import Callable, Hashable
from typing import Any

from runner.ir.builder import Term
from runner.ir.types import Tuple
from runner.ops import protocols
from runner.ops.catalogue import OPERATIONS
from runner.ops.containers import slices
from runner.ops.spaces import Unsupported
from runner.ops.values import Value, boolean
from runner.planner.lowering.state import Lowering
from runner.planner.lowering.variables import Name
from runner.reasons import Why

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.MatMult: operator.matmul,
}


def apply(b: Lowering, function: Callable[..., Any], *args: Value) -> Value:
    if function not in OPERATIONS:
        raise Unsupported(Why.CONSTRUCT(function.__name__))
    return OPERATIONS[function].lower(b, *args)


def expression(b: Lowering, node: ast.expr) -> Value:
    outer, b.node = b.node, node
    value = b.lower_expression(node)
    b.require_path()
    b.node = outer
    return value


def expressions(b: Lowering, nodes: list[ast.expr]) -> list[Value]:
    values = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            if not isinstance((starred := expression(b, node.value)).type, Tuple):
                raise Unsupported(Why.CONSTRUCT("spreading anything but a tuple with *"))
            values += starred.items
        else:
            values.append(expression(b, node))
    return values


def iterable(b: Lowering, node: ast.expr) -> Value:
    """An expression of which only the items are wanted."""
    match node:
        case ast.Subscript(sequence, ast.Slice() as bounds):
            return slices.to_go_through(b, expression(b, sequence), *slice_bounds(b, bounds))
    return expression(b, node)


def slice_bounds(b: Lowering, node: ast.Slice) -> list[Value]:
    parts = node.lower, node.upper, node.step
    return [expression(b, part) if part else b.constant(None) for part in parts]


def test(b: Lowering, node: ast.expr) -> Term:
    """The truth of an expression, whose parts may then be of any types."""
    if isinstance(node, ast.BoolOp):
        return short_circuit(b, node.op, node.values, lambda part: boolean(test(b, part))).term
    return protocols.truth(b, expression(b, node))


def either(
    b: Lowering,
    condition: Term,
    place: Hashable,
    then: Callable[[], Value],
    otherwise: Callable[[], Value],
) -> Value:
    result = Name(b.scope, "")
    b.branch(
        condition,
        place,
        lambda: b.variables.write(result, then()),
        lambda: b.variables.write(result, otherwise()),
    )
    b.require_path()
    value = b.variables.read(result)
    del b.variables.bindings[result]
    return value


def short_circuit(
    b: Lowering, op: ast.boolop, operands: list[ast.expr], lower: Callable[[ast.expr], Value]
) -> Value:
    first = lower(operands[0])
    if len(operands) == 1:
        return first
    holds = protocols.truth(b, first)
    settled, place = holds if isinstance(op, ast.Or) else ~holds, b.place(operands[0], "and, or")
    kept = boolean(b.term(isinstance(op, ast.Or))) if first.type == boolean(holds).type else first
    return either(
        b, settled, place, lambda: kept, lambda: short_circuit(b, op, operands[1:], lower)
    )
