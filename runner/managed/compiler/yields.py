"""Code for `yield`. A generator keeps its variables in its object, and is entered at a number."""

import ast

from runner.managed.compiler.emitter import Exit, UnitEmitter
from runner.managed.compiler.operands import Operand
from runner.managed.compiler.world import LeftOut
from runner.managed.runtime import control, iteration, libc, reflection
from runner.managed.runtime.layout import NONE, Generator
from runner.managed.runtime.subset import fields_of

GENERATOR = "%generator"
_POINT, _PASSED = (list(fields_of(Generator)).index(name) for name in ("point", "passed"))


def statement_value(e: UnitEmitter, node: ast.expr, *, is_used: bool = True) -> Operand:
    """The whole value of a statement. Only there can no other operand be waiting at a yield."""
    if isinstance(node, ast.Yield):
        return Operand(_suspend(e, e.word_of(node.value)))
    if not isinstance(node, ast.YieldFrom):
        return e.loose_value(node)
    source = _delegate(e, node)
    return Operand(e.call(iteration.result_of, source) if is_used else str(NONE))


def _suspend(e: UnitEmitter, item: str) -> str:
    """Gives what is sent in."""
    minds_a_drop = any((way.cleanup and not way.manager) or way.catches_all for way in e.exits)
    decorators = map(ast.unparse, getattr(e.unit.node, "decorator_list", ()))
    is_context = any(name.endswith("contextmanager") for name in decorators)
    if e.handled or (minds_a_drop and not is_context):
        raise LeftOut("a `yield` that has something to do if the generator is dropped")
    if is_context:
        e.call(reflection.expect_entered, GENERATOR)
    text, handlers = e.text, [way for way in e.exits if way.handler]
    for way in reversed(handlers):
        if way.manager and not is_context:
            e.call(reflection.expect_file, e.load(way.manager))
        e.call(control.close_handler, way.handler or "")
    e.resumptions.append(resumed := text.label())
    e.put(GENERATOR, _POINT, str(len(e.resumptions)))
    e.call(control.ascend, "%depth")
    text.end(f"ret i64 {item}")
    text.begin(resumed)
    for way in handlers:
        open_handler(e, way)
    return e.get(GENERATOR, _PASSED)


def open_handler(e: UnitEmitter, way: Exit) -> None:
    assert way.handler
    assert way.catches_at
    is_raised = e.call(libc._setjmp, e.call(control.open_handler, way.handler))
    e.text.unless(e.text.let(f"icmp eq i64 {is_raised}, 0"), way.catches_at, is_likely=True)


def _delegate(e: UnitEmitter, node: ast.YieldFrom) -> str:
    """Gives the source, once it has ended."""
    text, (source, position, sent) = e.text, (e.slot(), e.slot(), e.slot())
    e.store(source, e.call(iteration.opened, e.value(node.value)))
    e.store(position, 0)
    e.store(sent, NONE)
    text.begin(head := text.label())
    item = e.call(iteration.delegate, *map(e.load, (source, position, sent)))
    text.unless(text.let(f"icmp ne i64 {item}, 0"), done := text.label())
    e.store(position, e.state("position"))
    e.store(sent, _suspend(e, item))
    text.jump(head)
    text.begin(done)
    return e.load(source)
