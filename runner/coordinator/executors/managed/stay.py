"""One stay in managed code. A round that halts is undone by running the rounds before it again."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import TYPE_CHECKING, NamedTuple

from runner.coordinator.executors.executor import Turn
from runner.coordinator.executors.managed.halts import reason_for
from runner.coordinator.executors.managed.items import Items
from runner.coordinator.executors.meters import meter
from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Order, Stay
from runner.coordinator.policy.legs import Glance, Legs, Next, Spreading
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import ENDLESS
from runner.cpython import frames
from runner.cpython.filters import filtered_unnoticed
from runner.isolation import unseen
from runner.managed.identity import ABSENT
from runner.managed.leg import RESULT, Leg, LinkedProgram, ScriptSide
from runner.managed.machine import LoadedRuntime
from runner.managed.runtime.vocabulary import Ending, Halt
from runner.reasons import Reason, Why
from runner.source import LoopSource

if TYPE_CHECKING:
    from runner.coordinator.executors.managed.batches import ManagedBatches

_LEAVING = (Ending.BROKE, Ending.RETURNED)
_SURE_HALTS = (Halt.CONSTRUCT, Halt.OPERANDS, Halt.RAISED, Halt.DEPTH)


class ManagedStay:
    class Start(NamedTuple):
        turn: Turn
        order: Order
        signals: Signals
        items: Items
        around: ScriptSide
        dying: set[int]
        """The ids of containers that need not be written back if the loop ends."""

    def __init__(
        self,
        session: Session,
        loop: LoopSource,
        tally: LoopTally,
        machine: LoadedRuntime,
        linked: LinkedProgram,
        entry: Start,
        legs: Legs,
        spreading: Spreading,
    ) -> None:
        self.reason: Reason | None = None
        self.wants_new_program = self.is_costly = False
        self.write_output: Callable[[], object] = list
        self._session, self._loop, self._tally = session, loop, tally
        self._machine, self._linked, self._entry, self._legs = machine, linked, entry, legs
        self._working = self._overhead = self._lead = 0.0
        self._is_repeating, self._spreading = False, spreading
        is_unwatched = loop.is_main_block and _is_buffered(sys.stdout)
        self._output_is_due = session.clock() + thresholds.BUFFERED_OUTPUT_WAIT * is_unwatched
        self._batches: ManagedBatches | None = None
        self.has_batched = self._may_batch = self._is_prelude = False

    def run(self) -> Stay:
        turn, clock = self._entry.turn, self._session.clock
        began, source = clock(), turn.source
        most = source.most_at_once if self._entry.items.may_pause else ENDLESS
        most = min(
            [most, *(at - turn.start for at in self._linked.program.blocked if at > turn.start)]
        )
        if owed := self._spreading.owed_rounds:
            most, self._spreading.owed_rounds = min(most, owed), 0
        self._may_batch, self._is_prelude = not owed, bool(owed)
        with meter(self._session, source, self._tally, source.count()) as self._show:
            outcome, replays = self._leg(most), 0
            while isinstance(outcome, int):
                self._is_repeating, self._may_batch, replays = True, False, 1
                outcome = (
                    self._leg(outcome) if outcome and self._entry.items.may_pause else Stay(0, 0.0)
                )
        once = min(0.9 * self._overhead, thresholds.LEAST_COPYING) * (not self._linked.has_run)
        seconds, self._overhead, self._linked.has_run = (
            clock() - began - once,
            self._overhead - once,
            True,
        )
        self._count(outcome.rounds)
        asking = min(self._machine.state.asking / 1e9, self._working) * (not self._is_prelude)
        useful = (
            thresholds.LEAST_SPEEDUP * max(0.0, self._working - 2 * asking)
            if outcome.rounds
            else 0.0
        )
        outcome = outcome._replace(
            seconds=seconds,
            overhead=self._overhead,
            useful_seconds=useful,
            asking=asking,
            lead=self._lead,
        )
        is_prelude = self._is_prelude or (self.has_batched and not outcome.rounds)
        return outcome._replace(replays=1) if replays else outcome._replace(is_prelude=is_prelude)

    def _count(self, rounds: int) -> None:
        tally, batches = self._tally, self._batches if rounds else None
        batched = batches.rounds if batches else 0
        tally.batched, tally.scalar = tally.batched + batched, tally.scalar + rounds - batched
        tally.in_managed_code += rounds
        tally.in_managed_batches += batched
        for pid in batches.pids if batches else ():
            tally.merged_batch(pid)

    def _leg(self, most: int) -> Stay | int:
        """Run and keep up to so many rounds. A number says that only so many could be run."""
        entry, clock = self._entry, self._session.clock
        began, self._batches = clock(), None
        self._overhead = self._working = 0.0
        entry.items.rewind()
        leg = self._current = Leg(self._machine, self._linked, entry.around, self._tick)
        self._legs.begin(began)
        try:
            if not leg.load(entry.items.skipped, self._session.settings.max_memory):
                self.is_costly = leg.state.halt == Halt.CANCELLED
                return self._halted(leg, 0)
            self._legs.loaded(clock())
            if self._begins_batches(most):
                if (last_round := self._run_batches(leg, most)) is None:
                    return Stay(0, 0.0, replays=0)
                most = last_round
            elif not (self._is_repeating or self._loop.is_main_block):
                self._session.lull()
            while True:
                ending = self._run(leg, most)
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
                is_through = self._loop.is_main_block and leg.state.round == entry.turn.rounds_left
                if ending is Ending.PAUSED and is_through and most > leg.state.round:
                    continue  # Its end may spare the export that a pause would need.
                if stay := self._keep(leg, ending):
                    return stay
                if self._batches and leg.state.has_stale:  # A variable may lack its last value.
                    self._spreading.is_open = False
                    return Stay(0, 0.0, replays=0)
                if ending is not Ending.PAUSED or leg.state.round >= most or entry.signals:
                    return self._halted(leg, 0)
                self._legs.could_not_pause()
        finally:
            leg.unload()
            self._overhead = max(0.0, clock() - began - self._working)

    def _begins_batches(self, most: int) -> bool:
        entry = self._entry
        if not (self._may_batch and self._linked.program.has_batches and entry.items.may_pause):
            return False
        if entry.items.is_whole:
            has_rounds = min(most, entry.turn.rounds_left) > 1
        else:
            has_rounds = most >= ENDLESS // 2
        return has_rounds and self._spreading.is_worth_it(entry.order)

    def _run_batches(self, leg: Leg, most: int) -> int | None:
        """Gives the round up to which the leg should go on, or None if it is spoilt."""
        entry, spreading, program = self._entry, self._spreading, self._linked.program
        if not leg.claim():
            spreading.is_open, self._is_prelude = False, True
            return None
        if leg.state.has_unborn and not spreading.has_had_prelude:
            spreading.has_had_prelude = self._is_prelude = True
            return 1
        with unseen():
            from runner.coordinator.executors.managed.batches import ManagedBatches
        spreading.begin(began := self._session.clock())
        self._batches = batches = ManagedBatches(
            self._session, leg, program, entry.items, spreading
        )
        leg.state.last_round, end = most, entry.turn.start + min(most, entry.turn.rounds_left)
        leg.on_tick, self.has_batched = lambda: None, True
        with self._at_work():
            is_sound = batches.run(
                end, lambda: spreading.next(self._glance(), is_full=not leg.state.last_round)
            )
        leg.on_tick, self._lead = self._tick, spreading.lead(self._session.clock())
        why = batches.obstacle if is_sound else reason_for(leg, program) or Why.ENTANGLED()
        is_hopeless = not is_sound or (why is not None and why.why is Why.SHARES_STATE)
        spreading.ended(
            self._session.clock(), batches.rounds, has_stopped=bool(why), is_hopeless=is_hopeless
        )
        if why:
            self._tally.replayed += 1
        if not spreading.is_open:
            self._tally.serial_reason = why or Why.NO_FASTER()
        if not is_sound:
            return None
        # A halt would cost the rounds that batches have run, so those are kept first.
        is_slight = self._session.clock() - began < thresholds.BATCHING_TRIAL
        goes_on = not spreading.is_open and is_slight and not entry.order.insists
        return most if goes_on or batches.last_round is None else batches.last_round

    def _run(self, leg: Leg, most: int) -> Ending:
        with self._at_work():
            return leg.run(most)

    @contextmanager
    def _at_work(self) -> Iterator[None]:
        # A warning from CPython, when it is asked something, must come from the script's own line.
        with filtered_unnoticed(("error", None, Warning, None, 0)):
            began = self._session.clock()
            yield
            self._working += self._session.clock() - began

    def _keep(self, leg: Leg, ending: Ending) -> Stay | None:
        entry, loop = self._entry, self._loop
        rounds = leg.state.round + (ending in _LEAVING)
        is_over = ending in _LEAVING or (ending is Ending.EXHAUSTED and entry.items.is_whole)
        leg.state.has_ended, entry.signals.may_interrupt = is_over, False
        is_final = is_over and not entry.signals
        if is_final and loop.is_main_block and _is_script_over(leg, entry.signals):
            variables = leg.keep_output()
        else:
            variables = leg.keep(*((entry.dying, loop.unobserved) if is_final else ((), ())))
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
        self._session.forecast.sure_halts += leg.state.halt in _SURE_HALTS
        is_unknown = leg.state.halt in (Halt.UNCOMPILED, Halt.OPAQUE, Halt.ATTRIBUTE)
        self.wants_new_program |= leg.state.halt == Halt.UNCOMPILED or (
            is_unknown and leg.binding.has_met_strangers
        )
        return rounds

    def _glance(self) -> Glance:
        state, entry = self._current.state, self._entry
        self._show(entry.turn.start + state.round)
        in_use, has_output = state.live_bytes + state.imported_bytes, state.output_pieces > 0
        now = self._session.clock()
        has_output &= now > self._output_is_due
        return Glance(now, state.round, in_use, has_output, bool(entry.signals))

    def _tick(self) -> None:
        if self._is_repeating:
            return
        entry = self._entry
        match self._legs.next(self._glance(), entry.order, may_pause=entry.items.may_pause):
            case Next.PAUSE:
                self._current.pause()
            case Next.GIVE_UP:
                self._current.state.halt = Halt.CANCELLED


def _is_buffered(stream: object) -> bool:
    return type(stream) is TextIOWrapper and not (stream.line_buffering or stream.write_through)


def _is_script_over(leg: Leg, signals: Signals) -> bool:
    """Whether nothing can look at the script's objects once its main block has ended."""
    if signals.has_own_handlers or leg.binding.reads_open_files or not leg.gives_plain_result:
        return False
    with unseen():
        from runner.coordinator.session.teardown import is_exit_unwatched
    return is_exit_unwatched()
