"""The one table of passes, and the driver that gives each its switch, dump and verification."""

import ast
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from runner.ir.plan import Round
from runner.ir.stops import Stop
from runner.ir.verifier import verify
from runner.ops.spaces import Unsupported
from runner.planner.draft import Draft, Lowered, Planning
from runner.planner.finish.ends import check_at_ends
from runner.planner.finish.finishing import finish, verify_programs
from runner.planner.interleaving.weaving import interleave
from runner.planner.lowering.rounds import lower
from runner.planner.optimise.forwarding import forward
from runner.planner.optimise.lookups import share_lookups
from runner.planner.optimise.promotion import promote
from runner.planner.optimise.saturation import saturate
from runner.planner.optimise.saturation.counting import unchecked_counting
from runner.planner.optimise.schedule import schedule
from runner.planner.optimise.selects import choose_values
from runner.planner.optimise.short_loops import write_out
from runner.planner.optimise.simplify import simplify
from runner.planner.parallel.batching import add_batches
from runner.planner.parallel.programs import add_lanes, allow_compaction, serial_program
from runner.planner.spreading.strips import spread
from runner.source import LoopSource

VERIFIES_EACH = False
"""The tests set this. Finished programs are verified in any case."""

Ir = LoopSource | Lowered | Draft
"""A loop takes these forms in turn. A pass gets whichever the pass before it gave."""


class Pass(NamedTuple):
    name: str
    run: Callable[[Any, Planning], Ir]
    is_required: bool = False
    options: tuple[str, ...] = ()
    """Parts of the pass that bear on its own choices, and so cannot run after it.

    Each has a switch, which the pass reads. Its dump shows the pass without it and with it.
    """


def _lower(loop: LoopSource, planning: Planning) -> Lowered:
    lowered = lower(loop, planning)
    return lowered._replace(round=simplify(lowered.round))


def _saturate(lowered: Lowered, planning: Planning) -> Lowered:
    round_, counters = saturate(lowered.round)
    planning.notes["saturation"] = counters._asdict()
    round_ = simplify(share_lookups(round_))
    body = unchecked_counting(round_.body, round_.given)
    return lowered._replace(round=replace(round_, body=body))


def _on_round(
    change: Callable[[Round], Round], *, simplifies: bool = True
) -> Callable[[Lowered, Planning], Lowered]:
    """A pass from a function of the round alone. If the round has changed, it is simplified."""

    def run(lowered: Lowered, planning: Planning) -> Lowered:
        round_ = change(lowered.round)
        if simplifies and round_ != lowered.round:
            round_ = simplify(round_)
        return lowered._replace(round=round_)

    return run


def _select(lowered: Lowered, planning: Planning) -> Lowered:
    is_hopeful = Stop.UNGUARDED in planning.assumptions.hopes
    return _on_round(choose_values)(lowered, planning) if is_hopeful else lowered


PASSES = (
    Pass("lowering", _lower, is_required=True, options=("static-arguments",)),
    Pass("short-loops", _on_round(write_out)),
    Pass("saturation", _saturate),
    Pass("selects", _select),
    Pass("promotion", _on_round(promote)),
    Pass("forwarding", _on_round(forward, simplifies=False)),
    Pass("schedule", _on_round(schedule, simplifies=False)),
    Pass("serial", serial_program, is_required=True),
    Pass("batches", add_batches, is_required=True),
    Pass("lanes", add_lanes, is_required=True, options=("gathers", "unroll", "rivals")),
    Pass("spread", spread),
    Pass("ends", check_at_ends),
    Pass("interleave", interleave),
    Pass("finish", finish, is_required=True),
    Pass("compaction", allow_compaction),
)
DUMP_NAMES = tuple(name for row in PASSES for name in (row.name, *row.options))
"""What `--dump` takes."""
PASS_NAMES = tuple(
    name for row in PASSES for name in (*(() if row.is_required else (row.name,)), *row.options)
)
"""What `--without` takes."""


def run_passes(loop: LoopSource, planning: Planning) -> Draft:
    ir: Ir = loop
    for row in PASSES:
        if row.is_required or planning.is_on(row.name):
            ir = _run(row, ir, planning)
    assert isinstance(ir, Draft)
    return ir


def _run(row: Pass, before: Ir, planning: Planning) -> Ir:
    def show(name: str, when: str, ir: object) -> None:
        if name in planning.target.dump:
            text = ast.unparse(ir.node) if isinstance(ir, LoopSource) else ir
            print(f"--- {when} {name}\n{text}", file=sys.stderr)

    show(row.name, "before", before)
    after = row.run(before, planning)
    show(row.name, "after", after)
    for option in row.options:
        if option in planning.target.dump and planning.is_on(option):
            show(option, "before", _without(option, row, before, planning))
            show(option, "after", after)
    if VERIFIES_EACH:
        _verify(after)
    return after


def _without(option: str, row: Pass, before: Ir, planning: Planning) -> Ir | str:
    try:
        return row.run(before, planning.without(option))
    except Unsupported as reason:
        return f"left to Python: {reason}"


def _verify(ir: Ir) -> None:
    if isinstance(ir, Lowered):
        verify(ir.round.body, (*ir.round.given, ir.round.index), ir.round.outputs)
        for function in ir.round.functions:
            verify(function.body, function.params, function.results)
    elif isinstance(ir, Draft):
        for kernel_set in ir.kernel_sets:
            verify_programs(kernel_set)
