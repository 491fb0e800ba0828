"""Comprehensions and generator expressions."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from runner.ir.types import Static
from runner.ops.containers import consumers, tables
from runner.ops.containers.streams import Body, Stream, collected, stream_of
from runner.ops.spaces import Unsupported
from runner.ops.values import Value, tuple_of
from runner.planner.lowering import expressions
from runner.planner.lowering.assignments import assign
from runner.planner.lowering.names import bound_names
from runner.planner.lowering.state import Lowering
from runner.planner.lowering.variables import LexicalScope
from runner.reasons import Why

Comprehension = ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp


def comprehension(b: Lowering, node: Comprehension) -> Value:
    items = _GeneratorLowering(b, node).stream
    match node:
        case ast.ListComp():
            return collected(b, items)
        case ast.SetComp():
            items.run(partial(tables.add, b, made := tables.set_of(b, [])))
            return made
        case ast.DictComp():
            return consumers.make_dict(b, Value(Static(items)))
    return Value(Static(items))


class _GeneratorLowering:
    def __init__(self, b: Lowering, node: Comprehension) -> None:
        if any(clause.is_async for clause in node.generators):
            raise Unsupported(Why.CONSTRUCT("`async for`"))
        self._b = b
        self._node = node
        self._outer = b.scope
        self._names = frozenset(bound_names(clause.target for clause in node.generators))
        # Python evaluates the first iterable at once, and outside the new scope.
        self._source = stream_of(b, expressions.iterable(b, node.generators[0].iter))
        self.stream = Stream(self._run, self._unrolled)

    @contextmanager
    def _own_scope(self) -> Iterator[None]:
        b = self._b
        chain = *self._outer.chain, b.synthetic_node(self._node, "scope")
        scope = LexicalScope(chain, self._outer.file, self._names, self._outer)
        with b.at(scope, self._node):
            yield
        b.variables.forget(scope)

    def _run(self, body: Body) -> None:
        b = self._b
        consumer = b.scope, b.node

        def hand_over(item: Value) -> None:
            with b.at(*consumer):
                body(item)

        with self._own_scope():
            self._source.run(partial(self._clause, self._node.generators, hand_over))

    def _clause(self, clauses: list[ast.comprehension], body: Body, item: Value) -> None:
        b, (clause, *inner) = self._b, clauses

        def passing(tests: list[ast.expr]) -> None:
            if tests:
                b.only_if(expressions.test(b, tests[0]), lambda: passing(tests[1:]))
            elif inner:
                items = stream_of(b, expressions.iterable(b, inner[0].iter))
                items.run(partial(self._clause, inner, body))
            else:
                body(self._element())

        b.spend(1)
        assign(b, clause.target, item)
        passing(clause.ifs)

    def _element(self) -> Value:
        node = self._node
        if isinstance(node, ast.DictComp):
            return tuple_of(expressions.expressions(self._b, [node.key, node.value]))
        return expressions.expression(self._b, node.elt)

    def _unrolled(self) -> Iterator[Value] | None:
        clause, *inner = self._node.generators
        items = None if inner or clause.ifs else self._source.unrolled()
        return None if items is None else map(partial(self._element_for, clause), items)

    def _element_for(self, clause: ast.comprehension, item: Value) -> Value:
        with self._own_scope():
            self._b.spend(1)
            assign(self._b, clause.target, item)
            return self._element()
