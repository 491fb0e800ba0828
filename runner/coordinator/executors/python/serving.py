"""The worker's side of Python batches: it runs early parts, and checks what they changed."""

import os
import traceback
from collections.abc import Callable, Iterator
from time import perf_counter

from runner.coordinator.executors.python.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.session.session import Session
from runner.coordinator.sources.replicas import Replica
from runner.purity import Reach, Watch
from runner.python_batches import BoundCut
from runner.reasons import Why


class BatchServer:
    """Is made in a fresh worker, whose process is of no other use afterwards."""

    def __init__(self, session: Session, bound: BoundCut, reach: Reach, shown: object) -> None:
        self._session, self._early, self._reach = session, bound.early, reach
        self._pid, self._replica = os.getpid(), Replica(shown)
        self._watch: Watch | None = None
        self._set_up_seconds = 0.0
        self._files: set[str] = set()

    def __call__(self, request: RoundsRequest) -> RoundsAnswer:
        try:
            return self._run(request, self._watch or self._set_up())
        except Exception as error:
            obstacle, failure = Why.FAILED(f"{error!r:.200}"), traceback.format_exc()
            return RoundsAnswer(self._pid, 0, b"", obstacle, True, True, failure=failure)

    def _set_up(self) -> Watch:
        began = perf_counter()
        self._early.set_up()
        self._watch = Watch(self._reach, self._early.steady, self._early.hidden_attributes)
        self._set_up_seconds = perf_counter() - began
        return self._watch

    def _run(self, request: RoundsRequest, watch: Watch) -> RoundsAnswer:
        budget, began = self._session.budget, perf_counter()
        if budget:
            budget.left = request.budget
        items = self._replica.between(request.start, request.stop)
        in_time = _until(began + request.most_seconds, items)
        packed = self._early.run(in_time, self._reach.identities.dumps, watch)
        ended = perf_counter()
        change = watch.check()
        obstacle = watch.stopped or change or packed.obstacle
        files = watch.files_read - self._files
        self._files |= files
        tallies = self._session.tallies.values() if self._session.reports else ()
        return RoundsAnswer(
            self._pid,
            packed.rounds,
            b"" if obstacle else packed.data,
            obstacle,
            is_void=change is not None and packed.obstacle is None,
            is_last=bool(change or watch.stopped),
            seconds=ended - began,
            check_seconds=perf_counter() - ended,
            set_up_seconds=self._set_up_seconds,
            files=frozenset(files),
            spent=request.budget - budget.left if budget else 0,
            inner_loops=tuple(tally.take() for tally in tallies if tally.seconds),
        )


def _until(
    deadline: float, items: list[object], clock: Callable[[], float] = perf_counter
) -> Iterator[object]:
    for item in items:
        yield item
        if clock() > deadline:
            return
