"""Cutting a round into the programs "ahead", "batch" and "merge"."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from runner.ir.header import CULPRIT
from runner.ir.liveness import live_across_rounds
from runner.ir.nodes import Emit, Var
from runner.ir.plan import Batching, KernelSet, Program, Round
from runner.ir.stops import Stop
from runner.ir.types import INTEGER
from runner.ir.walk import assigned, spaces_touched, used, walk, weight
from runner.planner.lowering.rounds import Lowered
from runner.planner.optimise.simplify import without_dead
from runner.roles import (
    extremes,
    filters,
    float_sums,
    guarded_cells,
    positions,
    privates,
    queues,
    records,
    recurrences,
    reductions,
    stores,
    streams,
)
from runner.roles.cut import BatchCut

_PARTIALS: dict[str, Callable[[BatchCut, Var], None]] = {
    role.NAME: role.in_batches for role in (privates, reductions, float_sums)
}
_RARITY = 0.1
"""The share of rounds that are expected to get past a filter, or to beat the best so far."""
_LEAST_SHARE = 0.2
"""Of a round's work, that must run side by side."""


class Batches(NamedTuple):
    batching: Batching
    loose: frozenset[Var]
    roles: tuple[tuple[str, str], ...]


def cut_into_batches(lowered: Lowered, hopes: frozenset[Stop]) -> Batches | str:
    """Or the reason why not."""
    found = _attempt(lowered, hopes, every_read=False)
    if isinstance(found, str) or any(role == "cell sum" for _, role in found.roles):
        bolder = _attempt(lowered, hopes, every_read=True)
        before = math.inf if isinstance(found, str) else found.batching.merging
        if isinstance(bolder, Batches) and 4 * bolder.batching.merging < min(
            before, bolder.batching.work
        ):
            return bolder
    return found


def _attempt(lowered: Lowered, hopes: frozenset[Stop], *, every_read: bool) -> Batches | str:
    round_, spaces = lowered.round, lowered.spaces
    private = {number for number, space in enumerate(spaces) if space.private}
    crossing = live_across_rounds(round_.body, round_.outputs)[1] & assigned(round_.body)
    cut = BatchCut(round_.index, round_.body, crossing, spaces, hopes, private)
    cut.begin(round_.given, {o.slots[0] for o in lowered.outputs if o.type == INTEGER})
    for claim in (
        *(privates.claim, reductions.claim, float_sums.claim, recurrences.claim, queues.claim),
        *(streams.claim, guarded_cells.claim),
        *(partial(stores.claim, every_read=every_read), filters.claim, extremes.claim),
        positions.claim,
    ):
        claim(cut)
    late = cut.stage().variables
    carried = sorted(late & cut.crossing - cut.claims.keys())
    for var, role in sorted(cut.claims.items()):
        if role in _PARTIALS and var not in late:
            _PARTIALS[role](cut, var)
            cut.name_role(var, role)
            cut.crossing -= {var}
        elif role in _PARTIALS:
            del cut.claims[var]
    staging = cut.stage()
    in_order = weight(cut.body) - weight(staging.with_sites(cut.body, lambda site: ()))
    merge, sites = records.defer(cut, staging)
    needed = cut.outputs | used(cut.after_group.body + cut.epilogue.body)
    body = without_dead(cut.body, live_across_rounds(cut.body, frozenset(needed))[1])

    guarded = any(role in (filters.NAME, extremes.NAME) for _, role in cut.roles)
    merging = weight(cut.ahead) + in_order * (_RARITY if guarded else 1)
    blocked = any(private & spaces_touched(s) for site in sites for s in walk(site))
    if blocked or weight(body) < _LEAST_SHARE * (weight(body) + merging):
        names = {var.name for var in carried if var.name}
        names |= {spaces[r.space].name for r in cut.changes.regions}
        names |= {spaces[space].name for space in cut.changes.whole}
        return f"each round waits for what earlier ones leave in {', '.join(sorted(names))}"

    given = tuple(cut.slots)
    batch = Round(
        cut.index, body, given, frozenset(cut.outputs), (*round_.functions, *cut.functions)
    )
    merged = (*merge, *cut.merge.body, *cut.after_merge.body)
    ahead_slots = (round_.outputs & assigned(cut.ahead)).union(cut.advanced)
    merge_round = replace(round_, body=merged, given=given, outputs=round_.outputs | {CULPRIT})
    programs = [
        Program(
            "batch",
            batch,
            prologue=cut.before.body,
            after_group=cut.after_group.body,
            epilogue=cut.epilogue.body,
        ),
        Program("merge", merge_round, sticky=frozenset({CULPRIT})),
    ]
    if ahead_slots:
        ahead = Round(cut.index, cut.ahead, given, ahead_slots)
        before, after = cut.before_ahead.body, cut.after_ahead.body
        programs.append(Program("ahead", ahead, prologue=before, epilogue=after))
    recorded = [s for s in body if sites and isinstance(s, Emit) and s.buffer is cut.buffers[-1]]
    batching = Batching(
        KernelSet(given, tuple(programs)),
        tuple(cut.buffers),
        cut.tape,
        tuple(sorted(ahead_slots)),
        tuple(cut.totals),
        tuple(cut.guesses),
        tuple(cut.snapshots),
        reads_changes=bool(cut.stale),
        work=weight(body),
        merging=merging,
        words=sum(len(s.values) for s in recorded) + (cut.tape.columns if cut.tape else 0),
    )
    loose = frozenset(var for var, role in cut.claims.items() if role == "loose")
    return Batches(batching, loose, (*cut.roles, *((var.name, "in order") for var in carried)))
