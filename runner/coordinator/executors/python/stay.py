"""One stay of a loop in Python batches: merging them in order, until one needs Python."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from runner.coordinator.executors.executor import Turn
from runner.coordinator.executors.flow import BatchFlow, TendedPlace
from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.executors.meters import meter
from runner.coordinator.executors.python.streaming import foretold
from runner.coordinator.policy.events import Order, Stay
from runner.coordinator.policy.stays import has_insisted_enough, is_behind, useful_seconds
from runner.coordinator.session.progress import wipe
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.replicas import Replica
from runner.purity import Reach, Untransportable, replay
from runner.purity.owning import remember
from runner.python_batches import BoundCut, Merged
from runner.reasons import Reason, Why

if TYPE_CHECKING:
    from runner.coordinator.executors.python.ledger import BatchLedger

_BATCHES_TO_JUDGE = 6


class PythonStay:
    def __init__(
        self,
        session: Session,
        tally: LoopTally,
        turn: Turn,
        bound: BoundCut,
        reach: Reach,
        ledger: "BatchLedger | None",
    ) -> None:
        self._session, self._tally, self._turn = session, tally, turn
        self._bound, self._reach, self._ledger = bound, reach, ledger
        self._replica = Replica(() if turn.source.stream else turn.source.iterable)
        self.changes_item = False
        """Whether it has ended because a round changed its own item."""
        self._replays, self._workers_seconds = 1, 0.0
        self._has_left = self._has_run_out = False

    def run(self, flow: BatchFlow, place: TendedPlace, order: Order, signals: Signals) -> Stay:
        """The answer's times do not count what came before this call."""
        session, (_, source, start, _) = self._session, self._turn
        began, count = session.clock(), source.count()
        try:
            with meter(session, source, self._tally, count) as show:
                while not (flow.is_over or self._has_left or signals):
                    if answered := flow.next_answer():
                        self._settle(flow, place, *answered)
                    show(start + self._done(flow) - self._has_left)
                    if self._is_behind(flow, order, session.clock() - began, place.count):
                        break
        finally:
            place.close()
            if self._ledger:
                self._ledger.close()
            self._tally.bytes_returned += place.bytes_returned
        self._settle_variables()
        return Stay(
            self._done(flow),
            session.clock() - began,
            flow.set_up_seconds,
            self._workers_seconds,
            ran_to_end=self._has_left or self._has_run_out or self._left(flow) <= 0,
            has_left=self._has_left,
            replays=self._replays,
            useful_seconds=self._useful(flow),
        )

    def _done(self, flow: BatchFlow) -> int:
        """The rounds that this stay has merged."""
        return flow.merged - self._turn.start

    def _left(self, flow: BatchFlow) -> int:
        return self._turn.source.count() - flow.merged

    def _rounds_in(self, batch: RoundsRequest) -> int:
        return batch.stop - batch.start

    def _is_behind(self, flow: BatchFlow, order: Order, seconds: float, workers: int) -> bool:
        """The workers' own times tell soonest. Only the clock shows that merging is too slow."""
        left, useful = self._left(flow), self._useful(flow)
        if has_insisted_enough(order, self._done(flow), seconds):
            return True
        if is_behind(order, flow.answered_rounds, flow.busy_seconds / workers, left, useful):
            return True
        working, done = seconds - flow.set_up_seconds, self._done(flow)
        if not self._reach.stream:  # Merging a stream takes its items anew.
            done = flow.answered_rounds
        can_tell = working > _BATCHES_TO_JUDGE * flow.aim
        return can_tell and is_behind(order, done, working, left, useful)

    def _useful(self, flow: BatchFlow) -> float:
        """A worker's time for a stream includes taking the items of all the others."""
        if self._reach.stream or not flow.answered_rounds:
            return 0.0
        return useful_seconds(self._done(flow), flow.working_seconds / flow.answered_rounds)

    def _settle(
        self, flow: BatchFlow, place: TendedPlace, batch: RoundsRequest, answer: RoundsAnswer | None
    ) -> None:
        size, budget = self._rounds_in(batch), self._session.budget
        if answer and self._ledger and not (answer := self._ledger.vetted(batch, answer)):
            flow.run_again()
        elif answer is None:
            self._give_back(flow, Why.WORKER_LOST(place.trouble), replays=size)
        elif answer.obstacle:
            # Only a check at their end shows that the rounds before the stop changed nothing.
            self._tally.failure = self._tally.failure or answer.failure
            self.changes_item = answer.changes_item
            clean = 0 if answer.is_void else answer.rounds
            self._give_back(flow, answer.obstacle, clean, replays=max(1, answer.rounds - clean))
        elif written := answer.files and answer.files & self._written_files:
            self._give_back(flow, Why.FILE_WRITTEN(min(written)), replays=size)
        elif budget and answer.spent + answer.rounds > budget.left:
            self._give_back(flow, None, replays=size)
        else:
            try:
                recording = self._load(answer)
            except Untransportable as error:
                self._give_back(flow, error.obstacle, replays=size)
            else:
                self._merge(flow, batch, answer, recording)

    def _give_back(
        self, flow: BatchFlow, why: Reason | None, clean: int = 0, *, replays: int
    ) -> None:
        """Python runs some rounds from the start of the batch, but for so many `clean` ones."""
        self._note_replay(why, replays)
        flow.stop_at(flow.merged + clean)

    def _note_replay(self, why: Reason | None, replays: int) -> None:
        self._tally.replayed += 1
        self._tally.serial_reason, self._replays = why, replays

    def _load(self, answer: RoundsAnswer) -> Any:
        return self._reach.identities.loads(answer.recording)

    def _merge(
        self, flow: BatchFlow, batch: RoundsRequest, answer: RoundsAnswer, recording: Any
    ) -> None:
        late, tally, budget = self._bound.late, self._tally, self._session.budget
        if self._bound.has_output:
            wipe()
        try:
            merged = self._run_steps(flow, batch, answer, recording)
        finally:
            if answer.is_saved:
                tally.resumed += late.rounds_begun
            else:
                tally.python += late.rounds_begun
                tally.in_python_batches += late.rounds_begun
                tally.merged_batch(answer.pid)
            if budget:
                budget.left -= late.rounds_begun
        self._workers_seconds += answer.seconds
        self._has_left = merged.has_ended
        if merged.is_stale:  # Its rounds have run again here, and have been counted.
            flow.stop_at(flow.merged)
            if merged.lacks_item:
                tally.serial_reason = Why.UNFORESEEN("gives other items in a worker")
            return
        if answer.has_ended:
            flow.stop_at(flow.merged)
            self._has_run_out = True
        if budget:
            budget.left -= answer.spent
        for inner in answer.inner_loops:
            self._session.tally(inner.file, inner.line).add(inner)

    def _run_steps(
        self, flow: BatchFlow, batch: RoundsRequest, answer: RoundsAnswer, recording: Any
    ) -> Merged:
        late, rewinder = self._bound.late, remember if self._reach.owned else None
        items: Iterable[object]
        if stream := self._turn.source.stream:
            items = foretold(stream, answer.fingerprints, self._reach.checked)
        else:
            items = self._replica.between(batch.start, batch.start + answer.rounds)
        try:
            return late.merge(recording, items, self._replay, rewinder)
        finally:
            flow.advance(late.rounds_begun)

    @staticmethod
    def _replay(asides: Iterable[Any]) -> None:
        wipe()
        replay(asides)

    def _settle_variables(self) -> None:
        """Rounds that run again for a variable's sake have been paid for."""
        budget = self._session.budget
        left = budget.left if budget else 0
        if budget:
            budget.left = 2**62
        try:
            self._bound.late.settle()
        finally:
            if budget:
                budget.left = left

    @cached_property
    def _written_files(self) -> set[str]:
        """Late steps open no file, but they may write to one that is open."""
        files = set()
        for descriptor in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                link = f"/proc/self/fd/{descriptor}"
                if os.lstat(link).st_mode & 0o200 and os.path.isfile(link):
                    files.add(os.readlink(link))
        return files
