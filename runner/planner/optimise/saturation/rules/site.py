"""A rewrite rule, and the match that it is given."""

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
    """Takes a match and the node's operands. Gives a term that is equal in Python, or None."""
    roots: str
    """The operations that it looks at."""

    @property
    def name(self) -> str:
        return self.rewrite.__name__
