"""From one round to programs: first a serial one, later with lanes, and the choice among them."""

from dataclasses import replace

from runner.ir.header import NARROW
from runner.ir.nodes import Lanes, Var
from runner.ir.plan import KernelSet, Program, Tally
from runner.ir.walk import assigned, used, walk
from runner.planner.draft import Draft, Lowered, Planning
from runner.planner.parallel import transposing
from runner.planner.parallel.lanes import Vectoriser
from runner.reasons import Why

_OVER_SERIAL, _OVER_LANES = 1.2, 12
"""To beat a kernel that runs in place, batches need this many times more work than merging."""


def serial_program(lowered: Lowered, planning: Planning) -> Draft:
    """The first draft. Its frame has a slot for each matrix that lanes may want transposed."""
    matrices = tuple(transposing.matrices(lowered, planning))
    given = (*lowered.round.given, *(matrix.copy.slot for matrix in matrices))
    round_ = replace(lowered.round, given=given)
    in_place = KernelSet(given, (Program("serial", round_),))
    return Draft(lowered._replace(round=round_), in_place, matrices)


def add_lanes(draft: Draft, planning: Planning) -> Draft:
    """Vectorise the serial program and the batch, and choose which of them is to run."""
    draft = _lanes_in_batch(_lanes_in_place(draft, planning), planning)
    running, reason = draft.in_place.programs[-1], draft.reason
    if batching := draft.batching:
        over_serial = 0 if planning.target.eager else _OVER_SERIAL
        needed = _OVER_LANES if _stores_in_lanes(running) else over_serial
        if batching.work > needed * batching.merging:
            lanes = widest(batching.kernel_set.programs[0])
            return replace(draft, prefers_batches=True, lanes=lanes)
        reason = Why.MOSTLY_IN_ORDER()
    return replace(draft, lanes=widest(running), reason=None if running.width > 1 else reason)


def _lanes_in_place(draft: Draft, planning: Planning) -> Draft:
    (program,), tried = draft.in_place.programs, list[Tally]()
    vectoriser = Vectoriser(draft, planning, program, tried)
    serial, laned = vectoriser.programs()
    tallies = tuple(tally for tally in tried if tally.slot in assigned(serial.round.body))
    counted = [tally.slot for tally in tallies]
    serial = replace(
        serial, round=replace(serial.round, outputs=serial.round.outputs.union(counted))
    )
    programs = (serial, replace(laned, name="lanes")) if laned else (serial,)
    is_needed = laned is None or laned.cap is not None
    has_rivals = vectoriser.doubts_own_lanes or (is_needed and _has_rivals(serial))
    in_place = KernelSet((*draft.in_place.slots, *counted), programs, has_rivals)
    return replace(draft, in_place=in_place, tallies=tallies)


def _lanes_in_batch(draft: Draft, planning: Planning) -> Draft:
    if not (batching := draft.batching):
        return draft
    batch, *others = batching.kernel_set.programs
    vectoriser = Vectoriser(draft, planning, batch, None)
    inner, outer = vectoriser.programs()
    if vectoriser.doubts_own_lanes:
        others.append(replace(inner, name="narrow"))
    has_rivals = vectoriser.doubts_own_lanes if outer else _has_rivals(inner)
    kernel_set = KernelSet(batching.kernel_set.slots, (outer or inner, *others), has_rivals)
    narrow_lanes = 1 if _has_rivals(inner) else widest(inner)
    batching = replace(batching, kernel_set=kernel_set, narrow_lanes=narrow_lanes)
    return replace(draft, batching=batching)


def _has_rivals(program: Program) -> bool:
    return NARROW in used(program.round.body)


def _inner_lanes(program: Program) -> list[Lanes]:
    return [s for s in walk(program.round.body) if isinstance(s, Lanes)]


def widest(program: Program) -> int:
    return max([program.width, *(lanes.width for lanes in _inner_lanes(program))])


def _stores_in_lanes(program: Program) -> bool:
    return program.cap is not None or any(isinstance(s.cap, Var) for s in _inner_lanes(program))


def allow_compaction(draft: Draft, planning: Planning) -> Draft:
    """Mark the programs that have lanes. The emitter finds the arms that are worth compacting."""
    return draft.with_programs(lambda old: replace(old, compacts=widest(old) > 1))
