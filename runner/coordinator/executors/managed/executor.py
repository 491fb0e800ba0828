"""Finds a program for a loop, and runs it on the loop's values."""

import resource
import sys
from collections.abc import Iterator
from functools import partial
from types import CodeType, FrameType, ModuleType
from typing import Any

from runner.coordinator.executors.executor import Turn, failed
from runner.coordinator.executors.managed.items import Items, items_of, sample_of
from runner.coordinator.executors.managed.programs import LoopPrograms
from runner.coordinator.executors.managed.stay import ManagedStay
from runner.coordinator.policy.events import Declined, Order, Setback, Stay
from runner.coordinator.policy.legs import Legs, Spreading
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals, held_signals
from runner.coordinator.session.tallies import LoopTally
from runner.cpython import frames
from runner.cpython.cells import cells_of
from runner.isolation import age_new_objects, uncollected
from runner.managed.binding import Fragile, Outdated
from runner.managed.leg import LinkedProgram, ScriptSide
from runner.managed.machine import machine
from runner.reasons import Why
from runner.source import LoopSource, Sources, walk_code

_MOST_FRUITLESS = 3


class ManagedExecutor:
    def __init__(self, session: Session, loop: LoopSource, tally: LoopTally) -> None:
        self._session, self._loop, self._tally = session, loop, tally
        self._programs, self._legs = LoopPrograms(session, loop, tally), Legs()
        self._names = loop.local_names - loop.own
        self._fruitless = 0
        self._spreading = Spreading(session.local_workers, may_fork=session.rules.may_fork)

    def run(self, turn: Turn, order: Order) -> Stay | Declined:
        if self._session.clock() < self._session.compiles_from and not order.insists:
            order = order._replace(may_plan=False, waits=False)
        self._session.forecast.wants_managed_code = True
        if self._programs.is_waiting(order):
            return Declined(Setback.PREPARING)
        if obstacle := self._session.obstacle():
            self._tally.reason = obstacle
            return Declined(Setback.BLOCKED, 2 * turn.start + 1000)
        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            return Declined(Setback.HOPELESS)
        with held_signals() as signals, uncollected():
            try:
                outcome, stay = self._enter(turn, order, signals)
            except RecursionError:
                raise
            except Fragile as fragile:
                self._tally.managed_reason = fragile.args[0]
                return Declined(Setback.HOPELESS)
            except Exception as error:
                return failed(error, self._tally)
            if stay:
                age_new_objects()
                stay.write_output()
            return outcome

    def _enter(
        self, turn: Turn, order: Order, signals: Signals
    ) -> tuple[Stay | Declined, ManagedStay | None]:
        items = None if order.only_prepares else items_of(turn, self._loop)
        around, dying = self._surroundings(turn, items or Items(sample_of(turn.source)))
        while True:
            linked = self._programs.find(turn.frame.f_code, around, order, signals)
            if isinstance(linked, Declined):
                # A stream that has begun is of use only to the next run, which needs a program.
                is_late = order.may_plan and not (
                    items or order.only_prepares or turn.source.divisible
                )
                is_late &= linked.setback is Setback.PREPARING
                return Declined(Setback.BEGUN) if is_late else linked, None
            if not (items and (runtime := machine())):
                return Declined(
                    Setback.BLOCKED if turn.source.divisible else Setback.BEGUN, turn.start + 1
                ), None
            if turn.start in linked.program.blocked:
                return Stay(0, 0.0), None
            self._spreading.is_open &= not self._session.is_in_worker
            may_batch = linked.program.has_batches and self._spreading.is_open and items.may_pause
            if order.spares_libraries and linked.program.leans_on_python and not may_batch:
                return Declined(Setback.REFUSED), None
            arrival = ManagedStay.Start(turn, order, signals, items, around, dying)
            stay = ManagedStay(
                self._session,
                self._loop,
                self._tally,
                runtime,
                linked,
                arrival,
                self._legs,
                self._spreading,
            )
            try:
                return self._judged(stay.run(), stay, linked), stay
            except Outdated as outdated:
                self._tally.managed_reason = Why.OUTDATED(str(outdated))
                self._programs.drop(linked)

    def _judged(self, outcome: Stay, stay: ManagedStay, linked: LinkedProgram) -> Stay | Declined:
        if stay.is_costly:
            self._tally.managed_reason = Why.COPYING()
            return Declined(Setback.COSTLY, seconds=4 * outcome.seconds)
        if stay.reason:
            self._tally.managed_reason = stay.reason._replace(is_occasional=self._tally.scalar > 0)
        if stay.wants_new_program:
            self._programs.drop(linked)
            return outcome
        if outcome.rounds:
            self._programs.worked(linked, outcome.seconds - outcome.overhead - outcome.asking)
        is_fruitful = outcome.rounds or outcome.ran_to_end
        self._fruitless = 0 if is_fruitful else self._fruitless + (not stay.has_batched)
        return outcome._replace(
            is_last=self._fruitless >= _MOST_FRUITLESS or self._legs.has_held_output
        )

    def _surroundings(self, turn: Turn, items: Items) -> tuple[ScriptSide, set[int]]:
        frame, loop = turn.frame, self._loop
        cells = {name: cell for name, cell in cells_of(frame).items() if name not in loop.own}
        variables = frames.read(frame, loop, self._names - cells.keys())
        dying = frames.unshared(frame, variables, loop.unobserved & variables.keys())
        codes = partial(_codes, frame, self._session.sources)
        variables |= turn.source.extras
        return ScriptSide(
            frame.f_globals, variables, cells, items.source, items.loops_own, items.barred, codes
        ), dying


def _codes(frame: FrameType, sources: Sources) -> Iterator[tuple[CodeType, dict[str, Any]]]:
    namespaces = {
        getattr(module, "__dict__", {}).get("__file__"): module
        for module in [*sys.modules.values()]
        if type(module) is ModuleType
    }
    for code in walk_code(frame.f_code):
        yield code, frame.f_globals
    for function in sources.all():
        if function.file == frame.f_code.co_filename:
            yield function.code, frame.f_globals
        elif function.file in namespaces:
            yield function.code, vars(namespaces[function.file])
