"""What one attempt at lowering a loop learns for the next."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field

from runner.ir.types import Type
from runner.ops.spaces import Spaces
from runner.planner.inputs.entry import Entry
from runner.planner.lowering.activations import Recursion
from runner.planner.lowering.variables import JoinPoints, LexicalScope
from runner.planner.options import Assumptions
from runner.source import LoopSource, Sources


class Carried(Exception):
    """A round reads what an earlier one assigned, which lowering had not assumed."""


class Assigned(Exception):
    """A helper assigns a global, which lowering had taken to be fixed."""


@dataclass
class Knowledge:
    """The facts found so far. Attempts go on until one adds nothing."""

    loop: LoopSource
    sources: Sources
    assumptions: Assumptions
    spaces: Spaces
    entry: Entry
    join_points: JoinPoints = field(default_factory=JoinPoints)
    synthetic_nodes: dict[Hashable, ast.stmt] = field(default_factory=dict)
    recursions: dict[LexicalScope, Recursion] = field(default_factory=dict)
    effort: int = 0
    carried: set[str] = field(default_factory=set)
    occasional: dict[str, Type] = field(default_factory=dict)
    """Observed variables that only some rounds assign, with a type for all their values."""

    @property
    def revision(self) -> tuple[int, int]:
        return self.spaces.revision, self.join_points.revision

    def forget_variables(self) -> None:
        """Drop the variables' types, which rested on an assumption that has proved false."""
        self.join_points, self.occasional = JoinPoints(), {}
