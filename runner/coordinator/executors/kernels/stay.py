"""One stay of a loop in kernels: batches where they go well, the scalar executor between."""

import math
from array import array
from collections.abc import Callable, Collection, Mapping
from enum import IntEnum
from functools import partial
from itertools import chain
from typing import NamedTuple

from runner.coordinator.executors.executor import Turn
from runner.coordinator.executors.kernels.batches import BatchRun, sizing_for
from runner.coordinator.executors.kernels.compiled import CompiledLoop
from runner.coordinator.executors.kernels.engine import Engine
from runner.coordinator.executors.kernels.in_order import SerialRun
from runner.coordinator.executors.kernels.windows import Windows
from runner.coordinator.executors.meters import meter
from runner.coordinator.policy.events import Order, Stay
from runner.coordinator.policy.stays import Trials, is_behind, is_worth_faulting_in
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import ENDLESS
from runner.coordinator.sources.table_rounds import TableSource
from runner.cpython import frames
from runner.cpython.depth import has_stack_for_kernels, remaining_calls
from runner.ir import header
from runner.ir.stops import Stop
from runner.isolation import unseen
from runner.kernels.convention import FOREVER, NEVER, Kernels, run_kernel
from runner.kernels.library import CompilerError
from runner.marshal.mirror import Mirror
from runner.reasons import Why
from runner.runtime.heap import fault_in
from runner.source import LoopSource

GoOn = Callable[[int], bool]
_SETBACKS = {Stop.CONFLICT: Why.CONFLICTS, Stop.FULL: Why.LARGE_EFFECTS}
_LEAST_OVERHEAD = 60e-6
"""The seconds that go into an entry before anything is timed."""
_PATIENCE = 0.1
"""Batches run this long before they count as held up, or between looks at a rival on its way."""
_COPIES_TO_RETURN = 3
"""Writing back and mirroring anew takes about this many times as long as mirroring did."""
_MOST_MISJUDGED = 2
"""The cap on the copying factor. More overhead than that comes from data that rounds added."""


class Route(IntEnum):
    """Where a stay's batches run."""

    IN_ORDER = 0
    THREADS = 1
    CLUSTER = 2


