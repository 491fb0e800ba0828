"""What the caller of the planner decides, besides the loop and its values."""

from dataclasses import dataclass
from typing import NamedTuple

from runner.ir.stops import Stop


@dataclass(frozen=True)
class Assumptions:
    """What a plan is made under, besides the values at entry."""

    hopes: frozenset[Stop]
    specialise: bool = True
    budgeted: bool = False
    passes_off: frozenset[str] = frozenset()


class Target(NamedTuple):
    """What a plan is made for."""

    hardware: int
    """The doubles in one of the host's vectors."""
    rounds: int
    """The rounds that are left on this entry."""
    lanes: int | None = None
    eager: bool = False
    dump: frozenset[str] = frozenset()
    most_transposed: int = 0
    """The bytes of the largest array that may be transposed for lanes to read."""
