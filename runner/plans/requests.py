"""What the coordinator asks of the planner, and the answer if there is no plan."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from runner.reasons import Reason
from runner.source import LoopSource, Sources

if TYPE_CHECKING:
    from runner.ir.stops import Stop


class PlanRequest(NamedTuple):
    loop: LoopSource
    sources: Sources
    names: Mapping[str, object]
    """The script's values, from which the paths of a plan's inputs start."""
    hopes: "frozenset[Stop]"
    specialise: bool
    budgeted: bool
    passes_off: frozenset[str]
    rounds_left: int
    lanes: int | None
    eager: bool
    dump: frozenset[str]
    """The passes to print. A request with any is always planned afresh, in this process."""
    most_transposed: int


class Refusal(NamedTuple):
    """Why the loop must stay in Python."""

    reason: Reason
    seconds: float
    """How long the planner took to find that out."""
