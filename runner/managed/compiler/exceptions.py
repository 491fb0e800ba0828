"""Code for `raise`, `assert`, `try` and `with`."""

import ast
import sys
from collections.abc import Callable

from runner.managed.compiler.arithmetic import branch
from runner.managed.compiler.builtin_calls import is_instance
from runner.managed.compiler.emitter import Exit, UnitEmitter, emits
from runner.managed.compiler.invocations import Arguments, call_any
from runner.managed.compiler.operands import NONE, Operand
from runner.managed.compiler.targets import assign, get_attribute
from runner.managed.compiler.world import LeftOut
from runner.managed.compiler.yields import open_handler
from runner.managed.runtime import control, raising, reflection
from runner.managed.runtime.vocabulary import CLASSES, number_of


@emits(ast.Raise)
def _raise(e: UnitEmitter, node: ast.Raise) -> None:
    if not (node.exc or e.handled):
        raise LeftOut("a bare `raise` outside its `except`")
    error = e.word_of(node.exc) if node.exc else e.load(e.handled[-1])
    e.word_of(node.cause)
    e.call(raising.raise_error, error)


@emits(ast.Assert)
def _assert(e: UnitEmitter, node: ast.Assert) -> None:
    if sys.flags.optimize:
        return
    with e.perhaps():
        branch(e, node.test, holds := e.text.label(), fails := e.text.label())
        e.text.begin(fails)
        e.world.shape_for(AssertionError)
        with e.or_halt(node):
            message = e.value(ast.Tuple([node.msg] if node.msg else [], ast.Load()))
            e.call(raising.fail_with, number_of(AssertionError), message)
    e.text.begin(holds)


def _guarded(e: UnitEmitter, body: Callable[[], None], way: Exit) -> str:
    """Write a block that a handler watches. Gives the label that an exception leads to."""
    way = way._replace(handler=e.text.room(control.JUMP_WORDS), catches_at=e.text.label())
    open_handler(e, way)
    e.exits.append(way)
    with e.perhaps(is_usual=True):
        body()
    e.exits.pop()
    if e.text.is_open:
        e.call(control.close_handler, way.handler or "")
    return way.catches_at or ""


def _caught(e: UnitEmitter, label: str) -> str:
    e.text.begin(label)
    e.store(error := e.slot(), e.state("raised"))
    return error


def _finally(e: UnitEmitter, body: Callable[[], None], cleanup: Callable[[], None]) -> None:
    after, raised = e.text.label(), _guarded(e, body, Exit(cleanup=cleanup))
    with e.perhaps():
        cleanup()
    e.text.jump(after)
    e.handled.append(error := _caught(e, raised))
    with e.perhaps():
        cleanup()
    e.handled.pop()
    e.call(control.throw, e.load(error))
    e.text.begin(after)


@emits(ast.Try)
def _try(e: UnitEmitter, node: ast.Try) -> None:
    if node.finalbody:
        inner: list[ast.stmt] = [ast.Try(node.body, node.handlers, node.orelse, [])]
        _finally(
            e,
            lambda: e.block(inner if node.handlers else node.body),
            lambda: e.block(node.finalbody),
        )
        return
    text, after = e.text, e.text.label()
    names = (
        ast.unparse(handler.type) if handler.type else "BaseException" for handler in node.handlers
    )
    catches_all = any("BaseException" in name or "GeneratorExit" in name for name in names)
    raised = _guarded(e, lambda: e.block(node.body), Exit(catches_all=catches_all))
    with e.perhaps():
        e.block(node.orelse)
    text.jump(after)
    e.handled.append(error := _caught(e, raised))
    for handler in node.handlers:
        with e.perhaps():
            onward = text.label()
            with e.or_halt(handler):
                if handler.type:
                    _expect_errors(e, handler.type)
                    text.unless(is_instance(e, Operand(e.load(error)), handler.type), onward)
                _handle(e, handler, error)
            text.jump(after)
            text.begin(onward)
    e.handled.pop()
    e.call(control.throw, e.load(error))
    text.begin(after)


def _expect_errors(e: UnitEmitter, node: ast.expr) -> None:
    """`except` raises a `TypeError` over much that `isinstance` takes."""
    for part in node.elts if isinstance(node, ast.Tuple) else [node]:
        value = known.value if (known := e.known(part)) else None
        classes = value if type(value) is tuple and part is node else (value,)
        if not all(isinstance(c, type) and issubclass(c, BaseException) for c in classes):
            raise LeftOut(f"`except {ast.unparse(node)}`")


def _handle(e: UnitEmitter, handler: ast.ExceptHandler, error: str) -> None:
    if not handler.name:
        e.block(handler.body)
        return
    for class_ in CLASSES:
        if issubclass(class_, Exception):
            e.world.shape_for(class_)
    e.write(variable := e.variable(handler.name, to_assign=True), Operand(e.load(error)))
    _finally(e, lambda: e.block(handler.body), lambda: e.write(variable, Operand("0")))


@emits(ast.With)
def _with(e: UnitEmitter, node: ast.With) -> None:
    """`__exit__` gets no traceback that it can use."""
    (item, *others), text, after = node.items, e.text, e.text.label()
    manager = Operand(e.call(reflection.as_manager, e.value(item.context_expr)))
    e.store(managing := e.slot(), manager.word)
    enter = get_attribute(e, manager, "__enter__")
    e.store(leave := e.slot(), get_attribute(e, manager, "__exit__").word)
    entered = call_any(e, enter.word, Arguments([], {}))

    def body() -> None:
        if item.optional_vars:
            assign(e, item.optional_vars, entered)
        e.block([ast.With(others, node.body)] if others else node.body)

    def cleanup() -> None:
        call_any(e, e.load(leave), Arguments([NONE] * 3, {}))

    raised = _guarded(e, body, Exit(cleanup=cleanup, manager=managing))
    cleanup()
    text.jump(after)
    error = Operand(e.load(held := _caught(e, raised)))
    details = [
        Operand(e.call(reflection.type_of, error)),
        error,
        Operand(e.call(reflection.untouchable)),
    ]
    is_over = e.truth(call_any(e, e.load(leave), Arguments(details, {})))
    text.branch(is_over, after, onward := text.label())
    text.begin(onward)
    e.call(control.throw, e.load(held))
    text.begin(after)
