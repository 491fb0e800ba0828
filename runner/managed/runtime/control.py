"""Leaving the normal flow: halts, exceptions, the depth of calls, and turns for the host.

Both a halt and an exception are a `longjmp`, so no routine has to pass on a failure.
"""

import time
from typing import NoReturn

from runner.managed.runtime.capi import Py_DecRef, PyObject_Vectorcall
from runner.managed.runtime.layout import (
    FUNCTION,
    OPAQUE,
    POISONED,
    Opaque,
    class_of,
    is_kind,
)
from runner.managed.runtime.libc import _longjmp, clock_gettime
from runner.managed.runtime.state import YES, is_imported, origin, state
from runner.managed.runtime.subset import (
    Struct,
    Value,
    inline,
    rare,
    scratch,
    size_of,
    stack_pointer,
)
from runner.managed.runtime.vocabulary import Halt, Request, number_of

FUEL = 20_000
"""The rounds and calls between two looks at the clock."""
TICK_NANOSECONDS = 5_000_000
JUMP_WORDS = 64


class Handler(Struct):
    """One open `try`. The buffer for `setjmp` follows it."""

    outer: int
    depth: int
    generators: int


def halt(why: int, detail: int) -> NoReturn:
    state.halt, state.detail = why, detail
    _longjmp(state.exit, 1)


@inline
def object_in(opaque: Value) -> int:
    if Opaque(opaque).head & POISONED:
        halt(Halt.ENTANGLED, 0)
    return Opaque(opaque).object


def halt_over(why: int, value: Value, detail: int) -> NoReturn:
    state.culprit = class_of(value)
    if is_kind(value, OPAQUE):
        state.culprit = object_in(value)
        halt(Halt.OPAQUE if why == Halt.OPERANDS else why, detail)
    if is_kind(value, FUNCTION) and is_imported(value):
        state.culprit = origin(value)
    halt(why, detail)


def refuse(value: Value) -> NoReturn:
    """Halt because an operation is not compiled for a value of this class."""
    halt_over(Halt.OPERANDS, value, 0)


@inline
def is_a_stop(error: Value) -> bool:
    return state.subclasses[number_of(StopIteration) * state.class_count + class_of(error)] == YES


def throw(error: Value) -> NoReturn:
    state.raised = error
    handler = Handler(state.handler)
    if not handler:
        halt(Halt.RAISED, 0)
    # On its way out of a generator, a StopIteration would become a RuntimeError.
    if handler.generators != state.generators and is_a_stop(error):
        halt(Halt.RAISED, 0)
    state.handler, state.depth, state.generators = handler.outer, handler.depth, handler.generators
    _longjmp(handler + size_of(Handler), 1)


@inline
def open_handler(handler: Handler) -> int:
    handler.outer, handler.depth, handler.generators = state.handler, state.depth, state.generators
    state.handler = handler
    return handler + size_of(Handler)


@inline
def close_handler(handler: Handler) -> None:
    state.handler = handler.outer


def request(what: int, a: int, b: int, c: int) -> int:
    """Call the host with up to three Python objects. What it raises ends the stay."""
    arguments = scratch(3)
    arguments[0], arguments[1], arguments[2] = a, b, c
    count = int(a != 0) + int(b != 0) + int(c != 0)
    answer = PyObject_Vectorcall(state.helpers[what], arguments, count, 0)
    if not answer:
        halt(Halt.HOST, 0)
    return answer


def now() -> int:
    """In nanoseconds."""
    parts = scratch(2)
    clock_gettime(time.CLOCK_MONOTONIC, parts)
    return parts[0] * 10**9 + parts[1]


@rare
def refuel() -> None:
    state.fuel, nanoseconds = FUEL, now()
    if nanoseconds > state.next_tick:
        state.next_tick = nanoseconds + TICK_NANOSECONDS
        Py_DecRef(request(Request.TICK, 0, 0, 0))
        if state.halt:
            halt(state.halt, 0)


@inline
def poll() -> None:
    state.fuel -= 1
    if state.fuel < 0:
        refuel()


@inline
def descend(levels: int) -> int:
    """Count at least as many levels as CPython would. Gives the depth to go back to."""
    depth = state.depth
    state.depth = depth - levels
    if depth < levels or stack_pointer() < state.stack_limit:
        halt(Halt.DEPTH, 0)
    return depth


@inline
def descend_through_c(levels: int) -> int:
    return descend(levels + state.crossing)


@inline
def ascend(depth: int) -> None:
    state.depth = depth


@inline
def bound(value: Value) -> Value:
    if not value:
        halt(Halt.UNBOUND, 0)
    return value


@inline
def note_birth(before: Value, word: int) -> None:
    """A new global comes last in its module's dict."""
    if not before:
        state.birth_count += 1
        state.births[word] = state.birth_count


@inline
def count_generators(change: int) -> None:
    """For a generator expression that is written out in place."""
    state.generators += change
