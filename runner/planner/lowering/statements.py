"""How each form of statement is lowered."""

import ast
import operator

from runner.ir.stops import Stop
from runner.ops.spaces import Unsupported
from runner.planner.lowering import calls, expressions, handlers, helpers, loops
from runner.planner.lowering.assignments import assign, update
from runner.planner.lowering.state import Lowering
from runner.reasons import Why


def lower_statement(b: Lowering, node: ast.stmt) -> None:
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
            update(b, node)
        # Each part is a test of its own, so that roles see the one that needs earlier rounds.
        case ast.If(ast.BoolOp(ast.And(), conditions), then, []):
            _if_all(b, conditions, then)
        case ast.If(ast.BoolOp(ast.Or(), conditions), [ast.Continue()] as then, []):
            for condition in conditions:
                _if_all(b, [condition], then)
        case ast.If(condition, then, otherwise):
            test = expressions.test(b, condition)
            b.branch(test, b.place(node), lambda: b.suite(then), lambda: b.suite(otherwise))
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
            helpers.lower_return(b, value)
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
            why = Why.HANDLER if isinstance(node, ast.With | ast.TryStar) else Why.CONSTRUCT
            raise Unsupported(why(f"`{first_line:.40}`"))


def _if_all(b: Lowering, conditions: list[ast.expr], then: list[ast.stmt]) -> None:
    if not conditions:
        b.suite(then)
    elif b.variables.now is not None:
        first, *rest = conditions
        test = expressions.test(b, first)
        b.branch(test, b.place(first, "if"), lambda: _if_all(b, rest, then), lambda: None)


def _in_function(b: Lowering) -> bool:
    return b.scope != b.top or bool(b.knowledge.loop.local_names)


def _has_annotations(node: ast.FunctionDef) -> bool:
    return any(isinstance(n, ast.arg) and n.annotation for n in ast.walk(node.args))
