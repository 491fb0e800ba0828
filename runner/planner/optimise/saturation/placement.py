"""Where new code goes: the loops that are open, and how far out of them a statement may move."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from runner.ir.nodes import Region, Statement, Var
from runner.ir.primitives import PRIMITIVES, Manner
from runner.planner.optimise.saturation.survey import Summary

HEADER = "header"
"""The part of a container whose address is always valid, and the `op` of a value read from it."""
_HARMLESS = frozenset(
    op for op, primitive in PRIMITIVES.items() if primitive.manner in (Manner.PLAIN, Manner.LIBM)
) - {"within"}


class Placeable(Protocol):
    @property
    def op(self) -> str: ...
    @property
    def level(self) -> int: ...


class _OpenLoop(NamedTuple):
    summary: Summary
    before: list[Statement]
    """The statements that the loop will be added to when it is finished."""


class Placement:
    """The open loops. The round is at depth 1, and only LLVM hoists code out of it."""

    def __init__(self, whole: Summary) -> None:
        self.statements: list[Statement] = []
        self.depth = 1
        self.certain = 0
        """The least depth from which this place is sure to be reached, unless the round stops."""
        self.hoisted = 0
        self._loops = [_OpenLoop(whole, [])]

    def level_of(self, op: str, operands: Sequence[Placeable]) -> int:
        level = max([operand.level for operand in operands])
        # The bounds of a header's field hold wherever that field is read.
        if op in _HARMLESS or (op == "within" and operands[0].op == HEADER):
            return level
        return max(level, self.certain)

    def level_of_state(self, var: Var) -> int:
        return sum(var in loop.summary.assigns for loop in self._loops)

    def level_of_region(self, region: Region) -> int:
        return sum(
            not loop.summary.writes.isdisjoint((region, region.space)) for loop in self._loops
        )

    def add(self, statement: Statement, level: int | None = None) -> None:
        """Add the statement here, or ahead of the outermost inner loop deeper than its level."""
        if level is None or max(level, 1) >= self.depth:
            self.statements.append(statement)
        else:
            self._loops[max(level, 1)].before.append(statement)
            self.hoisted += 1

    def may_be_skipped(self) -> None:
        self.certain = self.depth

    @contextmanager
    def nested(self, loop: Summary | None) -> Iterator[list[Statement]]:
        """Collect the body of a compound statement, which may be a loop."""
        outer = self.statements, self.depth, self.certain
        if loop:
            self._loops.append(_OpenLoop(loop, self.statements))
            self.depth += 1
        self.statements = []
        yield self.statements
        self.statements, self.depth, self.certain = outer
        del self._loops[self.depth :]
