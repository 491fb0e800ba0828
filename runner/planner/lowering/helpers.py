"""Running the body of a helper: inline, and where it recurs as a loop or as a real function.

This is the static-argument transformation. The outermost call is the wrapper: it is inlined, and
holds the arguments that every recursive call passes on unchanged. Tail calls assign the others and
go round a loop. Other recursive calls make the body a function of them. A call that brings other
functions as arguments gets a wrapper of its own, so that they can be inlined too.
"""

import ast
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from runner.ir.builder import Term
from runner.ir.header import DEPTH
from runner.ir.nodes import Block, Function, Kind, Leave, Loop, Var
from runner.ir.types import Type
from runner.ops import protocols
from runner.ops.spaces import Unsupported
from runner.ops.values import Value, boolean, coerce, is_second_class, split
from runner.planner.lowering import expressions
from runner.planner.lowering.activations import (
    Activation,
    CallSite,
    Helper,
    Recursion,
    functions_among,
    statics_in,
)
from runner.planner.lowering.names import bound_names, generators_around
from runner.planner.lowering.state import DeadEnd, Jumps, Lowering
from runner.planner.lowering.variables import LexicalScope, Name
from runner.reasons import Why

_RESULT = "return"
_DEEPEST_INLINING = 12
_MARGIN = 64
"""Levels of Python's stack that are kept for calls that do not recur, and so are not checked."""
_THROUGH_C = 4
"""The most levels that a builtin or a generator puts between a helper and one that it calls."""
_ROOM_THROUGH_C = 400
"""The most nested calls through builtins.

They use the C stack, whose limit `sys.setrecursionlimit` does not raise.
"""


class _Jumped(Exception):
    """Raised for a tail call that has no value, because every path through it loops back."""


def run(b: Lowering, helper: Helper, params: dict[str, Value], site: CallSite | None) -> Value:
    functions, room = functions_among(params), _room_inside(b, site)
    is_tail = bool(site and b.active and b.active[-1].returning is site.node)
    reaches = is_tail
    for earlier in reversed(b.active):
        if (earlier.helper, earlier.functions) == (helper, functions):
            return _recur(b, earlier, params, site, room, is_tail=reaches)
        reaches &= earlier.is_tail
    if len(b.active) > _DEEPEST_INLINING:
        raise Unsupported(
            Why.LARGE_BODY(f"{helper} is called through too many helpers, or ever new ones")
        )
    node = helper.node
    declared = (n for n in ast.walk(node) if isinstance(n, (ast.Global, ast.Nonlocal)))
    assigned = bound_names(_statements(helper))
    names = assigned.union(params).difference(*(n.names for n in declared))
    scope = LexicalScope(
        (*b.scope.chain, b.node, node), helper.file, frozenset(names), helper.outer
    )
    return _wrapper(b, Activation(helper, functions, scope, assigned, is_tail, room), params)


def lower_return(b: Lowering, node: ast.expr | None) -> None:
    """Return from a helper, arm by arm, so that a call that ends an arm is a tail call."""
    match node:
        case ast.IfExp(condition, then, otherwise) if _may_end_in_call(node):
            test = expressions.test(b, condition)
            b.branch(
                test,
                b.place(node),
                lambda: lower_return(b, then),
                lambda: lower_return(b, otherwise),
            )
        case ast.BoolOp(op, operands) if _may_end_in_call(node):
            for operand in operands[:-1]:
                _return_if_settled(b, operand, by=isinstance(op, ast.Or))
                if b.variables.now is None:
                    return
            lower_return(b, operands[-1])
        case None:
            _return(b, b.constant(None))
        case _:
            b.active[-1].returning = node
            with suppress(_Jumped):
                _return(b, expressions.expression(b, node))


def _may_end_in_call(node: ast.expr) -> bool:
    match node:
        case ast.IfExp(_, then, otherwise):
            return _may_end_in_call(then) or _may_end_in_call(otherwise)
        case ast.BoolOp(_, operands):
            return _may_end_in_call(operands[-1])
    return isinstance(node, ast.Call)


def _return_if_settled(b: Lowering, operand: ast.expr, *, by: bool) -> None:
    value = expressions.expression(b, operand)
    holds, truth = protocols.truth(b, value), boolean(b.term(by))
    kept = truth if value.type == truth.type else value
    place = b.place(operand, "returned")
    b.branch(holds if by else ~holds, place, lambda: _return(b, kept), lambda: None)


def _return(b: Lowering, result: Value) -> None:
    if is_second_class(result.type):
        raise Unsupported(Why.STORED(result.type, "a helper's result"))
    b.variables.write(Name(b.scope, _RESULT), result)
    b.jump(b.jumps.past_call)


def _room_inside(b: Lowering, site: CallSite | None) -> Term:
    """How many calls the helper may nest.

    It is never more than Python allows, so a RecursionError is always left to Python.
    """
    room = b.active[-1].room if b.active else b.term(DEPTH) - _MARGIN
    caller = b.active[-1].helper.node if b.active else b.knowledge.loop.node
    around = generators_around(caller)
    if site is None:
        detours = 1 + max(around.values(), default=0)
    else:
        detours = around[site.node] + any(isinstance(arg, ast.Starred) for arg in site.node.args)
    return (room.op("min", _ROOM_THROUGH_C) if detours else room) - (1 + detours * _THROUGH_C)


def _statements(helper: Helper) -> list[ast.stmt]:
    node = helper.node
    return node.body if isinstance(node, ast.FunctionDef) else [ast.Return(node.body)]


def _known(b: Lowering, call: Activation) -> Recursion:
    return b.knowledge.recursions.get(call.scope, Recursion())


