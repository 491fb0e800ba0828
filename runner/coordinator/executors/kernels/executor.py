"""The plans of one loop: finding the one that fits the values at entry, or making it."""

import ast
import sys
import traceback
from collections import deque
from collections.abc import Collection
from functools import partial
from time import perf_counter
from types import FrameType
from typing import TYPE_CHECKING

from runner.coordinator.executors.kernels import aliases
from runner.coordinator.executors.kernels.engine import Engine
from runner.coordinator.executors.kernels.lifetimes import Droppable
from runner.coordinator.executors.kernels.stay import NativeRun, Variant
from runner.coordinator.resuming import Resumer
from runner.coordinator.session.signals import Signals, held_signals
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import Rounds
from runner.cpython import frames
from runner.errors import BudgetExceeded
from runner.ir.plan import Plan
from runner.ir.stops import HOPES, Stop
from runner.isolation import uncollected
from runner.marshal import arrays
from runner.marshal.encoding import Mismatch
from runner.marshal.mirror import Mirror, fits_statically
from runner.marshal.paths import GLOBALS, ITERABLE, follow_or_absent
from runner.plans import PlanRequest, Refusal, plan_now, stored_plans
from runner.runtime.heap import Heap, OutOfRoom
from runner.source import LoopSource, mentioned_names

if TYPE_CHECKING:
    from runner.coordinator.coordinator import Coordinator

_MOST_PLANS, _SPECIALISED_PLANS, _MOST_REFUSALS = 12, 3, 3
_QUICK_REFUSAL = 0.2
_BACK_OFF = 64
"""Each entry that a guard declines has cost a mirror, so Python runs this many times longer."""
_LEAST_OVERHEAD = 60e-6
_MOST_TURNED = 2**26
_YIELDED = "its rounds run in order, and its inner loops in batches"


