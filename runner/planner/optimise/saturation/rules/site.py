"""What a rule is, and what it is shown."""

from collections.abc import Callable
from typing import NamedTuple

from runner.planner.optimise.saturation.classes import EClass, Term
from runner.planner.optimise.saturation.egraph import EGraph


class Match(NamedTuple):
    """A node in its class. If the operation commutes, a constant operand comes last."""

    graph: EGraph
    op: str
    eclass: EClass


class Rule(NamedTuple):
    rewrite: Callable[..., Term | None]
    """Given a site and the node's operands: a term with the same value in Python, or None."""
    roots: str
    """The operations that it looks at."""

    @property
    def name(self) -> str:
        return self.rewrite.__name__
