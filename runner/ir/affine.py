"""The affine step of a value: how much it gains from one round of a loop to the next."""

import math
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Final, Literal

from runner.ir.nodes import Atom, Const, Let, Var
from runner.ir.primitives import PRIMITIVES, SIGNS, WRAPPING, Manner


class _Unknown(Enum):
    AT_RUN_TIME = "at run time"


AT_RUN_TIME: Final = _Unknown.AT_RUN_TIME
"""The step of `i * n`: the same in every round, but not known to the planner."""
AffineStep = int | Literal[_Unknown.AT_RUN_TIME] | None
"""0 for a value that does not change, and None for one that is not affine."""

MOST_ROUNDS, LONGEST_STEP = 2**48, 2**10
"""No loop has more rounds, so steps up to this length cannot wrap all the way round a word."""
_WIDEST_SHIFT = 32


def step_of(let: Let, steps: Sequence[AffineStep]) -> AffineStep:
    """The step of an operation's result, given the steps of its arguments."""
    if let.op in ("copy", "within"):
        return steps[0]
    if all(step == 0 for step in steps):
        return 0
    if None in steps or let.op not in WRAPPING:
        return None
    (one, other), (left, right) = steps, let.args
    if let.op in SIGNS:
        if isinstance(one, int) and isinstance(other, int):
            return one + SIGNS[let.op] * other
        return AT_RUN_TIME
    if WRAPPING[let.op] == "wmul":
        return _scaled(one, right) if other == 0 else _scaled(other, left) if one == 0 else None
    if isinstance(right, Const) and 0 <= right.bits < _WIDEST_SHIFT:
        return _scaled(one, Const.of(1 << right.bits))
    return AT_RUN_TIME if other == 0 else None


def _scaled(step: AffineStep, factor: Atom) -> AffineStep:
    return (
        step * factor.bits if isinstance(step, int) and isinstance(factor, Const) else AT_RUN_TIME
    )


def can_precompute(let: Let) -> bool:
    """Whether the operation has a form that cannot fail, so that it may run before its loop."""
    return let.op in WRAPPING or PRIMITIVES[let.op].manner is Manner.PLAIN


class AffineSteps:
    """The steps of the values in one loop, each worked out when it is first asked for."""

    def __init__(
        self, index: Var, definition: Callable[[Var], Let | AffineStep], longest: float = math.inf
    ) -> None:
        """`definition` gives the one `Let` that a variable stands for, or else its step.

        A value with a step beyond `longest` counts as not affine.
        """
        self._definition = definition
        self._longest = longest
        self._known: dict[Atom, AffineStep] = {index: 1}

    def of(self, atom: Atom) -> AffineStep:
        # A chain of operations may be too long for recursion.
        work: list[Atom | Let] = [atom]
        while work:
            match work.pop():
                case Var() as var if var not in self._known:
                    self._known[var] = None  # A variable that depends on itself is not affine.
                    if isinstance(found := self._definition(var), Let):
                        work += (found, *found.args)
                    else:
                        self._known[var] = found
                case Let(target, _, args) as let:
                    step = step_of(let, [self._known.get(arg, 0) for arg in args])
                    is_too_long = isinstance(step, int) and abs(step) > self._longest
                    self._known[target] = None if is_too_long else step
        return self._known.get(atom, 0)


def numbering(index: Var, at: Atom) -> Let:
    """Gives a loop's index a round's number, with the range that every such number has."""
    return Let(index, "within", (at, Const.of(0), Const.of(MOST_ROUNDS)))
