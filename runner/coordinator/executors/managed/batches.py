"""Managed batches: forks run the early code of a leg's rounds, and the leg merges their tapes."""

from collections.abc import Callable
from functools import partial
from time import thread_time

from runner.coordinator.executors.flow import MOST_PER_WORKER, BatchFlow, sizing_for
from runner.coordinator.executors.managed.items import Items, Pieces
from runner.coordinator.executors.managed.serving import EarlyServer
from runner.coordinator.executors.managed.shelves import Shelves
from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.policy import thresholds
from runner.coordinator.policy.legs import Next, Spreading
from runner.coordinator.session.session import Session
from runner.managed.leg import Leg
from runner.managed.storage import ManagedProgram
from runner.reasons import Reason, Why
from runner.workers.forks import ForkPlace


class _TapeFlow(BatchFlow):
    shelves: Shelves

    def _submit(self, batch: RoundsRequest) -> None:
        super()._submit(batch._replace(shelf=self.shelves.take()))


class ManagedBatches:
    """Runs a leg's first rounds. The leg then goes on in order, for at least a short *tail*.

    The tail gives new values to the variables whose last values could not travel.
    """

    def __init__(
        self,
        session: Session,
        leg: Leg,
        program: ManagedProgram,
        items: Items,
        spreading: Spreading,
    ) -> None:
        self.rounds = 0
        self.pids: list[int] = []
        """The process of each merged batch."""
        self.obstacle: Reason | None = None
        self.last_round: int | None = None
        """Up to which the leg should go on, unless that is to the end."""
        self._session, self._leg, self._items, self._spreading = session, leg, items, spreading
        self._server = partial(EarlyServer, leg, program, items)
        self._skipped = 0
        """The rounds that have been merged of a batch that was cut short."""

    def run(self, end: int, next_move: Callable[[], Next]) -> bool:
        """False if the leg, which has made its claims, is spoilt. `end` is for a sequence."""
        session, items, start, width = self._session, self._items, self._items.skipped, 1.0
        if isinstance(items, Pieces):
            _, start, end, width, *_ = items.division
        settings, workers = session.settings, session.local_workers
        place = ForkPlace[RoundsRequest, RoundsAnswer](workers, self._server, session.forking)
        place.batch_seconds = thresholds.MANAGED_BATCH
        sizing = sizing_for(settings.batch_rounds, settings.max_memory, workers, int(width) or 1)
        flow = _TapeFlow(place, sizing, None, {}, start, end)
        # A stop abandons all that are in flight, and needs one more.
        flow.shelves = Shelves(MOST_PER_WORKER * workers + 3)
        try:
            while not flow.is_over and (move := next_move()) is not Next.GIVE_UP:
                # Only a merged batch can show that no tail is needed.
                spared = self._tail if self.pids else 1
                flow.end_at(start if move is Next.PAUSE else end - int(spared * width))
                if (answered := flow.next_answer()) and not self._settle(flow, *answered):
                    return False
        finally:
            place.close()
        if self.last_round is None and flow.merged < end - int(self._tail * width):
            self.last_round = self.rounds + self._tail
        return self._leg.check_apart() and self._catch_up(flow.merged)

    @property
    def _tail(self) -> int:
        if not self._leg.state.has_stale:
            return 0
        return min(1 + self.rounds // thresholds.TAIL_SHARE, thresholds.LONGEST_TAIL)

    def _settle(self, flow: _TapeFlow, batch: RoundsRequest, answer: RoundsAnswer | None) -> bool:
        if answer is None or answer.obstacle:
            self.obstacle = answer.obstacle if answer else Why.WORKER_LOST("its process ended")
            clean = answer.rounds if answer and not (answer.is_void or batch.most_rounds) else 0
            self.last_round = self.rounds + (answer.rounds if answer and answer.is_void else clean)
            if clean > self._tail:
                flow.run_first(batch, clean - self._tail)
            else:
                flow.stop_at(flow.merged)
            return True
        # Merges are checked ever more rarely, since each check looks at all of the state.
        began, is_checked = thread_time(), len(self.pids).bit_count() <= 1
        if not self._leg.merge(batch.shelf) or (is_checked and not self._leg.check_apart()):
            return False
        self._spreading.merged(answer.working_seconds, thread_time() - began, answer.tape_bytes)
        flow.shelves.give_back(batch.shelf)
        self._leg.state.round = self.rounds = self.rounds + answer.rounds
        self.pids.append(answer.pid)
        if batch.most_rounds:
            self._skipped = answer.rounds
            flow.stop_at(flow.merged)
            return True
        if isinstance(self._items, Pieces):
            self._items.pass_over(answer.receipt)
        flow.advance(answer.positions)
        return True

    def _catch_up(self, mark: int) -> bool:
        if not isinstance(self._items, Pieces):
            return self._leg.seek(self.rounds, from_start=False)
        self._items.aim(mark, self._items.division.end)
        return self._leg.seek(self._skipped, from_start=False)
