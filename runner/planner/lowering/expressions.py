"""Expressions, other than calls."""

import ast
import operator
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from runner.ir.builder import Term
from runner.ir.plan import Step
from runner.ir.types import Array, Container, Family, Number, Static, Tuple
from runner.ops import comparisons
from runner.ops.catalogue import OPERATIONS
from runner.ops.containers import records, sequences, slices, tables
from runner.ops.spaces import Unsupported
from runner.ops.table import Attribute
from runner.ops.values import Value, boolean, present, tuple_of
from runner.planner.inputs.entry import Outside
from runner.planner.lowering import calls, comprehensions, objects
from runner.planner.lowering.names import mentioned_names
from runner.planner.lowering.state import Lowering
from runner.planner.lowering.variables import Name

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
_MOST_LITERAL_KEYS = 2
"""CPython builds a longer set of constants from a frozenset, which orders it differently."""


def apply(b: Lowering, function: Callable[..., Any], *args: Value) -> Value:
    if function not in OPERATIONS:
        raise Unsupported(f"{function.__name__} is not compiled")
    return OPERATIONS[function].lower(b, *args)


def expression(b: Lowering, node: ast.expr) -> Value:
    outer, b.node = b.node, node
    value = _expression(b, node)
    b.require_path()
    b.node = outer
    return value


def expressions(b: Lowering, nodes: list[ast.expr]) -> list[Value]:
    values = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            if not isinstance((starred := expression(b, node.value)).type, Tuple):
                raise Unsupported("only a tuple can be spread with *")
            values += starred.items
        else:
            values.append(expression(b, node))
    return values


def iterable(b: Lowering, node: ast.expr) -> Value:
    """An expression of which only the items are wanted."""
    match node:
        case ast.Subscript(sequence, ast.Slice() as bounds):
            return slices.to_go_through(b, expression(b, sequence), *_bounds(b, bounds))
    return expression(b, node)


def _bounds(b: Lowering, node: ast.Slice) -> list[Value]:
    parts = node.lower, node.upper, node.step
    return [expression(b, part) if part else b.constant(None) for part in parts]


def _dict_display(b: Lowering, pairs: Iterable[tuple[ast.expr, ast.expr]]) -> Value:
    entries = [expressions(b, [*pair]) for pair in pairs]
    if b.entry.records and entries and all(b.spelling(key) for key, _ in entries):
        b.entry.hold(dict)
        made = records.new_record(b, dict)
    else:
        made = tables.new_dict(b)
    for key, item in entries:
        apply(b, operator.setitem, made, key, item)
    return made


def _set_display(b: Lowering, items: list[ast.expr]) -> Value:
    made = tables.set_of(b, expressions(b, items))
    spread = any(isinstance(item, ast.Starred) for item in items)
    if spread or (len(items) > _MOST_LITERAL_KEYS and mentioned_names(items) <= {"__debug__"}):
        tables.scramble(b, made)
    return made


def _expression(b: Lowering, node: ast.expr) -> Value:
    match node:
        case ast.Constant(value):
            return b.constant(value)
        case ast.Name(name):
            return b.read(name)
        case ast.BinOp(ast.List(items), ast.Mult(), times):
            return sequences.repeated(b, expressions(b, items), expression(b, times))
        case ast.BinOp(left, op, right):
            return apply(b, OPERATORS[type(op)], expression(b, left), expression(b, right))
        case ast.UnaryOp(ast.Not(), operand):
            return boolean(~test(b, operand))
        case ast.UnaryOp(op, operand):
            return apply(b, OPERATORS[type(op)], expression(b, operand))
        case ast.BoolOp(op, operands):
            return _short_circuit(b, op, operands, lambda part: expression(b, part))
        case ast.Compare(left, ops, others):
            return _chain(b, expression(b, left), ops, others)
        case ast.IfExp(condition, then, otherwise):
            arms = (lambda: expression(b, then)), (lambda: expression(b, otherwise))
            return either(b, test(b, condition), b.place(node), *arms)
        case ast.NamedExpr(ast.Name(name), operand):
            b.write(name, result := expression(b, operand))
            return result
        case ast.Subscript(sequence, ast.Slice() as bounds):
            return slices.sliced(b, expression(b, sequence), *_bounds(b, bounds))
        case ast.GeneratorExp() | ast.ListComp() | ast.SetComp() | ast.DictComp():
            return comprehensions.comprehension(b, node)
        case ast.Subscript(container, index):
            return apply(b, operator.getitem, expression(b, container), expression(b, index))
        case ast.Attribute(owner, name):
            return attribute(b, expression(b, owner), name)
        case ast.Call():
            return calls.call(b, node)
        case ast.Lambda():
            return calls.closure(b, node)
        case ast.Tuple(items):
            return tuple_of(expressions(b, items))
        case ast.List(items):
            return sequences.list_of(b, expressions(b, items))
        case ast.Set(items):
            return _set_display(b, items)
        case ast.Dict(keys, items) if None not in keys:
            return _dict_display(b, zip(filter(None, keys), items, strict=True))
    raise Unsupported(f"`{ast.unparse(node):.40}` is not compiled")


def test(b: Lowering, node: ast.expr) -> Term:
    """The truth of an expression, whose parts may then be of any types."""
    if isinstance(node, ast.BoolOp):
        return _short_circuit(b, node.op, node.values, lambda part: boolean(test(b, part))).term
    return comparisons.truth(b, expression(b, node))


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


def _short_circuit(
    b: Lowering, op: ast.boolop, operands: list[ast.expr], lower: Callable[[ast.expr], Value]
) -> Value:
    first = lower(operands[0])
    if len(operands) == 1:
        return first
    holds = comparisons.truth(b, first)
    settled, place = holds if isinstance(op, ast.Or) else ~holds, b.place(operands[0], "and, or")
    kept = boolean(b.term(isinstance(op, ast.Or))) if first.type == boolean(holds).type else first
    return either(
        b, settled, place, lambda: kept, lambda: _short_circuit(b, op, operands[1:], lower)
    )


def _chain(b: Lowering, left: Value, ops: list[ast.cmpop], others: list[ast.expr]) -> Value:
    op, other = ops[0], others[0]
    searching = isinstance(op, (ast.In, ast.NotIn))
    if searching and isinstance(other, (ast.List, ast.Set)) and len(ops) == 1:
        right = tuple_of(expressions(b, other.elts))
        if isinstance(other, ast.Set):
            tables.check_hashable(tuple_of([left, right]).type)
    else:
        right = expression(b, other)
    if searching:
        found = apply(b, operator.contains, right, left).term
        result = boolean(found if isinstance(op, ast.In) else ~found)
    else:
        result = apply(b, OPERATORS[type(op)], left, right)
    if len(ops) == 1:
        return result
    arms = (lambda: _chain(b, right, ops[1:], others[1:])), (lambda: result)
    return either(b, result.term, b.place(other, "chain"), *arms)


def attribute(b: Lowering, owner: Value, name: str) -> Value:
    owner = present(b, owner)
    match owner.type:
        case Static(Outside(path)):
            return b.entry.value(b, (*path, Step("attribute", name)))
        case Tuple(fields=fields) if name in fields:
            return owner.items[fields.index(name)]
        case Container(Family.RECORD) if class_ := objects.class_of(b, owner):
            return objects.get_attribute(b, owner, class_, name)
        case Array() | Number() if (key := Attribute(type(owner.type), name)) in OPERATIONS:
            return OPERATIONS[key].lower(b, owner)
    if bound := calls.bound_method(b, owner, name):
        return bound
    raise Unsupported(f".{name} of {owner.type} is not compiled")
