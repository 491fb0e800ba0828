"""The one table of passes, and the driver that gives each its switch, dump and verification."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from runner.ir.plan import Round
from runner.ir.verifier import verify
from runner.planner.optimise.lookups import share_lookups
from runner.planner.optimise.promotion import promote
from runner.planner.optimise.saturation import saturate
from runner.planner.optimise.saturation.counting import unchecked_counting
from runner.planner.optimise.schedule import schedule
from runner.planner.optimise.short_loops import write_out
from runner.planner.optimise.simplify import simplify

Notes = dict[str, object]
VERIFIES_EACH = False
"""The tests set this. Finished programs are verified in any case."""


def _saturate(round_: Round, notes: Notes) -> Round:
    round_, counters = saturate(round_)
    notes["saturation"] = counters._asdict()
    round_ = simplify(share_lookups(round_))
    return replace(round_, body=unchecked_counting(round_.body, round_.given))


def _tidied(change: Callable[[Round], Round]) -> Callable[[Round, Notes], Round]:
    def run(round_: Round, notes: Notes) -> Round:
        changed = change(round_)
        return round_ if changed == round_ else simplify(changed)

    return run


class Pass(NamedTuple):
    name: str
    run: Callable[[Round, Notes], Round] | None
    """None for a pass whose work is done in another phase, which asks whether it is on."""


PASSES = (
    Pass("static-arguments", None),
    Pass("short-loops", _tidied(write_out)),
    Pass("saturation", _saturate),
    Pass("promotion", _tidied(promote)),
    Pass("schedule", lambda round_, notes: schedule(round_)),
    Pass("gathers", None),
    Pass("unroll", None),
    Pass("ends", None),
    Pass("compaction", None),
)
PASS_NAMES = tuple(name for name, _ in PASSES)


@dataclass
class Driver:
    off: frozenset[str]
    dump: frozenset[str]
    notes: Notes = field(default_factory=dict)

    def optimise(self, round_: Round) -> Round:
        round_ = self._verified(simplify(round_))
        for name, run in PASSES:
            if run and name not in self.off:
                self.show(name, "before", round_)
                round_ = self._verified(run(round_, self.notes))
                self.show(name, "after", round_)
        return round_

    def show(self, name: str, when: str, ir: object) -> None:
        if name in self.dump:
            print(f"--- {when} {name}\n{ir}", file=sys.stderr)

    @staticmethod
    def _verified(round_: Round) -> Round:
        if VERIFIES_EACH:
            verify(round_.body, (*round_.given, round_.index), round_.outputs)
            for function in round_.functions:
                verify(function.body, function.params, function.results)
        return round_
