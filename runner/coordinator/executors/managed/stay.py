"""One stay in managed code. A round that halts is undone by running the rounds before it again."""

from collections.abc import Callable
from typing import NamedTuple

from runner.coordinator.executors.executor import Turn
from runner.coordinator.executors.managed.halts import reason_for
from runner.coordinator.executors.managed.items import Items
from runner.coordinator.executors.meters import meter
from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Order, Stay
from runner.coordinator.policy.stays import Glance, Legs, Next
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import ENDLESS
from runner.cpython import frames
from runner.cpython.filters import filtered_unnoticed
from runner.managed.identity import ABSENT
from runner.managed.leg import RESULT, Leg, LinkedProgram, Surroundings
from runner.managed.machine import Machine
from runner.managed.runtime.vocabulary import Ending, Halt
from runner.reasons import Reason
from runner.source import LoopSource

_LEAVING = (Ending.BROKE, Ending.RETURNED)


class ManagedStay:
    class Arrival(NamedTuple):
        turn: Turn
        order: Order
        signals: Signals
        items: Items
        around: Surroundings
        dying: set[int]
        """The ids of containers that need not be written back if the loop ends."""

    def __init__(
        self,
        session: Session,
        loop: LoopSource,
        tally: LoopTally,
        machine: Machine,
        linked: LinkedProgram,
        entry: Arrival,
        legs: Legs,
    ) -> None:
        self.reason: Reason | None = None
        self.wants_new_program = self.is_costly = False
        self.write_output: Callable[[], object] = list
        self._session, self._loop, self._tally = session, loop, tally
        self._machine, self._linked, self._entry, self._legs = machine, linked, entry, legs
        self._working = self._overhead = 0.0
        self._is_repeating = False

    def run(self) -> Stay:
        turn, clock = self._entry.turn, self._session.clock
        began, source = clock(), turn.source
        most = source.most_at_once if self._entry.items.may_pause else ENDLESS
        with meter(self._session, source, self._tally, source.count()) as self._show:
            outcome, replays = self._leg(most), 0
            while isinstance(outcome, int):
                self._is_repeating, replays = True, 1
                outcome = (
                    self._leg(outcome) if outcome and self._entry.items.may_pause else Stay(0, 0.0)
                )
        once = min(0.9 * self._overhead, thresholds.LEAST_COPYING) * (not self._linked.has_run)
        seconds, self._overhead, self._linked.has_run = (
            clock() - began - once,
            self._overhead - once,
            True,
        )
        self._tally.scalar += outcome.rounds
        self._tally.in_managed_code += outcome.rounds
        asking = min(self._machine.state.asking / 1e9, self._working)
        useful = (
            asking + thresholds.LEAST_SPEEDUP * (self._working - asking) if outcome.rounds else 0.0
        )
        outcome = outcome._replace(
            seconds=seconds, overhead=self._overhead, useful_seconds=useful, asking=asking
        )
        return outcome._replace(replays=1) if replays else outcome

    def _leg(self, most: int) -> Stay | int:
        """Run and keep up to so many rounds. A number says that only so many could be run."""
        entry, clock = self._entry, self._session.clock
        began, self._overhead = clock(), 0.0
        entry.items.rewind()
        leg = self._current = Leg(self._machine, self._linked, entry.around, self._tick)
        self._legs.begin(began)
        try:
            if not leg.load(entry.items.skipped, self._session.settings.max_memory):
                self.is_costly = leg.state.halt == Halt.CANCELLED
                return self._halted(leg, 0)
            self._legs.loaded(loaded := clock())
            while True:
                ending = self._run(leg, most)
                self._working = clock() - loaded
                if ending is Ending.HALTED:
                    return self._halted(leg, leg.state.round)
                if (
                    ending is Ending.EXHAUSTED
                    and getattr(self._loop.node, "test", None)
                    and self._loop.node.orelse
                ):
                    return int(
                        leg.state.round
                    )  # Only Python's own test leads to the `else` clause.
                if stay := self._keep(leg, ending):
                    return stay
                if ending is not Ending.PAUSED or leg.state.round >= most or entry.signals:
                    return self._halted(leg, 0)
                self._legs.could_not_pause()
        finally:
            leg.unload()
            self._overhead = max(0.0, clock() - began - self._working)

    def _run(self, leg: Leg, most: int) -> Ending:
        # A warning from CPython, when it is asked something, must come from the script's own line.
        with filtered_unnoticed(("error", None, Warning, None, 0)):
            return leg.run(most)

    def _keep(self, leg: Leg, ending: Ending) -> Stay | None:
        entry, loop = self._entry, self._loop
        rounds = leg.state.round + (ending in _LEAVING)
        is_over = ending in _LEAVING or (ending is Ending.EXHAUSTED and entry.items.is_whole)
        leg.state.has_ended, entry.signals.may_interrupt = is_over, False
        is_final = is_over and not entry.signals
        variables = leg.keep(entry.dying if is_final else (), loop.unobserved if is_final else ())
        if variables is None:
            return None
        result = variables.pop(RESULT, None)
        frames.write(
            entry.turn.frame, loop, {n: v for n, v in variables.items() if v is not ABSENT}
        )
        entry.items.taken(rounds, has_ended=is_over)
        self.write_output = leg.write_output
        stay = Stay(rounds, 0.0, ran_to_end=is_over, replays=int(ending is not Ending.PAUSED))
        if ending in _LEAVING or (is_over and entry.around.source is None):
            return stay._replace(
                has_left=True, way_out=(result,) if ending is Ending.RETURNED else ()
            )
        return stay

    def _halted(self, leg: Leg, rounds: int) -> int:
        self.reason = self.reason or reason_for(leg, self._linked.program)
        is_unknown = leg.state.halt in (Halt.UNCOMPILED, Halt.OPAQUE, Halt.ATTRIBUTE)
        self.wants_new_program |= leg.state.halt == Halt.UNCOMPILED or (
            is_unknown and leg.binding.has_met_strangers
        )
        return rounds

    def _tick(self) -> None:
        state, entry = self._current.state, self._entry
        if self._is_repeating:
            return
        self._show(entry.turn.start + state.round)
        in_use = state.live_bytes + state.imported_bytes
        glance = Glance(
            self._session.clock(), state.round, in_use, state.output_pieces > 0, bool(entry.signals)
        )
        match self._legs.next(glance, entry.order, may_pause=entry.items.may_pause):
            case Next.PAUSE:
                self._current.pause()
            case Next.GIVE_UP:
                state.halt = Halt.CANCELLED
