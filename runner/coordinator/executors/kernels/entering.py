"""Checks a plan's guards against a loop's values, and mirrors those that pass."""

import sys
from collections.abc import Sequence

from runner.coordinator.executors.executor import Turn
from runner.coordinator.executors.kernels import aliases
from runner.coordinator.executors.kernels.compiled import CompiledLoop
from runner.coordinator.executors.kernels.engine import Engine
from runner.coordinator.executors.kernels.lifetimes import Droppable
from runner.coordinator.executors.kernels.stay import KernelStay, Route
from runner.coordinator.executors.kernels.variables import EntryValues
from runner.coordinator.policy import stays
from runner.coordinator.policy.events import Declined, Order, Setback
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.ir.plan import Plan
from runner.marshal import arrays
from runner.marshal.costs import copy_cost
from runner.marshal.encoding import Mismatch
from runner.marshal.mirror import Mirror, fits_statically
from runner.marshal.paths import follow_or_absent
from runner.reasons import Reason, Why
from runner.source import LoopSource

_BACK_OFF = 64
"""A declined entry has wasted a mirror, so each makes Python run this many times longer."""


class Entrance:
    def __init__(self, session: Session, loop: LoopSource, tally: LoopTally) -> None:
        self._session, self._loop, self._tally = session, loop, tally
        self._compiled: dict[int, CompiledLoop] = {}
        self._last: CompiledLoop | None = None
        self._declines = 0

    @property
    def _engine(self) -> Engine:
        """A forked worker makes its own, since it has none of the first one's threads."""
        return self._session.service(Engine)

    def enter(
        self, plan: Plan, values: EntryValues, turn: Turn, order: Order, signals: Signals
    ) -> KernelStay | Declined | None:
        """None if the values are not as the plan assumes. Raises MemoryError."""
        if "numpy" in sys.modules and not arrays.warnings_are_usual():
            return self._decline(Why.UNDERFLOW())
        inputs = [follow_or_absent(values.names, given.path) for given in plan.inputs]
        if not fits_statically(plan.inputs, inputs):
            return None
        if id(plan) not in self._compiled:
            self._compiled[id(plan)] = CompiledLoop(plan)
        compiled = self._compiled[id(plan)]
        route = self._route(compiled, inputs, turn, order)
        estimate = 0.0 if order.insists else sum(copy_cost(plan.inputs, plan.spaces, inputs))
        if declined := self._weigh(compiled, route, estimate, turn, order):
            return declined
        first = compiled.awaited(
            plan.batching.kernel_set if route and plan.batching else plan.serial
        )
        if not (order.insists or compiled.has_arrived()):
            self._session.preparing[id(self._loop)] = compiled.has_arrived
            return Declined(Setback.PREPARING)

        began, heap = self._session.clock(), self._engine.borrow_heap()
        try:
            mirror = Mirror(plan, inputs, heap, compiled.remembered, whole=route is Route.CLUSTER)
        except Mismatch:
            self._engine.give_back(heap)
            return None
        droppable = Droppable(plan, mirror, self._loop, values.names)
        if seen := droppable.watcher() or self._alias(plan, mirror, values, turn):
            self._engine.give_back(heap)
            return self._decline(seen)
        overhead = self._session.clock() - began
        if not signals.wait_for(first.wait):
            return Declined(Setback.PREPARING)
        self._note(compiled)
        dying = set() if droppable.has_weak_references else values.dying
        # A checkpoint holds what rounds did, and no round rebinds a variable that is measured.
        measured = {} if self._session.settings.checkpoint else values.measured
        ending = KernelStay.Ending(dying, measured)
        entry = KernelStay.Arrival(turn, order, signals, route, ending, overhead, estimate)
        return KernelStay(
            self._engine, self._loop, self._tally, compiled, mirror, first.result(), entry
        )

    def _route(
        self, compiled: CompiledLoop, inputs: Sequence[object], turn: Turn, order: Order
    ) -> Route:
        plan, left = compiled.plan, min(turn.rounds_left, turn.source.most_at_once)
        if plan.batching is None:
            return Route.IN_ORDER
        if turn.source.divisible:
            if self._session.cluster:
                self._tally.local_reason = "kernels read a streamed input on this machine"
        elif self._engine.is_for_cluster(compiled, inputs, left):
            return Route.CLUSTER
        is_long = stays.is_worth_threads(order, compiled.round_seconds * left)
        return Route.THREADS if plan.prefers_threads and is_long else Route.IN_ORDER

    def _weigh(
        self, compiled: CompiledLoop, route: Route, estimate: float, turn: Turn, order: Order
    ) -> Declined | None:
        if order.only_batches and route is Route.IN_ORDER:
            self._tally.reason, self._last = Why.YIELDED(), None
            return Declined(Setback.BLOCKED, 1 + turn.start // 2)
        if order.has_rival and route is Route.IN_ORDER and compiled.plan.makes_objects:
            self._tally.reason, self._last = Why.MAKES_OBJECTS(), None
            return Declined(Setback.REFUSED, 1 + turn.start)
        if (cost := estimate * compiled.copying_factor) > order.most_overhead:
            if not self._tally.is_compiled:
                self._tally.reason, self._last = Why.COPYING(), None
            return Declined(Setback.COSTLY, seconds=cost)
        return None

    def _alias(self, plan: Plan, mirror: Mirror, values: EntryValues, turn: Turn) -> Reason | None:
        return (
            aliases.shared_namespace(plan, mirror, self._loop, values.names)
            or aliases.shared_cell(plan, turn.frame, self._loop, values.names)
            or aliases.iterated_deque(plan, mirror, values.private_queues)
            or aliases.shared_pages(plan, mirror)
        )

    def _decline(self, reason: Reason) -> Declined:
        """The plan is kept, since a round in Python or the next entry may remove the reason."""
        self._tally.reason, self._last = reason, None
        self._declines += 1
        return Declined(Setback.BLOCKED, _BACK_OFF ** (self._declines - 1))

    def _note(self, compiled: CompiledLoop) -> None:
        plan, tally, self._declines = compiled.plan, self._tally, 0
        if compiled is not self._last:
            tally.lanes, tally.roles, tally.notes = plan.lanes, plan.roles, dict(plan.notes)
            tally.reason, self._last = plan.reason, compiled
