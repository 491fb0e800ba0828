"""The worker's side of Python batches: it runs early parts, and checks what they changed."""

import os
import traceback
from collections.abc import Iterator
from time import perf_counter
from typing import TYPE_CHECKING

from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.session.session import Session
from runner.coordinator.sources.replicas import Replica
from runner.purity import Reach, Watch
from runner.purity.native_threads import LoadMeter, let_idle_threads_sleep
from runner.purity.owning import parts_of
from runner.python_batches.early import EarlyPart, Packed
from runner.reasons import Why

if TYPE_CHECKING:
    from runner.coordinator.executors.python.reads import InputRecorder


class BatchServer:
    """Is made in a fresh worker, whose process is of no other use afterwards."""

    def __init__(
        self,
        session: Session,
        early: EarlyPart,
        shown: object,
        reach: Reach,
        recorder: "InputRecorder | None" = None,
    ) -> None:
        self._session, self._early, self._reach, self._recorder = session, early, reach, recorder
        self._pid, self._replica = os.getpid(), Replica(shown)
        self._watch: Watch | None = None
        self._set_up_seconds = 0.0

    def __call__(self, request: RoundsRequest) -> RoundsAnswer:
        try:
            return self._run(request, self._watch or self._set_up())
        except Exception as error:
            obstacle, failure = Why.FAILED(f"{error!r:.200}"), traceback.format_exc()
            return RoundsAnswer(self._pid, 0, b"", obstacle, True, True, failure=failure)

    def _set_up(self) -> Watch:
        began = perf_counter()
        let_idle_threads_sleep()
        self._early.set_up()
        self._watch = Watch(self._reach, self._early.steady, self._early.hidden_attributes)
        self._set_up_seconds = perf_counter() - began
        return self._watch

    def _run(self, request: RoundsRequest, watch: Watch) -> RoundsAnswer:
        budget, began, load = self._session.budget, perf_counter(), LoadMeter()
        if budget:
            budget.left = request.budget
        packed = self._run_rounds(request, watch)
        ended, cores = perf_counter(), load.cores()
        change = watch.check()
        obstacle = watch.stopped or change or packed.obstacle
        files, recorder = watch.take_files(), self._recorder
        if recorder and recorder.root and os.fsencode(recorder.root) in packed.data:
            obstacle = obstacle or Why.PATH_OF_COPY()
        tallies = self._session.tallies.values() if self._session.reports else ()
        return RoundsAnswer(
            self._pid,
            packed.rounds,
            b"" if obstacle else packed.data,
            obstacle,
            is_void=change is not None and packed.obstacle is None,
            is_last=bool(change or watch.stopped),
            seconds=ended - began,
            working_seconds=packed.working,
            packing_seconds=packed.packing,
            check_seconds=perf_counter() - ended,
            set_up_seconds=self._set_up_seconds,
            files=frozenset(name.removeprefix(recorder.root if recorder else "") for name in files),
            inputs=recorder.take(files) if recorder else (),
            cores=cores,
            needs_care=packed.needs_care,
            changes_item=change is not None and self._is_in_item(watch.changed, request),
            spent=request.budget - budget.left if budget else 0,
            inner_loops=tuple(tally.take() for tally in tallies if tally.seconds),
        )

    def _run_rounds(self, request: RoundsRequest, watch: Watch) -> Packed:
        items = self._replica.between(request.start, request.stop)
        in_time = _until(perf_counter() + request.most_seconds, items)
        return self._early.run(
            in_time, self._reach.identities.dumps, watch, is_lean=request.is_lean
        )

    def _is_in_item(self, changed: object, request: RoundsRequest) -> bool:
        items = [] if self._reach.owned else self._replica.between(request.start, request.stop)
        return any(each is changed for item in items for part in parts_of(item) for each in part)


def _until(deadline: float, items: list[object]) -> Iterator[object]:
    for item in items:
        yield item
        if perf_counter() > deadline:
            return
