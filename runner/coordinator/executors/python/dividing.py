"""Python batches of a source that workers read themselves: a file's lines, or a table's rows.

A request's `start` and `stop` are then marks, and only its answer says how many rounds it had.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from runner.coordinator.executors.flow import BatchFlow, TendedPlace
from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.executors.python.serving import BatchServer
from runner.coordinator.executors.python.stay import PythonStay
from runner.coordinator.policy import thresholds
from runner.coordinator.session.session import Session
from runner.coordinator.sources.pieces import Divisible, Division, Piece, PieceReader
from runner.isolation import uncollected
from runner.purity import Reach, Watch
from runner.python_batches import Merged, quick
from runner.python_batches.early import EarlyPart, Packed
from runner.reasons import Reason, Why

if TYPE_CHECKING:
    from runner.coordinator.executors.python.reads import InputRecorder


class PieceServer(BatchServer):
    def __init__(
        self,
        session: Session,
        early: EarlyPart,
        shown: object,
        reach: Reach,
        recorder: "InputRecorder | None" = None,
    ) -> None:
        super().__init__(session, early, (), reach, recorder)
        assert isinstance(shown, PieceReader)
        self._reader, self._piece = shown, Piece(iter(()))
        shown.enter_worker()

    def __call__(self, request: RoundsRequest) -> RoundsAnswer:
        answer = super().__call__(request)
        marks, receipt = request.stop - request.start, self._piece.receipt
        return answer._replace(marks=marks, receipt=receipt, is_quick=request.is_quick)

    def _run_rounds(self, request: RoundsRequest, watch: Watch) -> Packed:
        piece = self._piece = self._reader.read(request.start, request.stop)
        items, identities = islice(piece.items, request.most_rounds), self._reach.identities
        if request.is_quick:
            packed = self._early.run_quickly(items, identities, watch)
        else:
            packed = self._early.run(items, identities.dumps, watch)
        if piece.trouble and not packed.obstacle and packed.rounds != request.most_rounds:
            return packed._replace(obstacle=Why.UNREADABLE(piece.trouble))
        return packed


class PieceFlow(BatchFlow):
    is_quick, most_marks = False, 1

    def run_first(self, batch: RoundsRequest, rounds: int) -> None:
        super().run_first(batch._replace(is_quick=batch.is_quick and self.is_quick), rounds)

    def _request(self, start: int, stop: int) -> RoundsRequest:
        request = super()._request(start, min(stop, start + self.most_marks))
        return request._replace(is_quick=self.is_quick)

    def _learn(self, answer: RoundsAnswer) -> None:
        if answer.rounds:  # A piece may fall within one line, which says nothing of the pace.
            super()._learn(answer)
        if answer.rounds > thresholds.FEW_ROUNDS:
            self.is_quick &= answer.working_seconds < answer.rounds * thresholds.QUICK_ROUND


class PieceStay(PythonStay):
    def __init__(self, source: Divisible, division: Division, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._source, self._division = source, division
        self._rounds = 0
        self.needs_care = False
        """Whether a batch has shown that its rounds must be watched one by one."""

    def _done(self, flow: BatchFlow) -> int:
        return self._rounds

    def _left(self, flow: BatchFlow) -> int:
        return int((self._division.end - flow.merged) / self._division.marks_per_round)

    def _rounds_in(self, batch: RoundsRequest) -> int:
        return 1 + int((batch.stop - batch.start) / self._division.marks_per_round)

    def _settle(
        self, flow: BatchFlow, place: TendedPlace, batch: RoundsRequest, answer: RoundsAnswer | None
    ) -> None:
        assert isinstance(flow, PieceFlow)
        self._batch = batch
        if answer and answer.needs_care:
            self.needs_care, flow.is_quick = True, False
            if batch.most_rounds:
                flow.run_first(batch, batch.most_rounds)
            else:
                flow.run_again()
        elif answer and answer.obstacle and answer.receipt is None:
            self._tally.failure = self._tally.failure or answer.failure
            self._give_back(flow, answer.obstacle, replays=self._rounds_in(batch))
        else:
            super()._settle(flow, place, batch, answer)

    def _give_back(
        self, flow: BatchFlow, why: Reason | None, clean: int = 0, *, replays: int
    ) -> None:
        assert isinstance(flow, PieceFlow)
        self._note_replay(why, replays)
        if clean:
            flow.run_first(self._batch, clean)
        else:
            flow.stop_at(flow.merged)

    def _load(self, answer: RoundsAnswer) -> Any:
        with uncollected():
            if answer.is_quick:
                loads = self._reach.identities.loads
                return quick.QuickRecording(*quick.unpacked(answer.recording, loads))
            return super()._load(answer)

    def _merge(
        self, flow: BatchFlow, batch: RoundsRequest, answer: RoundsAnswer, recording: Any
    ) -> None:
        if self._source.comes_next(answer.receipt):
            super()._merge(flow, batch, answer, recording)
        else:
            self._give_back(flow, Why.UNFORESEEN("gives other items in a worker"), replays=1)

    def _run_steps(
        self, flow: BatchFlow, batch: RoundsRequest, answer: RoundsAnswer, recording: Any
    ) -> Merged:
        late, source = self._bound.late, self._source
        items = partial(_items, self._division.reader, batch.start, batch.start + answer.positions)
        try:
            merged = late.merge_unread(recording, items, self._replay, source.pass_items)
        finally:
            self._rounds += late.rounds_begun
        if merged.is_stale:
            return merged
        if batch.most_rounds:
            source.pass_items(merged.rounds)
        else:
            source.pass_piece(merged.rounds, answer.receipt)
        flow.advance(answer.positions)
        return merged


def _items(reader: PieceReader, start: int, stop: int) -> Iterator[object]:
    return reader.read(start, stop).items
