"""Keeping real calls within the native stack, however high the script sets Python's limit."""

from collections.abc import Sequence
from dataclasses import replace

from runner.depth import KERNEL_STACK
from runner.ir.builder import Builder
from runner.ir.nodes import WORD, Atom, Body, Call, Const, Function, Kind, Statement, Var
from runner.ir.plan import SCRATCH
from runner.ir.walk import assigned, rewrite, walk

_CALL_WORDS = 16
"""For saved registers, and for the area through which a call passes fuel and the undo log."""


def bounded(body: Body, functions: Sequence[Function]) -> tuple[Body, list[Function]]:
    """Pass the user's functions the bytes of stack that are left, and the arena of the round."""
    users = {function.name for function in functions if function.users}

    def passing(body: Body, stack: Atom) -> Body:
        def extend(statement: Statement) -> tuple[Statement]:
            if isinstance(statement, Call) and statement.function in users:
                return (replace(statement, args=(*statement.args, SCRATCH, stack)),)
            return (statement,)

        return rewrite(body, extend) if users else body

    def guarded(function: Function) -> Function:
        b, stack = Builder(), Var(Kind.INT, "stack")
        left = b.term(stack) - _frame_bytes(function)
        b.check(left < 0)
        b.add(*passing(function.body, left.atom))
        return replace(function, params=(*function.params, SCRATCH, stack), body=b.body)

    return passing(body, Const.of(KERNEL_STACK)), [guarded(f) if f.users else f for f in functions]


def _frame_bytes(function: Function) -> int:
    """An upper bound: every variable spilled twice, and nothing shared between calls."""
    calls = [statement for statement in walk(function.body) if isinstance(statement, Call)]
    passing = sum(_CALL_WORDS + len(call.args) + len(call.targets) for call in calls)
    variables = len(assigned(function.body)) + len(function.params)
    return WORD * (_CALL_WORDS + 2 * variables + passing)
