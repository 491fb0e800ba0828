"""The cheapest way to compute a class, given the values that are already there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from runner.ir.primitives import LOUD, PRIMITIVES
from runner.ir.walk import ASSUMED_ROUNDS
from runner.planner.optimise.saturation.classes import Computed, EClass
from runner.planner.optimise.saturation.placement import Placement

_CYCLE = ASSUMED_ROUNDS**3
"""Costs are in fractions of a cycle, so that hoisted work still counts for something."""
RISKS = {
    **dict.fromkeys(("mul", "shl", "signed"), 400 * _CYCLE),
    **dict.fromkeys(("add", "sub"), 8 * _CYCLE),
}
"""An overflow sends the round to Python, so it is worth many cycles to rule one out."""
_DEATHS_FOLLOWED = 4
_CLASSES_VISITED = 160


class Derivation(NamedTuple):
    op: str
    operands: tuple[Derivation | Computed, ...]
    eclass: EClass
    level: int
    cost: int


class Extraction:
    """Chooses the code for one statement.

    A value that is already computed costs nothing, unless only this statement keeps it alive.
    """

    def __init__(self, placement: Placement, holder: Callable[[EClass], Computed | None]) -> None:
        self._placement = placement
        self._holder = holder
        self._upkeep: dict[Computed, int] = {}
        self._best: dict[EClass, Derivation | None] = {}

    def cheaper(self, op: str, operands: Sequence[Computed], eclass: EClass) -> Derivation | None:
        """The best derivation for the class, if it beats the operation as it was written."""
        for operand in operands:
            self._weigh(operand, _DEATHS_FOLLOWED)
        written = self._recipe(op, tuple(operands), eclass)
        best = self._choose(eclass, loud=op in LOUD)
        return best if best and best.cost < written.cost else None

    def _weigh(self, value: Computed, depth: int) -> int:
        if not value.single_use or not depth:
            return 0
        cost = self._cycles(value.op, value.level)
        cost += sum([self._weigh(operand, depth - 1) for operand in value.operands])
        self._upkeep[value] = cost
        return cost

    def _cycles(self, op: str, level: int) -> int:
        loops_left = max(self._placement.depth - level, 0)
        return int(PRIMITIVES[op].cost * _CYCLE / ASSUMED_ROUNDS**loops_left)

    def _recipe(
        self, op: str, operands: tuple[Derivation | Computed, ...], eclass: EClass
    ) -> Derivation:
        level = self._placement.level_of(op, operands)
        cost = self._cycles(op, level) + RISKS.get(op, 0)
        for operand in operands:
            if isinstance(operand, Computed):
                cost += self._upkeep.get(operand, 0) + operand.risk
            else:
                cost += operand.cost
        return Derivation(op, operands, eclass, level, cost)

    def _choose(self, eclass: EClass, *, loud: bool = False) -> Derivation | None:
        # A class has no derivation while its own is being chosen, which keeps cycles out.
        best = self._best[eclass] = None
        for op, args in eclass.nodes:
            if op in LOUD and not loud:
                continue
            operands = [found for arg in args if (found := self._operand(arg.root))]
            if len(operands) == len(args):
                derivation = self._recipe(op, tuple(operands), eclass)
                if best is None or derivation.cost < best.cost:
                    best = derivation
        self._best[eclass] = best
        return best

    def _operand(self, eclass: EClass) -> Derivation | Computed | None:
        if holder := self._holder(eclass):
            return holder
        if eclass in self._best or len(self._best) >= _CLASSES_VISITED:
            return self._best.get(eclass)
        return self._choose(eclass)
