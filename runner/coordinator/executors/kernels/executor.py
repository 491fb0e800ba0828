"""Finds a plan that fits a loop's values, and has its kernels run.

This module is light. Marshalling and LLVM are imported once there is a plan.
"""

import resource
from functools import cached_property
from typing import TYPE_CHECKING

from runner.coordinator.executors.executor import Turn, failed
from runner.coordinator.executors.kernels import copying
from runner.coordinator.executors.kernels.plans import LoopPlans
from runner.coordinator.executors.kernels.variables import EntryValues, ValueReader
from runner.coordinator.policy.events import Declined, Order, Setback, Stay
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals, held_signals
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.table_rounds import TableSource
from runner.errors import BudgetExceeded
from runner.ir.stops import Stop
from runner.isolation import uncollected, unseen
from runner.reasons import Why
from runner.source import ITERABLE, LoopSource

if TYPE_CHECKING:
    from runner.coordinator.executors.kernels.entering import Entrance
    from runner.coordinator.executors.kernels.stay import KernelStay


_PARSING_SECONDS = 40e-6
"""Rounds over JSON Lines that are quicker gain more from parsing on every core."""


def _is_mostly_parsing(turn: Turn, order: Order) -> bool:
    table = turn.source.divisible
    is_parsed = isinstance(table, TableSource) and table.table.is_parsed_in_python
    return is_parsed and not order.insists and order.round_seconds < _PARSING_SECONDS


class KernelExecutor:
    def __init__(self, session: Session, loop: LoopSource, tally: LoopTally) -> None:
        self._session, self._loop, self._tally = session, loop, tally
        self._reader = ValueReader(loop, session.sources)
        self._plans = LoopPlans(session, loop, tally)
        self._has_outgrown = False

    def run(self, turn: Turn, order: Order) -> Stay | Declined:
        if self._plans.is_waiting:
            return Declined(Setback.PREPARING)
        if obstacle := self._session.obstacle():
            self._tally.reason = obstacle
            return Declined(Setback.BLOCKED, 2 * turn.start + 1000)
        if _is_mostly_parsing(turn, order) and self._session.workers > 1:
            self._tally.reason = Why.PARSING()
            return Declined(Setback.REFUSED, 2 * turn.start + 1000)
        with held_signals() as signals, uncollected():
            values = self._reader.read(turn)
            try:
                stay = self._enter(values, turn, order, signals)
            except (RecursionError, BudgetExceeded):
                raise
            except Exception as error:
                return failed(error, self._tally)
            finally:
                values.names.clear()  # The planner's cycles would keep the values alive.
            return stay if isinstance(stay, Declined) else self._see_through(stay)

    @cached_property
    def _entrance(self) -> "Entrance":
        with unseen():
            from runner.coordinator.executors.kernels.entering import Entrance
        return Entrance(self._session, self._loop, self._tally)

    def _enter(
        self, values: EntryValues, turn: Turn, order: Order, signals: Signals
    ) -> "KernelStay | Declined":
        if order.only_prepares:
            return self._plans.prepare(values.names, turn.rounds_left)
        if not self._plans.in_hand and (declined := self._before_planning(values, order)):
            return declined
        try:
            for plan in self._plans.candidates(values.names, turn.rounds_left, order):
                if (
                    entered := self._entrance.enter(plan, values, turn, order, signals)
                ) is not None:
                    return entered
        except MemoryError:
            return self._out_of_room()
        return self._plans.declined

    def _before_planning(self, values: EntryValues, order: Order) -> Declined | None:
        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            self._tally.reason = Why.ADDRESS_SPACE()
            return Declined(Setback.HOPELESS)
        if order.insists:
            return None
        names = copying.names_read(self._loop.node) | {ITERABLE}
        cost = copying.seconds(value for name, value in values.names.items() if name in names)
        if cost <= order.most_overhead:
            return None
        self._tally.reason = Why.COPYING()
        return Declined(Setback.COSTLY, seconds=cost)

    def _see_through(self, stay: "KernelStay") -> Stay | Declined:
        outcome, why = stay.run()
        self._plans.drop_hope(why)
        if stay.failure:
            failed(stay.failure, self._tally)
            return outcome._replace(is_last=True)
        if why is Stop.MEMORY:
            self._has_outgrown = True
            if not outcome.rounds:
                return self._out_of_room()
        return outcome

    def _out_of_room(self) -> Declined:
        limit = self._session.settings.max_memory
        if limit and self._has_outgrown:
            raise BudgetExceeded(
                f"{self._loop.file}, line {self._loop.node.lineno}: the loop's containers cannot "
                f"grow within {limit} bytes (--max-memory); the rounds before this one are whole"
            )
        return self._plans.refuse(Why.NO_ROOM("--max-memory" if limit else "memory"))
