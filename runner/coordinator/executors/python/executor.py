"""Cuts a loop's round, finds all that its early part can reach, and starts workers on it."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from math import ceil
from typing import Any

from runner.coordinator.executors.executor import Turn, failed
from runner.coordinator.executors.flow import BatchFlow, sizing_for
from runner.coordinator.executors.python.dividing import PieceFlow, PieceStay
from runner.coordinator.executors.python.placing import ChosenPlace, Placer
from runner.coordinator.executors.python.stay import PythonStay
from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Declined, Order, Setback, Stay
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals, held_signals
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.pieces import Division
from runner.coordinator.sources.replicas import Replica, containers_in
from runner.cpython import frames
from runner.isolation import deeper
from runner.purity import Reach, TooLarge
from runner.python_batches import BoundCut, PythonCut, cut, quick
from runner.reasons import Reason, Why
from runner.source import LoopSource

_MOST_REFUSALS = 3


class _WaitingFrame:
    def __init__(self, turn: Turn, loop: LoopSource) -> None:
        self._turn, self._loop = turn, loop
        self.code, self.globals = turn.frame.f_code, turn.frame.f_globals

    def read(self, names: Iterable[str]) -> dict[str, object]:
        wanted, extras = set(names) - self._loop.own, self._turn.source.extras
        found = frames.read(self._turn.frame, self._loop, wanted - extras.keys())
        return found | {name: extras[name] for name in wanted & extras.keys()}

    def write(self, values: Mapping[str, object]) -> None:
        frames.write(self._turn.frame, self._loop, values)


class PythonExecutor:
    def __init__(self, session: Session, loop: LoopSource, tally: LoopTally) -> None:
        self._session, self._loop, self._tally = session, loop, tally
        self._cut: PythonCut | None = None
        self._placer = Placer(session, tally)
        self._refusals = 0
        self._owns_items = False
        """Whether a round has been seen to change its item."""
        self._may_be_quick = session.budget is None
        """Only a careful batch has the hooks that count the rounds of inner loops."""

    def run(self, turn: Turn, order: Order) -> Stay | Declined:
        owned_items, first = self._owns_items, self._attempt(turn, order)
        if owned_items or not self._owns_items or isinstance(first, Declined) or first.rounds:
            return first
        return self._attempt(turn, order)

    def _attempt(self, turn: Turn, order: Order) -> Stay | Declined:
        session = self._session
        if session.is_in_worker:
            return Declined(Setback.HOPELESS)
        if obstacle := session.obstacle():
            self._tally.serial_reason = obstacle
            return Declined(Setback.BLOCKED, 2 * turn.start + 1000)
        began = session.clock()
        with held_signals() as signals:
            try:
                with deeper():
                    prepared = self._prepare(turn, order)
                if isinstance(prepared, Declined):
                    return prepared
                placement = self._placer.place(turn, order, *prepared)
            except RecursionError:
                raise
            except Exception as error:
                return failed(error, self._tally)
            signals.may_interrupt, overhead = False, session.clock() - began
            stay = self._stay(turn, order, signals, placement, *prepared)
            return stay._replace(seconds=stay.seconds + overhead, overhead=stay.overhead + overhead)

    def _prepare(
        self, turn: Turn, order: Order
    ) -> tuple[BoundCut, Reach, Division | None] | Declined:
        frame = _WaitingFrame(turn, self._loop)
        made = self._cut or cut(self._loop, frame, self._session.sources.compile)
        if isinstance(made, Reason):
            return self._refuse(made)
        divisible = turn.source.divisible
        division = divisible.divide(turn.start, self._loop) if divisible else None
        if not division and turn.source.stream and turn.source.is_compilable:
            return Declined(
                Setback.BLOCKED
            )  # The table has ended, or Python will say what is wrong.
        if division and division.start >= division.end:  # No whole line is there just now.
            return Declined(Setback.BLOCKED)
        is_quick = self._may_be_quick and order.round_seconds < thresholds.QUICK_ROUND
        bound = made.bind(frame, may_be_quick=is_quick and division is not None)
        if isinstance(bound, Reason):
            self._cut = None
            return self._refuse(bound)
        self._cut = made
        most = order.most_overhead / thresholds.CHECKING_AN_OBJECT
        try:
            if division:
                reach = self._reach_beside(division, bound, most)
            else:
                reach = self._reach(turn, bound, most)
        except TooLarge:
            self._tally.serial_reason = Why.LARGE_STATE()
            return Declined(Setback.COSTLY, seconds=2 * order.most_overhead)
        if isinstance(reach, Reason):
            return self._refuse(reach)
        return self._refuse(reach.obstacle) if reach.obstacle else (bound, reach, division)

    def _reach_beside(self, division: Division, bound: BoundCut, most: float) -> Reach | Reason:
        """For items that workers read themselves, which are new objects."""
        for name, changed in bound.changed:
            if any(changed is part for part in (*division.own, *division.steady)):
                return Why.SOURCE_CHANGED(f"`{name}`")
        early, trust = bound.early, self._session.settings.trust
        own = [("the loop's iterator", part) for part in division.own]
        roots = {"the loop": early.function}
        reach = Reach(roots, bound.changed + own, trust, bound.variables, most)
        early.needs_confirming = quick.may_change_settings(reach) or not all(
            map(quick.is_constant, early.steady)
        )
        return reach

    def _reach(self, turn: Turn, bound: BoundCut, most: float) -> Reach | Reason:
        shown, roots = turn.source.iterable, dict[str, Any]({"the loop": bound.early.function})
        find = partial(Reach, roots, bound.changed, self._session.settings.trust, bound.variables)
        if stream := turn.source.stream:
            reach = find(most, stream=stream.iterable)
            # It runs in the middle of a merge, when the variables are out of date.
            for name, home in bound.assigned:
                if reach.stream and reach.stream.can_use(name, home):
                    return Why.UNFORESEEN(f"uses `{name}`, which the loop assigns")
            return reach
        if isinstance(shown, Iterator):  # The loop has changed the size of what it goes through.
            return Why.SOURCE_CHANGED("a container")
        roots["its items"] = containers = list(containers_in(shown))
        for name, changed in bound.changed:
            if any(changed is container for container in containers):
                return Why.SOURCE_CHANGED(f"`{name}`")
        if not (bound.changes_item or self._owns_items):
            return find(most)
        if turn.rounds_left > most:
            raise TooLarge
        return find(most, owned=Replica(shown).between(turn.start, turn.source.count()))

    def _refuse(self, reason: Reason) -> Declined:
        """The obstacle may pass, as when a variable comes to hold another kind of value."""
        self._refusals += 1
        self._tally.serial_reason = reason
        setback = Setback.REFUSED if self._refusals < _MOST_REFUSALS else Setback.HOPELESS
        return Declined(setback, 8 ** (self._refusals - 1))

    def _stay(
        self,
        turn: Turn,
        order: Order,
        signals: Signals,
        placement: ChosenPlace,
        bound: BoundCut,
        reach: Reach,
        division: Division | None,
    ) -> Stay:
        session, settings, source = self._session, self._session.settings, turn.source
        place, ledger = placement
        scale = division.marks_per_round if division else 1
        sizing = sizing_for(settings.batch_rounds, settings.max_memory, place.count, ceil(scale))
        if order.round_seconds and not sizing.fixed:
            sizing.rounds += int(scale * place.batch_seconds / order.round_seconds / 4)
        end = min(source.count(), turn.start + source.most_at_once, turn.resumer.limit(turn.start))
        flowing = place, sizing, session.budget, ledger.saved if ledger else {}
        staying = session, self._tally, turn, bound, reach, ledger
        self._tally.serial_reason = None
        turn.resumer.python_runs(turn.start, None)
        if division and source.divisible:
            end = min(division.end, division.start + ceil(scale * (end - turn.start)))
            flow = PieceFlow(*flowing, division.start, end)
            flow.is_quick, flow.most_marks = bound.early.quick is not None, division.most_marks
            pieces = PieceStay(source.divisible, division, *staying)
            outcome = pieces.run(flow, place, order, signals)
            self._may_be_quick &= not pieces.needs_care
            return outcome
        stay = PythonStay(*staying)
        outcome = stay.run(BatchFlow(*flowing, turn.start, end), place, order, signals)
        self._owns_items |= stay.changes_item
        return outcome
