"""From a loop and the values at its entry to a plan."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from runner.ir.header import DEPTH
from runner.ir.nodes import Access, Body, Store
from runner.ir.plan import Plan, Round, Transposed
from runner.ir.types import Space
from runner.ir.walk import rewrite, used, walk, weight
from runner.planner.draft import Draft, Planning
from runner.planner.options import Assumptions, Target
from runner.planner.pipeline import run_passes
from runner.source import LoopSource, Sources

__all__ = ["Assumptions", "Target", "make_plan"]

_CYCLES_FOR_A_STORE = 40
"""With less work than this between two stores, logging them adds a good part to it."""


def make_plan(
    loop: LoopSource,
    sources: Sources,
    names: Mapping[str, object],
    assumptions: Assumptions,
    target: Target,
) -> Plan:
    """Raises `Unsupported`, with the reason, if the loop must stay in Python."""
    planning = Planning(sources, names, assumptions, target)
    draft = run_passes(loop, planning)
    lowered, round_ = draft.lowered, draft.lowered.round
    return Plan(
        lowered.inputs,
        lowered.outputs,
        lowered.spaces,
        round_.given,
        _copies_read(draft),
        draft.in_place,
        draft.tallies,
        draft.spread,
        bool(draft.spread) or _mostly_stores(round_.body),
        draft.batching,
        draft.prefers_batches,
        draft.prefers_batches and not draft.prefers_strips,
        roles=draft.roles,
        lanes=draft.lanes,
        reason=draft.reason,
        exits=lowered.exits,
        hopes=assumptions.hopes,
        ends_itself=lowered.ends_itself,
        recurses=DEPTH in used(round_.body),
        makes_garbage=_makes_garbage(round_, lowered.spaces),
        makes_objects=any(
            access.op == "new" and lowered.spaces[access.space].is_record
            for access in _lasting_accesses(round_, lowered.spaces)
        ),
        budget=lowered.budget,
        notes=tuple(planning.notes.items()),
    )


def _copies_read(draft: Draft) -> tuple[Transposed, ...]:
    """The transposed copies that some program does read."""
    programs = (program for kernel_set in draft.kernel_sets for program in kernel_set.programs)
    read = used(s for program in programs for s in program.round.body) if draft.matrices else set()
    return tuple(matrix.copy for matrix in draft.matrices if matrix.copy.slot in read)


def _mostly_stores(body: Body) -> bool:
    without = rewrite(body, lambda s: () if isinstance(s, Store) else (s,))
    return (weight(body) - weight(without)) * _CYCLES_FOR_A_STORE > weight(body)


def _makes_garbage(round_: Round, spaces: Sequence[Space]) -> bool:
    """Whether rounds make containers that outlive them, or move a deque's items along.

    A container that only grows does not count, since it leaves less behind than it holds.
    """
    return any(
        access.op == "new" or (access.writes and spaces[access.space].maker is deque)
        for access in _lasting_accesses(round_, spaces)
    )


def _lasting_accesses(round_: Round, spaces: Sequence[Space]) -> Iterator[Access]:
    """Those to containers that outlive a round."""
    accesses = (s for s in walk(round_.with_functions) if isinstance(s, Access))
    return (access for access in accesses if not spaces[access.space].private)
