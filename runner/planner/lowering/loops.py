"""The loops inside a round."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.ir.builder import Term
from runner.ir.nodes import Loop, SourceLine
from runner.ops.containers.streams import Stream, as_stream
from runner.ops.protocols import walk_of
from runner.ops.values import Value, Walk
from runner.planner.lowering import expressions
from runner.planner.lowering.assignments import assign
from runner.planner.lowering.state import DeadEnd, JumpTarget, Lowering
from runner.planner.lowering.variables import Bindings


def for_loop(b: Lowering, node: ast.For) -> None:
    def body(item: Value) -> None:
        assign(b, node.target, item)
        b.suite(node.body)

    iterable = expressions.iterable(b, node.iter)
    if stream := as_stream(iterable):
        _for_stream(b, node, stream, body)
    else:
        each(b, node, walk_of(b, iterable), body, lambda: b.suite(node.orelse))


def _for_stream(b: Lowering, node: ast.For, stream: Stream, body: Callable[[Value], None]) -> None:
    """A loop over a stream. The stream may be a nest of loops, and a `break` leaves them all."""
    outer = b.jumps

    def one_round(item: Value) -> None:
        b.spend(1)
        with b.target(b.place(node, "next"), "continue") as next_round:
            b.jumps = outer._replace(next_round=next_round, past_loop=past)
            body(item)

    with b.target(b.place(node, "past"), "break") as past:
        stream.run(one_round)
        b.suite(node.orelse)
    if b.variables.now is not None:
        b.variables.forget_inner(b.scope)


def may_resize(b: Lowering, walk: Walk) -> bool:
    return any(b.spaces[space].resized for space in walk.spaces)


def each(
    b: Lowering,
    node: ast.stmt | ast.expr,
    walk: Walk,
    body: Callable[[Value], object],
    orelse: Callable[[], None] = lambda: None,
) -> None:
    """Lower `body` as the body of a loop over the items, with `break` and `continue` its own."""
    with _Rounds(b, node).whole(orelse) as rounds:
        if may_resize(b, walk):
            at = b.variable(0, "at")
            with rounds.repeated() as exhausted:
                rounds.go_on_while(at < walk.length(), exhausted)
                item = walk.item(at)
                at.set(at + 1)
                rounds.one(lambda: body(item))
        else:
            count = walk.length()
            rounds.enter()
            with b.count(count, SourceLine(b.scope.file, node.lineno)) as at:
                rounds.one(lambda: body(walk.item(at)))
            b.variables.resume(rounds.head)


def while_loop(b: Lowering, node: ast.While) -> None:
    with (
        _Rounds(b, node).whole(lambda: b.suite(node.orelse)) as rounds,
        rounds.repeated() as exhausted,
    ):
        rounds.go_on_while(expressions.test(b, node.test), exhausted)
        rounds.one(lambda: b.suite(node.body))


class _Rounds:
    def __init__(self, b: Lowering, node: ast.AST) -> None:
        self.head = b.place(node, "head")
        self._b = b
        self._node = node
        self._at_end: Bindings | None = None
        self._past: JumpTarget | None = None

    @contextmanager
    def whole(self, orelse: Callable[[], None]) -> Iterator["_Rounds"]:
        b = self._b
        with b.target(b.place(self._node, "past"), "break") as self._past:
            yield self
            b.variables.after_loop(self._at_end or {})
            if b.variables.now is not None:
                orelse()

    def enter(self) -> None:
        self._b.variables.arrive(self.head)
        self._b.variables.resume(self.head)

    @contextmanager
    def repeated(self) -> Iterator[JumpTarget]:
        b = self._b
        self.enter()
        with b.target(b.place(self._node, "exhausted"), "exhausted") as exhausted:
            with b.into([]) as body:
                yield exhausted
            b.add(Loop(tuple(body)))

    def go_on_while(self, test: Term, exhausted: JumpTarget) -> None:
        b = self._b
        b.branch(test, b.place(self._node, "test"), lambda: None, lambda: b.jump(exhausted))

    def one(self, body: Callable[[], object]) -> None:
        b = self._b
        if b.variables.now is None:
            return
        outer, exits = b.jumps, len(b.exits)
        if isinstance(self._node, (ast.For, ast.While)):
            b.spend(1)
        with b.target(b.place(self._node, "next"), "continue") as next_round:
            b.jumps = outer._replace(next_round=next_round, past_loop=self._past)
            with b.or_python():
                body()
        b.jumps, self._at_end = outer, b.variables.now
        if self._at_end is None and len(b.exits) > exits:
            # Every round of the inner loop needs Python, so whatever reaches the loop does too.
            raise DeadEnd
        b.variables.arrive(self.head)
