"""From a loop and the values at its entry to a plan."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from runner.ir.header import DEPTH
from runner.ir.nodes import Access, Lanes, Var
from runner.ir.plan import KernelSet, Plan, Program, Round, Tally
from runner.ir.types import Space
from runner.ir.walk import assigned, used, walk
from runner.ops.spaces import Unsupported
from runner.planner.finish.finishing import finished
from runner.planner.lowering.rounds import lower
from runner.planner.optimise.simplify import simplify
from runner.planner.options import Assumptions, Target
from runner.planner.parallel import costs, turning
from runner.planner.parallel.batching import cut_into_batches
from runner.planner.parallel.lanes import Vectoriser
from runner.planner.pipeline import Driver
from runner.source import LoopSource, Sources

__all__ = ["Assumptions", "Target", "make_plan"]

_IN_LANES = ("gathers", "unroll", "ends", "compaction")
"""The passes that do their work as lanes are chosen, or after that."""
_OVER_SERIAL, _OVER_LANES = 1.2, 12
"""How many times their merge the work of batches must be, to beat a kernel that runs in place."""


def make_plan(
    loop: LoopSource,
    sources: Sources,
    names: Mapping[str, object],
    assumptions: Assumptions,
    target: Target,
) -> Plan:
    """Raises `Unsupported`, with the reason, if the loop must stay in Python."""
    driver = Driver(assumptions.passes_off, target.dump)
    lowering = partial(lower, loop, sources, names)
    lowered = lowering(assumptions)
    if "static-arguments" in driver.dump - driver.off:
        plain = replace(assumptions, passes_off=driver.off | {"static-arguments"})
        try:
            driver.show("static-arguments", "before", simplify(lowering(plain).round))
        except Unsupported as reason:
            driver.show("static-arguments", "before", f"left to Python: {reason}")
        driver.show("static-arguments", "after", simplify(lowered.round))
    round_ = driver.optimise(lowered.round)
    spares_gathers = "gathers" not in driver.off
    most_turned = target.most_turned if spares_gathers else 0
    tables = list(turning.tables(lowered.inputs, lowered.spaces, names, most_turned))
    round_ = replace(round_, given=(*round_.given, *(table.turned.slot for table in tables)))
    lowered = lowered._replace(round=round_)
    for name in _IN_LANES:
        driver.show(name, "before", round_)
    fixed = target.lanes or ("unroll" in driver.off and target.hardware)
    vectoriser = partial(
        Vectoriser,
        lowered.spaces,
        assumptions.hopes,
        target.hardware,
        lambda body, shapes: fixed or costs.unrolled_width(body, shapes, target.hardware),
        target.eager,
        target.rounds,
        tables,
        spares_gathers,
    )
    finish = partial(finished, lowered.spaces, off=driver.off)

    tallies: list[Tally] = []
    serial, laned = vectoriser(tallies=tallies).program(Program("serial", round_))
    tallies = [tally for tally in tallies if tally.slot in assigned(serial.round.body)]
    counted = [tally.slot for tally in tallies]
    serial = replace(serial, round=replace(serial.round, outputs=round_.outputs.union(counted)))
    in_place = [serial, *([replace(laned, name="lanes")] if laned else [])]
    serial_kernel_set = finish(KernelSet((*round_.given, *counted), tuple(in_place)))

    batches = cut_into_batches(lowered, assumptions.hopes)
    batching, prefers_batches, running = None, False, in_place[-1]
    if not isinstance(batches, str):
        batch, *others = batches.batching.kernel_set.programs
        inner, outer = vectoriser(loose=batches.loose).program(batch)
        kernel_set = replace(batches.batching.kernel_set, programs=(outer or inner, *others))
        batching = replace(batches.batching, kernel_set=finish(kernel_set))
        needed = _OVER_LANES if _stores_in_lanes(running) else 0 if target.eager else _OVER_SERIAL
        prefers_batches = batching.work > needed * batching.merging
        running = kernel_set.programs[0] if prefers_batches else running
    programs = (*in_place, *(batching.kernel_set.programs if batching else ()))
    read = used(s for program in programs for s in program.round.body) if tables else set()
    plan = Plan(
        lowered.inputs,
        lowered.outputs,
        lowered.spaces,
        round_.given,
        tuple(table.turned for table in tables if table.turned.slot in read),
        serial_kernel_set,
        tuple(tallies),
        batching,
        prefers_batches,
        roles=() if isinstance(batches, str) else _user_roles(batches.roles),
        lanes=max([running.width, *(s.width for s in _lanes(running))]),
        reason=None if prefers_batches or laned else _why_serial(batches),
        exits=lowered.exits,
        hopes=assumptions.hopes,
        ends_itself=lowered.ends_itself,
        recurses=DEPTH in used(round_.body),
        makes_garbage=_makes_garbage(round_, lowered.spaces),
        budget=lowered.budget,
        notes=tuple(driver.notes.items()),
    )
    for name in _IN_LANES:
        driver.show(name, "after", plan)
    return plan


def _makes_garbage(round_: Round, spaces: Sequence[Space]) -> bool:
    """A container that only grows leaves less behind than it holds. A deque's items move on."""
    bodies = round_.body, *(function.body for function in round_.functions)
    accesses = (s for body in bodies for s in walk(body) if isinstance(s, Access))
    return any(
        not spaces[access.space].private
        and (access.op == "new" or (access.writes and spaces[access.space].maker is deque))
        for access in accesses
    )


def _lanes(program: Program) -> list[Lanes]:
    return [s for s in walk(program.round.body) if isinstance(s, Lanes)]


def _stores_in_lanes(program: Program) -> bool:
    return program.cap is not None or any(isinstance(s.cap, Var) for s in _lanes(program))


def _why_serial(batches: object) -> str:
    return batches if isinstance(batches, str) else "most of each round must run in order"


def _user_roles(roles: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    return tuple(dict.fromkeys(r for r in roles if r[0] and not r[0].endswith("_assigned")))
