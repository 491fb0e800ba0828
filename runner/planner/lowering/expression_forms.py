"""How each form of expression is lowered."""

import ast
import operator
from collections.abc import Iterable

from runner.ops.containers import records, sequences, slices, tables
from runner.ops.spaces import Unsupported
from runner.ops.values import Value, boolean, tuple_of
from runner.planner.lowering import calls, comprehensions
from runner.planner.lowering.attributes import attribute
from runner.planner.lowering.expressions import (
    OPERATORS,
    apply,
    either,
    expression,
    expressions,
    short_circuit,
    slice_bounds,
    test,
)
from runner.planner.lowering.state import Lowering
from runner.reasons import Why
from runner.source import mentioned_names

_MOST_LITERAL_KEYS = 2
"""CPython builds a longer set of constants from a frozenset, which orders it differently."""


def lower_expression(b: Lowering, node: ast.expr) -> Value:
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
            return short_circuit(b, op, operands, lambda part: expression(b, part))
        case ast.Compare(left, ops, others):
            return _chain(b, expression(b, left), ops, others)
        case ast.IfExp(condition, then, otherwise):
            arms = (lambda: expression(b, then)), (lambda: expression(b, otherwise))
            return either(b, test(b, condition), b.place(node), *arms)
        case ast.NamedExpr(ast.Name(name), operand):
            b.write(name, result := expression(b, operand))
            return result
        case ast.Subscript(sequence, ast.Slice() as bounds):
            return slices.sliced(b, expression(b, sequence), *slice_bounds(b, bounds))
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
    why = Why.FORMATTING if isinstance(node, ast.JoinedStr) else Why.CONSTRUCT
    raise Unsupported(why(f"`{ast.unparse(node):.40}`"))


def _dict_display(b: Lowering, pairs: Iterable[tuple[ast.expr, ast.expr]]) -> Value:
    entries = [expressions(b, [*pair]) for pair in pairs]
    if b.entry.types.records and entries and all(b.spelling(key) for key, _ in entries):
        b.entry.types.hold(dict)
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
        tables.give_up_order(b, made)
    return made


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
