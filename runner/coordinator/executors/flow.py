"""Keeps workers supplied with Python or managed batches, and gives their answers in round order.

Answers come on the place's threads, which open the next batches at once. So workers go on while
the script's thread merges.
"""

import threading
from bisect import bisect
from collections.abc import Mapping
from queue import Empty, SimpleQueue
from typing import Protocol

from runner.coordinator.execute.schedule import Schedule
from runner.coordinator.execute.sizing import Sizing
from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.session.budget import Budget
from runner.workers.cores import usable_cores
from runner.workers.place import Place

_WAITING_PER_WORKER, MOST_PER_WORKER = 8, 16
"""Batches that may have answered while an earlier one takes long, and with those that fill gaps."""
_RUN_PER_CHECK = 16
_OVERRUN = 3
"""A batch that takes this many times its aim hands its other rounds back, to be shared out."""
_DEAR_SECONDS, _DEAR_SHARE = 0.003, 0.15
"""If pickling takes this long, only the last batch sends the objects that variables hold."""
_RESULT_BYTES = 2**22
_LOOK_UP_SECONDS = 0.05

Answered = tuple[RoundsRequest, RoundsAnswer | None]


class TendedPlace(Place[RoundsRequest, RoundsAnswer], Protocol):
    def tend(self) -> None:
        """Called often on the script's thread, between two merges."""


def sizing_for(fixed: int | None, memory: int | None, workers: int, width: int) -> Sizing:
    """The capacity is the bytes of a batch's results. A round takes `width` positions."""
    most = memory // (2 * _WAITING_PER_WORKER * workers) if memory else _RESULT_BYTES
    return Sizing(
        width, fixed and fixed * width, _RESULT_BYTES, min(most, _RESULT_BYTES), growth=16
    )


class BatchFlow:
    def __init__(
        self,
        place: TendedPlace,
        sizing: Sizing,
        budget: Budget | None,
        saved: Mapping[int, int],
        start: int,
        end: int,
    ) -> None:
        """`saved` has where each batch of a checkpoint stops, by its first round."""
        self.aim = place.batch_seconds
        self.answered_rounds = 0
        self.working_seconds = self.busy_seconds = self.set_up_seconds = 0.0
        self._is_lean, self._limit = False, end
        self._place, self._sizing, self._budget = place, sizing, budget
        self._schedule = Schedule[RoundsRequest, RoundsAnswer | None](start, end)
        self._saved, self._saved_starts = saved, sorted(saved)
        self._cores, self._cores_per_batch = usable_cores(), 1.0
        self._lock = threading.RLock()
        self._news = SimpleQueue[None]()
        self._is_doomed = False
        """Whether a batch in flight has stopped or is the last, so no later one is wanted."""

    @property
    def merged(self) -> int:
        return self._schedule.merged

    @property
    def is_over(self) -> bool:
        return self._schedule.merged >= self._schedule.end

    def next_answer(self) -> Answered | None:
        """The earliest batch, or None after a short wait. Call `advance` or `stop_at` next."""
        with self._lock:
            self._fill()
        self._place.tend()
        with self._lock:
            if ready := self._schedule.take_next():
                return ready
        try:
            return self._news.get(timeout=_LOOK_UP_SECONDS)
        except Empty:
            return None

    def advance(self, rounds: int) -> None:
        with self._lock:
            self._schedule.merged += rounds

    def stop_at(self, end: int) -> None:
        """Run the unmerged rounds before `end` anew, and no others."""
        with self._lock:
            for batch in self._schedule.replay(end):
                self._place.cancel(batch)
            self._is_doomed, self._limit = False, min(self._limit, end)

    def end_at(self, end: int) -> None:
        """Let the batches in flight finish, and open none past `end` but to fill their gaps.

        Unlike `stop_at`, this can be taken back.
        """
        with self._lock:
            self._schedule.stop_at(min(self._limit, max(end, self._schedule.issued)))

    def run_first(self, batch: RoundsRequest, rounds: int) -> None:
        """Run so many rounds of the batch that was to be merged next, and no others."""
        with self._lock:
            self.stop_at(batch.stop)
            self._submit(batch._replace(most_rounds=rounds))

    def run_again(self) -> None:
        self.stop_at(self._schedule.end)

    def _done(self, batch: RoundsRequest, answer: RoundsAnswer | None) -> None:
        with self._lock:
            is_clean = answer is not None and not (
                answer.obstacle or answer.has_ended or answer.needs_care
            )
            unrun = batch.stop - batch.start - answer.positions if answer and is_clean else 0
            if self._schedule.answered(batch, answer, unrun):
                self._is_doomed |= not is_clean
                if answer:
                    self._learn(answer)
                self._fill()
        self._news.put(None)

    def _learn(self, answer: RoundsAnswer) -> None:
        self.aim = max(self._place.batch_seconds, _RUN_PER_CHECK * answer.check_seconds)
        self.set_up_seconds = max(self.set_up_seconds, answer.set_up_seconds)
        if answer.obstacle is None:
            self.answered_rounds += answer.rounds
            self.busy_seconds += answer.seconds + answer.check_seconds
            self.working_seconds += answer.working_seconds
            dear = max(_DEAR_SECONDS, _DEAR_SHARE * answer.working_seconds)
            self._is_lean |= answer.packing_seconds > dear
            self._cores_per_batch = (self._cores_per_batch + answer.cores) / 2
            size = len(answer.recording) + answer.tape_bytes
            self._sizing.observe(answer.positions, answer.seconds, self.aim, size)

    def _fill(self) -> None:
        schedule, workers = self._schedule, self._workers()
        while schedule.has_rounds and schedule.running < workers:
            has_room = schedule.in_flight < _WAITING_PER_WORKER * workers
            if not (schedule.has_gaps or (has_room and not self._is_doomed)):
                return
            start, end = schedule.next_rounds()
            if start > schedule.merged and schedule.in_flight >= MOST_PER_WORKER * workers:
                return
            if self._saved.get(start, end + 1) <= end:
                self._open_saved(start)
                continue
            if (later := bisect(self._saved_starts, start)) < len(self._saved_starts):
                end = min(end, self._saved_starts[later])
            stop = start + self._sizing.next_size(end - start, workers)
            self._submit(self._request(start, stop))

    def _request(self, start: int, stop: int) -> RoundsRequest:
        seconds = float("inf") if self._sizing.fixed else _OVERRUN * self.aim
        is_lean = self._is_lean and stop < self._schedule.end and not self._sizing.fixed
        return RoundsRequest(
            start, stop, seconds, self._budget.left if self._budget else 0, is_lean
        )

    def _submit(self, batch: RoundsRequest) -> None:
        self._schedule.opened(batch, batch.start, batch.stop)
        self._place.submit(batch, self._done)

    def _workers(self) -> int:
        """Fewer than there are, if each batch keeps several cores busy."""
        count = self._place.count
        return max(1, min(count, round(max(count, self._cores) / self._cores_per_batch)))

    def _open_saved(self, start: int) -> None:
        """Its answer is read from the checkpoint when its turn comes."""
        batch = RoundsRequest(start, self._saved[start], 0.0, 0)
        self._schedule.opened(batch, start, batch.stop)
        self._schedule.answered(batch, RoundsAnswer(0, is_saved=True))
        self.answered_rounds += batch.stop - start
