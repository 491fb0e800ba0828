"""What the passes work with: the planner's arguments, and the plan as far as it has been made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from runner.ir.nodes import Var
from runner.ir.plan import Batching, Input, KernelSet, Output, Program, Round, Tally, Transposed
from runner.ir.types import Array, Space
from runner.planner.options import Assumptions, Target
from runner.reasons import Reason
from runner.source import Sources


@dataclass(frozen=True)
class Planning:
    """What every pass is given besides its IR."""

    sources: Sources
    names: Mapping[str, object]
    assumptions: Assumptions
    target: Target
    notes: dict[str, object] = field(default_factory=dict)
    """What the passes have to report, by pass."""

    def is_on(self, name: str) -> bool:
        return name not in self.assumptions.passes_off

    def without(self, name: str) -> "Planning":
        """The same with one more pass or option off, and with notes of its own."""
        assumptions = replace(self.assumptions, passes_off=self.assumptions.passes_off | {name})
        return replace(self, assumptions=assumptions, notes={})


class Lowered(NamedTuple):
    """The IR of the early passes: one round, with what goes into it and what comes out."""

    round: Round
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    spaces: tuple[Space, ...]
    budget: Var | None
    exits: tuple[Reason, ...]
    ends_itself: bool

    def __str__(self) -> str:
        return str(self.round)


class Matrix(NamedTuple):
    """An array of two dimensions of which lanes may read a transposed copy."""

    copy: Transposed
    type: Array
    address: Var
    rows: Var
    row_stride: Var


@dataclass(frozen=True)
class Draft:
    """The IR of the late passes: the programs of a plan."""

    lowered: Lowered
    in_place: KernelSet
    """The programs that change the loop's state directly."""
    matrices: tuple[Matrix, ...]
    batching: Batching | None = None
    firstprivate: frozenset[Var] = frozenset()
    """The variables of a batch that each of its lanes may keep a copy of."""
    roles: tuple[tuple[str, str], ...] = ()
    tallies: tuple[Tally, ...] = ()
    spread: tuple[Tally, ...] = ()
    prefers_batches: bool = False
    prefers_strips: bool = False
    lanes: int = 1
    reason: Reason | None = None

    @property
    def kernel_sets(self) -> list[KernelSet]:
        return [self.in_place, *([self.batching.kernel_set] if self.batching else [])]

    def with_kernel_sets(self, change: Callable[[KernelSet], KernelSet]) -> "Draft":
        in_place, batching = change(self.in_place), self.batching
        if batching:
            batching = replace(batching, kernel_set=change(batching.kernel_set))
        return replace(self, in_place=in_place, batching=batching)

    def with_programs(self, change: Callable[[Program], Program]) -> "Draft":
        return self.with_kernel_sets(
            lambda old: replace(old, programs=tuple(map(change, old.programs)))
        )

    def __str__(self) -> str:
        return "\n\n".join(kernel_set.text for kernel_set in self.kernel_sets)
