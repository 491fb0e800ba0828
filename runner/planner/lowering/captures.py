"""Closure conversion: every call passes the outer variables that its callee reads."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from runner.ir.liveness import Liveness
from runner.ir.nodes import Body, Call, Function, Statement, Var
from runner.ir.plan import Round
from runner.ir.walk import assigned, called, rewrite, spaces_touched, walk, written
from runner.ops.spaces import Unsupported
from runner.reasons import Why


class _Needs(NamedTuple):
    variables: tuple[Var, ...] = ()
    reads: frozenset[int] = frozenset()
    writes: frozenset[int] = frozenset()


def with_functions(round_: Round, available: Iterable[Function]) -> Round:
    """The round with the functions that it reaches, and the spaces that each call touches."""
    functions = called(round_.body, available)
    needs = {function.name: _Needs() for function in functions}

    def completed(body: Body) -> Body:
        def complete(statement: Statement) -> tuple[Statement]:
            if not (isinstance(statement, Call) and statement.function in needs):
                return (statement,)
            variables, reads, writes = needs[statement.function]
            args = (*statement.args, *variables)
            return (replace(statement, args=args, reads=reads, writes=writes),)

        return rewrite(body, complete) if needs else body

    while (found := {f.name: _needs(f, completed(f.body)) for f in functions}) != needs:
        needs = found
    closed = tuple(
        replace(f, params=(*f.params, *needs[f.name].variables), body=completed(f.body))
        for f in functions
    )
    return replace(round_, body=completed(round_.body), functions=closed)


def _needs(function: Function, body: Body) -> _Needs:
    variables = Liveness(body, frozenset(function.results)).at_start.difference(function.params)
    if changed := variables & assigned(body):
        raise Unsupported(
            Why.RECURSION("a helper", f"changes {min(changed).name}, which is not its own")
        )
    reads = frozenset(space for statement in walk(body) for space in spaces_touched(statement))
    return _Needs(tuple(sorted(variables)), reads, frozenset(written(body)))
