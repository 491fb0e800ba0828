"""Drops the overflow check of a counter that starts small and moves by one or two.

Such a counter would need decades to overflow.
"""

from runner.ir.nodes import Body, Const, Kind, Let, Statement, Var
from runner.ir.primitives import SIGNS
from runner.ir.walk import rewrite, targets, walk

_LARGEST_START, _LONGEST_STEP = 2**32, 2


def unchecked_counting(body: Body, given: tuple[Var, ...]) -> Body:
    statements = walk(body)
    others = {var for s in statements if not (_starts(s) or _step(s)) for var in targets(s)}
    others.update(given)

    def unchecked(s: Statement) -> Body:
        if isinstance(s, Let) and s.target not in others and (step := _step(s)):
            return (Let(s.target, "wadd", (s.target, Const.of(step))),)
        return (s,)

    return rewrite(body, unchecked)


def _starts(statement: Statement) -> bool:
    match statement:
        case Let(_, "copy", (Const(Kind.INT, first),)):
            return abs(first) <= _LARGEST_START
    return False


def _step(statement: Statement) -> int:
    match statement:
        case Let(target, "add" | "sub" as op, (old, Const(bits=step))) if old is target:
            return SIGNS[op] * step if abs(step) <= _LONGEST_STEP else 0
    return 0
