"""`try`, and a `raise` whose handler is in the same round, which is no more than a jump.

Any other exception is a fault: Python replays the round, and runs the handlers itself.
"""

import ast
from contextlib import suppress
from types import FunctionType

from runner.ir.types import Number, Static, Text
from runner.marshal.objects import in_class
from runner.ops.spaces import Unsupported
from runner.planner.lowering import expressions
from runner.planner.lowering.names import may_jump
from runner.planner.lowering.state import Handler, JumpTarget, Lowering
from runner.reasons import Why

_OPAQUE = Handler((BaseException,), None)
_PARTICULAR = (StopIteration, UnicodeError, SyntaxError, OSError, BaseExceptionGroup)
"""A generator turns StopIteration into another error, and the others check their arguments."""


def try_statement(b: Lowering, node: ast.Try) -> None:
    if node.finalbody and may_jump([*node.body, *node.handlers, *node.orelse]):
        raise Unsupported(Why.HANDLER("a jump out of a `try` that has a `finally`"))
    outer = b.handlers
    around = (_OPAQUE,) if node.finalbody else outer
    try:
        with b.target(b.place(node), "tried") as past:
            _guarded(b, node, (), around, past)
    finally:
        b.handlers = outer
    b.suite(node.finalbody)


def _guarded(
    b: Lowering,
    node: ast.Try,
    own: tuple[Handler, ...],
    around: tuple[Handler, ...],
    past: JumpTarget,
) -> None:
    """Each handler follows a block that holds the body and the later handlers."""
    if len(own) == len(node.handlers):
        b.handlers = *own, *around
        b.suite(node.body)
        b.handlers = around
        b.suite(node.orelse)
    else:
        clause = node.handlers[len(own)]
        with b.target(b.place(clause), "raised") as target:
            _guarded(b, node, (*own, _handler(b, clause, target)), around, past)
        if b.variables.now is not None:
            b.variables.forget_inner(b.scope)
            b.suite(clause.body)
    b.jump(past)


def _handler(b: Lowering, clause: ast.ExceptHandler, target: JumpTarget) -> Handler:
    if clause.type is None:
        return Handler((BaseException,), target)
    parts = clause.type.elts if isinstance(clause.type, ast.Tuple) else [clause.type]
    with suppress(Unsupported):
        return Handler(tuple(_class(b, part) for part in parts), None if clause.name else target)
    return _OPAQUE


def _class(b: Lowering, node: ast.expr) -> type:
    match isinstance(node, ast.Name) and b.read(node.id).type:
        case Static(type() as class_) if type(class_) is type and issubclass(class_, BaseException):
            b.entry.types.rely_on(class_)
            return class_
    raise Unsupported(Why.RAISES())


def raise_statement(b: Lowering, node: ast.Raise) -> None:
    match node:
        case ast.Raise(ast.Call(name, args, []), None) if all(_is_quiet(b, arg) for arg in args):
            class_ = _class(b, name)
        case ast.Raise(ast.Name() as name, None):
            class_ = _class(b, name)
        case _:
            raise Unsupported(Why.RAISES())
    found = next((h for h in b.handlers if issubclass(class_, h.classes)), _OPAQUE)
    recurs = any(call.function or call.at_head for call in b.active)
    if found.target is None or recurs or not _is_plain(class_):
        raise Unsupported(Why.RAISES())
    b.jump(found.target)


def _is_plain(class_: type) -> bool:
    hooks = (in_class(class_, name) for name in ("__new__", "__init__", "__del__"))
    overridden = any(isinstance(hook, (FunctionType, staticmethod)) for hook in hooks)
    return not (overridden or issubclass(class_, _PARTICULAR))


def _is_quiet(b: Lowering, node: ast.expr) -> bool:
    """Whether an argument of an exception can go unevaluated."""
    match node:
        case ast.Constant():
            return True
        case ast.JoinedStr(parts):
            return all(_is_quiet(b, part) for part in parts)
        case ast.FormattedValue(ast.Name() as name, _, None) | (ast.Name() as name):
            return isinstance(expressions.expression(b, name).type, (Number, Text))
    return False