def _learn(b: Lowering, call: Activation, **facts: Any) -> None:
    """Record facts about a recursion. If they are new, the loop is lowered again."""
    old = _known(b, call)
    b.knowledge.recursions[call.scope] = new = replace(old, **facts)
    b.knowledge.join_points.revision += new != old


def _wrapper(b: Lowering, call: Activation, params: dict[str, Value]) -> Value:
    with _entered(b, call):
        for name, value in params.items():
            b.write(name, value)
        if _known(b, call).calls:
            call.is_tail = False
            _define(b, call, params)
            result = _real_call(b, call, params, call.room)
        else:
            _body(b, call)
            if b.variables.now is None:
                raise _Jumped if call.is_tail else DeadEnd
            result = b.variables.read(Name(call.scope, _RESULT))
    b.variables.forget(call.scope)
    return result


@contextmanager
def _entered(b: Lowering, call: Activation) -> Iterator[None]:
    outer, b.scope = (b.scope, b.jumps, b.node), call.scope
    b.active.append(call)
    try:
        yield
    finally:
        b.active.pop()
        b.scope, b.jumps, b.node = outer


def _body(b: Lowering, call: Activation) -> None:
    block = [*_statements(call.helper), ast.Return(None)]
    with b.target(b.place(call.helper.node), "return") as past_call:
        b.jumps = Jumps(past_call=past_call)
        if not _known(b, call).loops:
            b.suite(block)
            return
        call.room = b.variable(call.room, "room")
        call.at_head = frozenset(b.variables.bindings)
        b.variables.arrive(call.scope)
        b.variables.resume(call.scope)
        with b.into([]) as body:
            b.check(call.room < 0)
            b.suite(block)
        b.add(Loop((Block(call.again, tuple(body)),)))


def _recur(
    b: Lowering,
    call: Activation,
    params: dict[str, Value],
    site: CallSite | None,
    room: Term,
    *,
    is_tail: bool,
) -> Value:
    transforms = "static-arguments" not in b.knowledge.assumptions.passes_off
    passed_on = site.variables if site and transforms and b.scope == call.scope else {}
    changing = _known(b, call).changing.union(
        name
        for name, value in params.items()
        if name in call.assigned
        or not (passed_on.get(name) is value or call.functions.get(name) == value.type)
    )
    loops = is_tail and transforms
    if changing != _known(b, call).changing:
        _learn(b, call, changing=changing, types=())
    _learn(b, call, **{"loops" if loops else "calls": True})
    if not (call.at_head if loops else call.function):
        raise DeadEnd  # The next attempt knows how the helper recurs.
    if not loops:
        return _real_call(b, call, params, room)
    for name in sorted(changing):
        b.variables.write(Name(call.scope, name), params[name])
    call.room.set(room)
    b.variables.now = {
        name: known
        for name, known in b.variables.bindings.items()
        if name in call.at_head or name.scope == b.top
    }
    b.variables.arrive(call.scope)
    b.add(Leave(call.again))
    raise _Jumped


def _types(b: Lowering, call: Activation, params: dict[str, Value]) -> dict[str, Type]:
    """Widen the changing parameters to hold these arguments."""
    known = _known(b, call)
    names = sorted(known.changing)
    given = [params[name].type for name in names]
    types = tuple(map(b.spaces.join, known.types or given, given))
    _learn(b, call, types=types)
    return dict(zip(names, types, strict=True))


def _define(b: Lowering, call: Activation, params: dict[str, Value]) -> None:
    """Make the function. What it reads of the wrapper and beyond is left for `captures` to add."""
    types, before, room = _types(b, call, params), dict(b.variables.bindings), call.room
    words = [Var(kind, name) for name, type_ in types.items() for kind in type_.words]
    call.room, spent = b.term(Var(Kind.INT, "room")), Var(Kind.INT, "spent")
    inputs = (call.room.var, *words, *([spent] if _spending(b) else []))
    call.function = name = f"{getattr(call.helper.node, 'name', 'lambda')}.{next(b.serials)}"
    with b.into([]) as body:
        b.spent.set(spent if _spending(b) else 0)
        b.check(call.room < 0)
        for text, value in zip(types, split(types.values(), [*map(b.term, words)]), strict=True):
            b.write(text, value)
        _body(b, call)
        b.require_path()
        result = b.variables.read(Name(call.scope, _RESULT))
        if any(statics_in(result.type)):
            raise Unsupported(Why.RECURSION(call.helper, "returns a function"))
        type_ = b.spaces.join(_known(b, call).result or result.type, result.type)
        _learn(b, call, result=type_)
        returned = (*coerce(b, result, type_).words, *_spending(b))
        outputs = tuple(b.variable(word, "result").var for word in returned)
    b.functions.append(Function(name, inputs, outputs, tuple(body), users=True))
    b.variables.now, call.room = before, room


def _real_call(b: Lowering, call: Activation, params: dict[str, Value], room: Term) -> Value:
    types = _types(b, call, params)
    if (result := _known(b, call).result) is None:
        raise DeadEnd  # The result's type is unknown until a path that does not recur has returned.
    words = [word for name, type_ in types.items() for word in coerce(b, params[name], type_).words]
    kinds = (*result.words, *(term.kind for term in _spending(b)))
    results = b.call(call.function, (room, *words, *_spending(b)), *kinds)
    if _spending(b):
        b.spent.set(results.pop())
    return Value(result, tuple(results))


def _spending(b: Lowering) -> list[Term]:
    """The count of rounds, which passes through every real call if there is a budget."""
    return [b.spent] if b.knowledge.assumptions.budgeted else []
