"""Keeping real calls within the native stack, however high the script sets Python's limit."""

from collections.abc import Sequence
from dataclasses import replace

from runner.cpython.depth import KERNEL_STACK
from runner.ir.builder import Builder
from runner.ir.header import HEADER
from runner.ir.nodes import WORD, Atom, Body, Call, Const, Function, Kind, Statement, Var
from runner.ir.walk import assigned, fresh_names, rename, rewrite, used, walk

_CALL_WORDS = 16
"""For saved registers, and for the area through which a call passes fuel and the undo log."""


def bounded(body: Body, functions: Sequence[Function]) -> tuple[Body, list[Function]]:
    """Pass the user's functions the bytes of stack that are left, and the slots that they read."""
    users = {function.name for function in functions if function.users}
    # The code of containers reads slots of the frame that lowering knew nothing of.
    read = {var for f in functions if f.users for var in used(f.body).difference(f.params)}
    own = fresh_names(read.intersection(HEADER))

    def passing(body: Body, *extra: Atom) -> Body:
        def extend(statement: Statement) -> tuple[Statement]:
            if isinstance(statement, Call) and statement.function in users:
                return (replace(statement, args=(*statement.args, *extra)),)
            return (statement,)

        return rewrite(body, extend) if users else body

    def guarded(function: Function) -> Function:
        b, stack = Builder(), Var(Kind.INT, "stack")
        left = b.term(stack) - _frame_bytes(function)
        b.check(left < 0)
        names = {slot: var for slot, var in own.items() if slot not in function.params}
        b.add(*passing(rename(function.body, names), *own.values(), left.atom))
        return replace(function, params=(*function.params, *own.values(), stack), body=b.body)

    outermost = passing(body, *own, Const.of(KERNEL_STACK))
    return outermost, [guarded(f) if f.users else f for f in functions]


def _frame_bytes(function: Function) -> int:
    """An upper bound: every variable spilled twice, and nothing shared between calls."""
    calls = [statement for statement in walk(function.body) if isinstance(statement, Call)]
    passing = sum(_CALL_WORDS + len(call.args) + len(call.targets) for call in calls)
    variables = len(assigned(function.body)) + len(function.params)
    return WORD * (_CALL_WORDS + 2 * variables + passing)
