"""Statements, other than loops."""

import ast
import operator

from runner.ir.stops import Stop
from runner.ir.types import Array, Tuple
from runner.ops import operators
from runner.ops.containers.iteration import walk_of
from runner.ops.containers.streams import as_stream, collected
from runner.ops.spaces import Unsupported
from runner.ops.values import Value, present, tuple_of
from runner.planner.lowering import calls, expressions, handlers, helpers, loops, objects
from runner.planner.lowering.state import Lowering


def block(b: Lowering, nodes: list[ast.stmt]) -> None:
    for node in nodes:
        if b.variables.now is None:
            return
        b.count_statement()
        with b.or_python():
            b.node = node
            _statement(b, node)


def _statement(b: Lowering, node: ast.stmt) -> None:
    match node:
        case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.Expr(ast.Constant()):
            pass
        case ast.Expr(value):
            expressions.expression(b, value)
        case ast.Assign(targets, value):
            result = expressions.expression(b, value)
            for target in targets:
                assign(b, target, result)
        # At the top of a module an annotation is evaluated and stored as well.
        case ast.AnnAssign(ast.Name() as target, _, ast.expr() as value) if _in_function(b):
            assign(b, target, expressions.expression(b, value))
        case ast.AugAssign():
            _update(b, node)
        # Each part is a test of its own, so that roles see the one that needs earlier rounds.
        case ast.If(ast.BoolOp(ast.And(), conditions), then, []):
            _if_all(b, conditions, then)
        case ast.If(ast.BoolOp(ast.Or(), conditions), [ast.Continue()] as then, []):
            for condition in conditions:
                _if_all(b, [condition], then)
        case ast.If(condition, then, otherwise):
            test = expressions.test(b, condition)
            b.branch(test, b.place(node), lambda: block(b, then), lambda: block(b, otherwise))
        case ast.For():
            loops.for_loop(b, node)
        case ast.While():
            loops.while_loop(b, node)
        case ast.Break():
            b.jump(b.jumps.past_loop)
        case ast.Continue():
            b.jump(b.jumps.next_round)
        case ast.Return() if b.jumps.past_call is None:
            b.hand_to_python(Stop.EXIT)
        case ast.Return(value):
            helpers.give_back(b, value)
        case ast.Assert(condition):
            if __debug__:
                b.check(~expressions.test(b, condition))
        case ast.Try():
            handlers.try_statement(b, node)
        case ast.FunctionDef(name) if not node.returns and not _has_annotations(node):
            b.write(name, calls.closure(b, node))
        case ast.Delete(targets) if all(isinstance(t, ast.Subscript) for t in targets):
            for target in targets:
                assert isinstance(target, ast.Subscript)
                parts = expressions.expressions(b, [target.value, target.slice])
                expressions.apply(b, operator.delitem, *parts)
        case ast.Raise():
            handlers.raise_statement(b, node)
        case _:
            first_line = ast.unparse(node).partition("\n")[0]
            raise Unsupported(f"`{first_line:.40}` is not compiled")


def _if_all(b: Lowering, conditions: list[ast.expr], then: list[ast.stmt]) -> None:
    if not conditions:
        block(b, then)
    elif b.variables.now is not None:
        first, *rest = conditions
        test = expressions.test(b, first)
        b.branch(test, b.place(first, "if"), lambda: _if_all(b, rest, then), lambda: None)


def _in_function(b: Lowering) -> bool:
    return b.scope != b.top or bool(b.knowledge.loop.local_names)


def _has_annotations(node: ast.FunctionDef) -> bool:
    return any(isinstance(n, ast.arg) and n.annotation for n in ast.walk(node.args))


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
            raise Unsupported(f"assigning to `{ast.unparse(target):.40}` is not compiled")


def _unpack(b: Lowering, value: Value, count: int) -> list[Value]:
    value = present(b, value)
    if stream := as_stream(value):
        items = stream.unrolled()
        value = collected(b, stream) if items is None else tuple_of([*items])
    if isinstance(value.type, Tuple):
        if len(value.items) != count:
            raise Unsupported(f"{value.type} is unpacked into {count} names")
        return value.items
    walk = walk_of(b, value)
    b.check(walk.length().ne(count))
    return [walk.item(b.term(at)) for at in range(count)]


def _update(b: Lowering, node: ast.AugAssign) -> None:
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
            if not is_row:  # A row has been changed where it lies.
                expressions.apply(b, operator.setitem, *parts, new)
        case ast.Attribute(owner, name):
            held = expressions.expression(b, owner)
            objects.set_attribute(b, held, name, updated(expressions.attribute(b, held, name)))
        case target:
            raise Unsupported(f"assigning to `{ast.unparse(target):.40}` is not compiled")