class KernelStay:
    class Ending(NamedTuple):
        """What need not be written back if the loop ends."""

        dying: Collection[int]
        """The ids of containers that nothing will read."""
        measured: Mapping[str, int]
        """Those of which only the length will be read, by their variables."""

    class Arrival(NamedTuple):
        turn: Turn
        order: Order
        signals: Signals
        route: Route
        ending: "KernelStay.Ending"
        overhead: float
        """The seconds that mirroring took."""
        estimate: float
        """The estimated seconds for mirroring and writing back."""

    def __init__(
        self,
        engine: Engine,
        loop: LoopSource,
        tally: LoopTally,
        compiled: CompiledLoop,
        mirror: Mirror,
        kernels: Kernels,
        entry: Arrival,
    ) -> None:
        """The `kernels` are those of the entry's route."""
        self.failure: Exception | None = None
        self._engine, self._session = engine, engine.session
        self._loop, self._tally = loop, tally
        self._compiled, self._plan = compiled, compiled.plan
        self._mirror, self._kernels, self._entry = mirror, kernels, entry
        self._serial = SerialRun(engine, compiled, mirror, tally, entry.signals)
        self._workers_seconds = self._batches_seconds = 0.0
        self._windows: Windows | None = None

    def run(self) -> tuple[Stay, Stop]:
        """Run until a round needs Python, and give the script its values back."""
        entry, clock, signals = self._entry, self._session.clock, self._entry.signals
        frame, source, start, resumer = entry.turn
        resumer.begin(frame, start, self._compiled.footprint)
        signals.may_interrupt = has_ended = False
        began = clock()
        try:
            reached, why = self._advance(began)
            ran_out = why is Stop.DONE and reached >= source.count()
            has_ended = (ran_out or why is Stop.OVER) and not signals
        finally:
            working = clock() - began
            self._write_back(entry.ending if has_ended else self.Ending((), {}))
        seconds = entry.overhead + clock() - began + _LEAST_OVERHEAD
        overhead = seconds - working
        if reached > start:
            self._compiled.round_seconds = working / (reached - start)
        factor = overhead / (entry.estimate + _LEAST_OVERHEAD)
        self._compiled.copying_factor = min(factor, _MOST_MISJUDGED)
        may_go_on = why in (Stop.CANCELLED, Stop.MEMORY) or reached == resumer.limit(start)
        resumer.end(reached, overhead, may_go_on=may_go_on and not signals)
        is_collected = why is Stop.MEMORY and not self._session.settings.max_memory
        replays = 0 if reached > start and (resumer.is_paused or is_collected) else 1
        on_workers = self._workers_seconds + self._serial.workers_seconds
        stay = Stay(reached - start, seconds, overhead, on_workers, has_ended)
        if self._windows and (column := self._windows.unfit):
            self._tally.reason = Why.FOREIGN_FORM(f"row[{column!r}]", "of several types")
            stay = stay._replace(is_last=True)
        return stay._replace(replays=replays), why

    def _advance(self, began: float) -> tuple[int, Stop]:
        session, plan, mirror = self._session, self._plan, self._mirror
        (_, source, start, resumer), order = self._entry.turn, self._entry.order
        mirror.slots[header.ALLOWANCE] = min(session.budget.left, FOREVER) if session.budget else 0
        if plan.recurses and has_stack_for_kernels():
            mirror.slots[header.DEPTH] = remaining_calls().value
        if not self._index_tables():
            return start, Stop.MEMORY
        end = min(ENDLESS if plan.ends_itself else source.count(), start + source.most_at_once)
        if self._entry.route or plan.spread:
            self._prepare_threads(end - start)
        with meter(session, source, self._tally, end) as show:

            def go_on(done: int) -> bool:
                show(done)
                seconds = session.clock() - began - _COPIES_TO_RETURN * self._entry.overhead
                is_slow = is_behind(order, done - start, seconds, end - done)
                return not (self._entry.signals or resumer.is_due(done) or is_slow)

            if self._entry.signals:
                return start, Stop.CANCELLED
            run = self._through(source.divisible)
            for room in self._engine.allowances(plan, mirror.heap.top, is_trial=order.is_trial):
                mirror.heap.allow(room)
                position, why = run(start, min(end, resumer.limit(start)), go_on)
                if position > start or why is not Stop.MEMORY:
                    break
        if why is Stop.FAULT and plan.exits and not plan.reason:
            self._tally.reason = plan.exits[0]._replace(is_occasional=True)
        return position, why

    def _prepare_threads(self, rounds: int) -> None:
        if self._session.preparing or self._session.compiling:
            with unseen():
                from runner.hidden.jobs import make_way
            make_way()
        arrays, seconds = self._mirror.arrays, rounds * self._compiled.round_seconds
        for address, size in () if arrays.writes_shared_memory else arrays.written_memory:
            if is_worth_faulting_in(size, seconds):
                fault_in(address, size)

    def _through(self, table: object) -> Callable[[int, int, GoOn], tuple[int, Stop]]:
        if not isinstance(table, TableSource):
            return self._alternate
        self._windows = Windows(self._engine.readers, table, self._plan, self._mirror)
        return partial(self._windows.run, self._alternate)

    def _write_back(self, ending: Ending) -> None:
        if self._session.budget and self._plan.budget:
            self._session.budget.left -= self._mirror.slots[self._plan.budget]
        frames.write(self._entry.turn.frame, self._loop, self._mirror.write_back(*ending))
        self._engine.give_back(self._mirror.heap)

    def _index_tables(self) -> bool:
        if not (tables := self._mirror.tables()):
            return True
        pairs, frame = array("q", chain.from_iterable(tables)), self._compiled.frame.copy()
        frame[header.EFFECTS] = pairs.buffer_info()[0] - self._mirror.heap.base
        frame.aim(0, len(tables), FOREVER)
        kernel, base = self._kernels["index"], self._mirror.heap.base
        return run_kernel(kernel, base, frame, NEVER, self._engine.limits).why is Stop.DONE

    def _alternate(self, position: int, end: int, go_on: GoOn) -> tuple[int, Stop]:
        if not (self._entry.route and self._plan.batching):
            return self._serial.run(self._kernels, position, end, go_on)
        trials = Trials(self._plan.batching.work, insists=self._entry.order.insists)
        if not self._entry.order.insists:  # What has been learnt of detours lasts.
            trials = self._compiled.trials = self._compiled.trials or trials
        if self._entry.route is Route.CLUSTER or self._session.rules.eager:
            return self._with_detours(position, end, go_on, trials, math.inf)
        return self._by_the_quicker(position, end, go_on, trials)

    def _by_the_quicker(
        self, position: int, end: int, go_on: GoOn, trials: Trials
    ) -> tuple[int, Stop]:
        """Batches that are held up by their merges are timed against the scalar executor."""
        routes, why = self._compiled.routes, Stop.DONE
        while why is Stop.DONE and position < end:
            is_wanted = routes.rival_leads or (routes.is_on and self._compiled.is_held_up)
            is_ready = is_wanted and self._compiled.kernels(self._plan.serial).is_usable
            is_ready = is_ready and self._serial.can_run
            patience = routes.patience if is_ready else max(routes.patience, _PATIENCE)
            began = self._batches_seconds + self._serial.kernels_seconds
            if in_order := is_ready and routes.pick():
                reached, why = self._in_order(position, end, go_on, patience)
            else:
                reached, why = self._with_detours(position, end, go_on, trials, patience)
            seconds = self._batches_seconds + self._serial.kernels_seconds - began
            routes.ran(reached - position, seconds, by_rival=in_order)
            if (position := reached) < end and why is Stop.DONE and not go_on(position):
                why = Stop.CANCELLED
        routes.save()
        if routes.rival_leads:
            self._tally.reason = Why.MOSTLY_IN_ORDER()
        return position, why

    def _with_detours(
        self, position: int, end: int, go_on: GoOn, trials: Trials, patience: float
    ) -> tuple[int, Stop]:
        while True:
            if trials.owed_rounds:
                stop = min(end, position + trials.owed_rounds)
                reached, why = self._in_order(position, stop, go_on, math.inf)
                trials.owed_rounds -= reached - position
                if why is not Stop.DONE or reached == end:
                    return reached, why
                position = reached
            reached, why, unrunnable = self._in_batches(position, end, go_on, trials, patience)
            if why not in _SETBACKS:
                return reached, why
            # Any part of a batch that no worker could run might kill more of them.
            trials.owed_rounds = max(trials.detour(reached - position), unrunnable)
            if not (unrunnable or trials.went_well or self._plan.reason):
                self._tally.reason = _SETBACKS[why]()
            position = reached

    def _in_batches(
        self, start: int, end: int, go_on: GoOn, trials: Trials, patience: float
    ) -> tuple[int, Stop, int]:
        """The round reached, why batches stopped, and how many more rounds no worker could run."""
        engine, compiled, batching = self._engine, self._compiled, self._plan.batching
        assert batching is not None
        is_remote = self._entry.route is Route.CLUSTER
        place = engine.place(batching, self._kernels, self._mirror.heap, remote=is_remote)
        if compiled.sizing is None:
            fixed = self._session.settings.batch_rounds
            compiled.sizing = sizing_for(batching, fixed, engine.effects_bytes, place.count)
        contest = compiled.contest(batching.kernel_set)
        parts = compiled.sizing, contest, trials, engine.limits, self._tally, compiled.spare
        try:
            run = BatchRun(self._plan, self._kernels, self._mirror, place, *parts)
            reached, why = run.run(start, end, go_on, patience)
        finally:
            place.close()
            contest.save()
            self._tally.bytes_returned += place.bytes_returned
        if batching.kernel_set.has_rivals:
            self._tally.lanes = batching.narrow_lanes if contest.rival_leads else self._plan.lanes
        self._workers_seconds += run.workers_seconds
        self._batches_seconds += run.least_seconds
        compiled.is_held_up = run.is_held_up
        if place.trouble:
            self._session.tell_of(place.trouble)
        return reached, why, run.unrunnable

    def _in_order(self, position: int, end: int, go_on: GoOn, patience: float) -> tuple[int, Stop]:
        """Python goes on while the serial kernel is compiled, unless leaving would cost more."""
        wanted, entry = self._compiled.awaited(self._plan.serial), self._entry
        seconds = _COPIES_TO_RETURN * entry.overhead
        if not (
            entry.signals.wait_for(wanted.wait) if entry.order.insists else wanted.wait(seconds)
        ):
            return position, Stop.CANCELLED
        try:
            return self._serial.run(wanted.result(), position, end, go_on, patience)
        except CompilerError as error:
            self.failure = error
            return position, Stop.FAULT
