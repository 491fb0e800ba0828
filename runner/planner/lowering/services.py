"""Completes `Lowering` with what needs the other modules: syntax, loops, calls and variables."""

import ast
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from runner.ops.values import Cell, Value, Walk
from runner.planner.lowering import calls, loops
from runner.planner.lowering.expression_forms import lower_expression
from runner.planner.lowering.state import Lowering
from runner.planner.lowering.statements import lower_statement
from runner.planner.lowering.variables import LexicalScope, Name


class FullLowering(Lowering):
    def lower_expression(self, node: ast.expr) -> Value:
        return lower_expression(self, node)

    def lower_statement(self, node: ast.stmt) -> None:
        lower_statement(self, node)

    def each(self, walk: Walk, body: Callable[[Value], object]) -> None:
        loops.each(self, self.synthetic_node(self.node, "each"), walk, body)
        self.require_path()

    def apply(self, function: Value, *args: Value) -> Value:
        # An operation that an exception cuts short may have to tidy up, as a sort does.
        handlers, self.handlers = self.handlers, ()
        try:
            with self.apart("apply"):
                return calls.invoke(self, function, list(args), {})
        finally:
            self.handlers = handlers

    @contextmanager
    def cell(self, first: Value) -> Iterator[Cell]:
        chain = *self.scope.chain, self.synthetic_node(self.node, "cell")
        name = Name(LexicalScope(chain, self.scope.file, frozenset(), None), "")
        self.variables.write(name, first)
        yield Cell(lambda: self.variables.read(name), lambda new: self.variables.write(name, new))
        self.variables.forget(name.scope)

    @contextmanager
    def way_out(self) -> Iterator[Callable[[], None]]:
        before = set(self.variables.bindings)
        with self.target(self.place(self.synthetic_node(self.node, "way out")), "found") as past:
            yield lambda: self.jump(past)
        self.require_path()
        self.variables.forget_inner(self.scope, before)
