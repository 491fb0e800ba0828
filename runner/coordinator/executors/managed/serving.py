"""A worker of managed batches: a fork of a leg that has been loaded, and has run no round."""

import os
import sys
from time import perf_counter, thread_time

from runner.coordinator.executors.managed.halts import reason_for
from runner.coordinator.executors.managed.items import Items, Pieces
from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.policy import thresholds
from runner.coordinator.sources.rounds import ENDLESS
from runner.managed.leg import Leg
from runner.managed.runtime.vocabulary import Halt
from runner.managed.storage import ManagedProgram
from runner.reasons import Why


class EarlyServer:
    def __init__(self, leg: Leg, program: ManagedProgram, items: Items) -> None:
        self._leg, self._program, self._items = leg, program, items
        self._position = ENDLESS
        self._request, self._began = RoundsRequest(0, 0, 0.0, 0), 0.0
        self._flags = _decimal_flags()
        leg.on_tick = self._tick
        leg.become_worker()

    def __call__(self, request: RoundsRequest) -> RoundsAnswer:
        self._request, self._began, began = request, perf_counter(), thread_time()
        leg, items = self._leg, self._items
        rounds = ENDLESS if isinstance(items, Pieces) else request.stop - request.start
        leg.state.round = 0
        has_run = self._seek(request) and leg.run_early(
            request.most_rounds or rounds, request.shelf
        )
        self._position, ran = request.start + leg.state.round, perf_counter()
        answer = RoundsAnswer(
            os.getpid(),
            leg.state.round,
            seconds=ran - self._began,
            working_seconds=thread_time() - began,
        )
        has_flagged = _decimal_flags() != self._flags
        if not (has_run and leg.check_apart()) or has_flagged:
            why = reason_for(leg, self._program) or Why.ENTANGLED()
            is_void = leg.state.halt == Halt.UNCLAIMED or has_flagged
            return answer._replace(obstacle=why, is_void=is_void, is_last=True)
        answer = answer._replace(
            tape_bytes=leg.state.tape_bytes, check_seconds=perf_counter() - ran
        )
        if not isinstance(items, Pieces) or request.most_rounds:
            return answer
        if items.trouble:
            return answer._replace(obstacle=Why.UNREADABLE(items.trouble))
        return answer._replace(marks=items.mark - request.start, receipt=items.counts)

    def _seek(self, request: RoundsRequest) -> bool:
        if isinstance(self._items, Pieces):
            self._items.aim(request.start, request.stop)
            return self._leg.seek(0, from_start=True)
        is_past = request.start < self._position
        return self._leg.seek(
            request.start - (0 if is_past else self._position), from_start=is_past
        )

    def _tick(self) -> None:
        """A batch that has grown too long hands the rest of its rounds back."""
        state, seconds = self._leg.state, perf_counter() - self._began
        if state.output_pieces and seconds > thresholds.MOST_OUTPUT_WAIT:
            state.halt = Halt.CANCELLED
        is_long = seconds > self._request.most_seconds or state.tape_bytes > thresholds.FULL_TAPE
        if not is_long or self._request.most_rounds:
            return
        if isinstance(self._items, Pieces):
            self._items.stop = self._items.mark if self._items.counts else self._items.stop
        elif state.last_round:
            state.last_round = min(state.last_round, state.round + 1)


def _decimal_flags() -> dict[type, bool]:
    """Only rounds that run in order can raise one in the script's own context."""
    module = sys.modules.get("_decimal")
    return dict(module.getcontext().flags) if module else {}