class Variants:
    def __init__(self, coordinator: "Coordinator", loop: LoopSource, tally: LoopTally) -> None:
        self.given_up = False
        self.patience = 0
        """The rounds that Python should run after `run` has declined."""
        self.overhead = 0.0
        """The seconds that the last entry took to mirror the state and write it back."""
        self._coordinator = coordinator
        self._engine = Engine.of(coordinator)
        self._loop = loop
        self._tally = tally
        assigned = coordinator.sources.assigned_globals() - loop.local_names
        self._names = (mentioned_names([loop.node]) | assigned) - loop.own
        test = [loop.node.test] if isinstance(loop.node, ast.While) else []
        self._dying = loop.unobserved - mentioned_names(test)
        self.ended = False
        """Whether the last kernel ran the loop to its end."""
        self.workers_seconds = 0.0
        """And the time that all the workers together gave to its batches."""
        self._variants: list[Variant] = []
        self._hopes = HOPES
        self._plans = self._refusals = self._declined = 0
        self._outgrew = self._only_batches = False

    def run(
        self, frame: FrameType, rounds: Rounds, start: int, resumer: Resumer, *, only_batches: bool
    ) -> int | None:
        """The first round that is left to Python, or None if no kernel could start."""
        self.patience, self._only_batches = 0, only_batches
        if obstacle := self._coordinator.obstacle():
            self._tally.reason, self.patience = obstacle, 2 * start + 1000
            return None
        if any(variant.is_compiling for variant in self._variants) and not self._coordinator.eager:
            return None
        heap = self._engine.borrow_heap()
        try:
            with held_signals() as signals, uncollected():
                return self._run(frame, rounds, start, resumer, heap, signals)
        finally:
            self._engine.give_back(heap)

    def _run(
        self,
        frame: FrameType,
        rounds: Rounds,
        start: int,
        resumer: Resumer,
        heap: Heap,
        signals: Signals,
    ) -> int | None:
        names = {**frames.read(frame, self._loop, self._names), ITERABLE: rounds.iterable}
        alone = frames.unshared(frame, names, self._dying & names.keys())
        queues = [name for name, value in names.items() if type(value) is deque]
        private = frames.unshared(frame, names, queues)
        names |= {**rounds.extras, GLOBALS: frame.f_globals}
        try:
            run = self._prepare(names, rounds, start, heap)
            if run is None or self._yields(run, start):
                return None
            began = perf_counter()
            droppable = Droppable(run.plan, run.mirror, self._loop, names)
            alone = set() if droppable.has_weak_references else alone
            seen = droppable.watcher() or self._alias(run, frame, names, private)
            self.overhead += perf_counter() - began
            del droppable
            if self._declines(run, seen) or not run.is_ready(signals):
                return None
        except (RecursionError, BudgetExceeded):
            raise
        except Exception as error:
            self._fail(error)
            return None
        finally:
            names.clear()  # The planner's cycles would keep the values alive until a collection.
        resumer.begin(frame, start, run.footprint)
        signals.may_interrupt = False
        self.ended = False
        try:
            reached, why = run.advance(rounds, start, resumer, signals)
            ran_out = why is Stop.DONE and reached >= rounds.count()
            self.ended = (ran_out or why is Stop.OVER) and not signals
        finally:
            began = perf_counter()
            frames.write(frame, self._loop, run.finish(alone if self.ended else ()))
            self.overhead += perf_counter() - began
        paused = why in (Stop.CANCELLED, Stop.MEMORY) or reached == resumer.limit(start)
        resumer.end(reached, self.overhead, may_go_on=paused and not signals)
        self.workers_seconds = run.workers_seconds
        if run.failure:
            self._fail(run.failure)
        if why in self._hopes or why is Stop.ORDER:
            self._hopes -= {why}
            self._variants.clear()
        if why is Stop.MEMORY:
            self._outgrew = True
            if reached == start:
                self._out_of_room()
        return reached

    def _yields(self, run: NativeRun, start: int) -> bool:
        """Inside a serial kernel, the inner loops would have one thread."""
        if yields := self._only_batches and not run.is_batched:
            self._tally.reason, self.patience = _YIELDED, 1 + start // 2
        elif self._tally.reason == _YIELDED:
            self._tally.reason = run.plan.reason
        return yields

    def _alias(
        self, run: NativeRun, frame: FrameType, names: dict[str, object], unshared: Collection[int]
    ) -> str | None:
        return (
            aliases.shared_namespace(run.plan, run.mirror, self._loop, names)
            or aliases.shared_cell(run.plan, frame, self._loop, names)
            or aliases.iterated_deque(run.plan, run.mirror, unshared)
            or aliases.shared_pages(run.plan, run.mirror)
        )

    def _declines(self, run: NativeRun, reason: str | None) -> bool:
        """The plan is kept, since a round in Python or the next entry may remove the reason."""
        if reason:
            self._tally.reason, self.patience = reason, _BACK_OFF**self._declined
        elif self._declined:
            self._tally.reason = run.plan.reason
        self._declined = self._declined + 1 if reason else 0
        return bool(reason)

    def _prepare(
        self, names: dict[str, object], rounds: Rounds, start: int, heap: Heap
    ) -> NativeRun | None:
        if "numpy" in sys.modules and not arrays.warnings_are_usual():
            self._refuse("NumPy is set to report underflow")
            return None
        left = rounds.count() - start
        bind = partial(self._bind, names, min(left, rounds.most_at_once), heap)
        try:
            run = next(filter(None, map(bind, self._variants)), None)
            for _, stored in () if run else stored_plans(self._request(names, left)):
                if run := bind(variant := Variant(stored)):
                    self._variants.insert(0, variant)
                    self._note(stored)
                    break
            if run is None and (plan := self._plan(names, left)):
                self._variants.insert(0, Variant(plan))
                if (run := bind(self._variants[0])) is None:
                    del self._variants[0]
                    self._refuse(
                        "a value is too large for a kernel, an array is read-only, "
                        "or two generators share their state"
                    )
        except OutOfRoom:
            self._out_of_room()
            return None
        return run

    def _bind(
        self, names: dict[str, object], left: int, heap: Heap, variant: Variant
    ) -> NativeRun | None:
        began, plan = perf_counter(), variant.plan
        values = [follow_or_absent(names, given.path) for given in plan.inputs]
        if not fits_statically(plan.inputs, values):
            return None
        remote = self._engine.is_for_cluster(variant, values, left)
        if remote and self._coordinator.cluster:
            self._coordinator.cluster.size()  # Waits for start-up while Ctrl-C can still interrupt.
        heap.clear()
        try:
            mirror = Mirror(plan, values, heap, variant.remembered, whole=remote)
        except Mismatch:
            return None
        self.overhead = perf_counter() - began + _LEAST_OVERHEAD
        return NativeRun(self._engine, variant, mirror, self._tally, left, remote=remote)

    def _plan(self, names: dict[str, object], left: int) -> Plan | None:
        self._plans += 1
        if self._plans > _MOST_PLANS:
            self._tally.reason = "its values keep changing type"
            self.given_up = not self._variants
            self.patience = left
            return None
        plan = plan_now(self._request(names, left))
        if isinstance(plan, Refusal):
            self._refuse(plan.reason)
            self.given_up |= plan.seconds > _QUICK_REFUSAL and not self._variants
            return None
        self._note(plan)
        return plan

    def _request(self, names: dict[str, object], left: int) -> PlanRequest:
        settings = self._coordinator.settings
        return PlanRequest(
            self._loop,
            self._coordinator.sources,
            names,
            self._hopes,
            specialise=self._plans - self._refusals <= _SPECIALISED_PLANS,
            budgeted=self._coordinator.budget is not None,
            passes_off=settings.passes_off,
            rounds_left=left,
            lanes=settings.lanes,
            eager=self._coordinator.eager,
            dump=settings.dump,
            # A copy would count towards the limit.
            most_turned=0 if settings.max_memory else _MOST_TURNED,
        )

    def _note(self, plan: Plan) -> None:
        tally = self._tally
        tally.lanes, tally.roles, tally.notes = plan.lanes, plan.roles, dict(plan.notes)
        tally.reason = plan.reason

    def _refuse(self, reason: str) -> None:
        """The obstacle may pass, as when a variable is bound by the first round."""
        self._refusals += 1
        self._tally.reason, self.patience = reason, 8 ** (self._refusals - 1)
        self.given_up = self._refusals >= _MOST_REFUSALS and not self._variants

    def _out_of_room(self) -> None:
        limit = self._coordinator.settings.max_memory
        if limit and self._outgrew:
            raise BudgetExceeded(
                f"{self._loop.file}, line {self._loop.node.lineno}: the loop's containers cannot "
                f"grow within {limit} bytes (--max-memory); the rounds before this one are whole"
            )
        self._refuse("its containers do not fit in " + ("--max-memory" if limit else "memory"))

    def _fail(self, error: Exception) -> None:
        self.given_up = True
        self._tally.reason = f"runner itself failed on this loop: {error!r:.200}"
        self._tally.failure = "".join(traceback.format_exception(error))
