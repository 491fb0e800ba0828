"""Cutting a round into the programs "ahead", "batch" and "merge"."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from runner.ir.header import CULPRIT
from runner.ir.liveness import live_across_rounds
from runner.ir.nodes import Body, Buffer, Emit, For, Var
from runner.ir.plan import Batching, KernelSet, Program, Round
from runner.ir.stops import Stop
from runner.ir.walk import ASSUMED_ROUNDS, assigned, spaces_touched, used, walk, weight
from runner.planner.draft import Draft, Lowered, Planning
from runner.planner.optimise.simplify import without_dead
from runner.reasons import Reason, Why
from runner.roles import records
from runner.roles.cut import BatchCut, Role, RoleUse
from runner.roles.table import ROLES

_RARITY = 0.1
"""The share of rounds that are expected to get past a filter, or to beat the best so far."""
_LEAST_SHARE = 0.2
"""The least share of a round's work that must run side by side."""
_RECORD_CYCLES, _WORD_CYCLES = 6, 3
"""To write a record, put it in round order, and read it on another core."""

_CLEAR_GAIN = 4
"""How many times lighter the merge must be without the tentative roles, to do without them."""


class Batches(NamedTuple):
    batching: Batching
    firstprivate: frozenset[Var]
    roles: list[RoleUse]


def add_batches(draft: Draft, planning: Planning) -> Draft:
    found = cut_into_batches(draft.lowered, planning.assumptions.hopes)
    if isinstance(found, Reason):
        return replace(draft, reason=found)
    roles = _reported(found.roles, draft.lowered)
    return replace(draft, batching=found.batching, firstprivate=found.firstprivate, roles=roles)


def _reported(uses: list[RoleUse], lowered: Lowered) -> tuple[tuple[str, str], ...]:
    """The user's name for each thing that has a role, with the role's name."""
    flags = {output.assigned for output in lowered.outputs}
    named = (
        (subject.name if isinstance(subject, Var) else lowered.spaces[subject].name, role.name)
        for subject, role in uses
        if subject not in flags
    )
    return tuple(dict.fromkeys((name, role) for name, role in named if name and role))


def cut_into_batches(lowered: Lowered, hopes: frozenset[Stop]) -> Batches | Reason:
    """The loop as batches, or the reason why it cannot run so."""
    found = _batches(lowered, cut := _claimed(lowered, hopes, ROLES))
    if any(use.role.is_tentative for use in cut.found):
        firm = [role for role in ROLES if not role.is_tentative]
        other = _batches(lowered, _claimed(lowered, hopes, firm))
        merging = math.inf if isinstance(found, Reason) else found.batching.merging
        if isinstance(other, Batches) and _CLEAR_GAIN * other.batching.merging < min(
            merging, other.batching.work
        ):
            return other
    return found


def _claimed(lowered: Lowered, hopes: frozenset[Stop], roles: Sequence[Role]) -> BatchCut:
    cut = BatchCut(lowered.round, lowered.spaces, hopes, lowered.outputs)
    for role in roles:
        role.claim_in_batches(cut)
    return cut


def _batches(lowered: Lowered, cut: BatchCut) -> Batches | Reason:
    late = cut.stage().variables
    carried = sorted(late & cut.crossing - cut.claims.keys())
    for var, role in sorted(cut.claims.items()):
        if var in late:
            del cut.claims[var]
        else:
            role.split_in_batches(cut, var)
            cut.note(var, role)
            cut.crossing -= {var}
    staging = cut.stage()
    in_order = weight(cut.body) - weight(staging.with_sites(cut.body, lambda site: ()))
    merge, sites = records.defer(cut, staging)
    needed = cut.outputs | used(cut.after_group.body + cut.epilogue.body)
    body = without_dead(cut.body, live_across_rounds(cut.body, frozenset(needed))[1])

    is_selective = any(use.role.is_selective for use in cut.found)
    merging = weight(cut.ahead) + in_order * (_RARITY if is_selective else 1)
    blocked = any(cut.private_spaces & spaces_touched(s) for site in sites for s in walk(site))
    is_chatty = bool(sites) and _passing(body, cut.buffers[-1]) > weight(body) / 2
    if blocked or is_chatty or weight(body) < _LEAST_SHARE * (weight(body) + merging):
        names = {var.name for var in carried if var.name}
        names |= {cut.spaces[r.space].name for r in cut.changes.regions}
        names |= {cut.spaces[space].name for space in cut.changes.whole}
        return Why.WAITS(", ".join(sorted(names)))

    kernel_set = _programs(lowered.round, cut, body, merge)
    recorded = [s for s in body if sites and isinstance(s, Emit) and s.buffer is cut.buffers[-1]]
    batching = Batching(
        kernel_set,
        tuple(cut.buffers),
        cut.tape,
        tuple(sorted(_advanced(lowered.round, cut))),
        tuple(cut.totals),
        tuple(cut.guesses),
        tuple(cut.snapshots),
        reads_changes=bool(cut.stale),
        work=weight(body),
        merging=merging,
        words=sum(len(s.values) for s in recorded) + (cut.tape.columns if cut.tape else 0),
    )
    roles = [*cut.found, *(RoleUse(var, records.IN_ORDER) for var in carried)]
    return Batches(batching, frozenset(cut.firstprivate), roles)


def _passing(body: Body, records: Buffer, rounds: int = 1) -> float:
    """The cycles that go to the records which every round of an inner loop makes."""
    total = 0.0
    for statement in body:
        if isinstance(statement, For):
            total += _passing(statement.body, records, rounds * ASSUMED_ROUNDS)
        elif isinstance(statement, Emit) and statement.buffer is records and rounds > 1:
            total += rounds * (_RECORD_CYCLES + _WORD_CYCLES * len(statement.values))
    return total


def _advanced(round_: Round, cut: BatchCut) -> frozenset[Var]:
    """The slots that the program "ahead" moves on."""
    return (round_.outputs & assigned(cut.ahead)).union(cut.advanced)


def _programs(round_: Round, cut: BatchCut, body: Body, merge: Body) -> KernelSet:
    given = tuple(cut.slots)
    batch = Round(
        cut.index, body, given, frozenset(cut.outputs), (*round_.functions, *cut.functions)
    )
    merged = (*merge, *cut.merge.body, *cut.after_merge.body)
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
    if ahead_slots := _advanced(round_, cut):
        ahead = Round(cut.index, cut.ahead, given, ahead_slots)
        before, after = cut.before_ahead.body, cut.after_ahead.body
        programs.append(Program("ahead", ahead, prologue=before, epilogue=after))
    return KernelSet(given, tuple(programs))
