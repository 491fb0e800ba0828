"""The hook at the top of a recursive function. A call is a loop of one round, which returns."""

import sys
from types import FrameType, SimpleNamespace
from typing import Any

from runner.coordinator.executors.executor import Executor, Turn
from runner.coordinator.executors.loading import executor_for
from runner.coordinator.hooks.ancestors import ONLY_PREPARE, Ancestors, Enclosing
from runner.coordinator.policy.calls import CallPolicy
from runner.coordinator.policy.choices import has_room_to_compile
from runner.coordinator.policy.events import Declined, Order, Stay
from runner.coordinator.resuming.resumer import IDLE
from runner.coordinator.session.observers import Untraced
from runner.coordinator.session.session import Session
from runner.coordinator.sources.plain import WhileSource
from runner.cpython.depth import has_room_for_an_executor
from runner.errors import drop_runners_frames
from runner.source import LoopSource


class RecursionSite(Enclosing):
    __slots__ = ("_executor", "_loop", "_policy", "_session", "exits", "left", "live", "tally")

    def __init__(self, session: Session, loop: LoopSource) -> None:
        self._session, self._loop = session, loop
        self.tally = session.tally(loop.file, loop.node.lineno)
        self._policy = CallPolicy(session.recall(loop), eager=session.rules.eager)
        self._executor: Executor | None = None
        self.live = Untraced()
        self.left = int(not self._policy.is_closed)
        """The function counts this down, and calls the hook at 0. Left at 0, it is switched off."""
        self.exits: list[tuple[object, ...]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        self._session.tell_of_copy()
        return SimpleNamespace, (), {"left": 0}

    def call(self) -> None:
        """Leaves the result in `exits` if the call has been run."""
        session, policy = self._session, self._policy
        self.tally.python += policy.interval - 1
        try:
            if has_room_for_an_executor() and not session.is_on_other_thread():
                self._offer(sys._getframe(1))
        except BaseException as error:
            drop_runners_frames(error)
            raise
        finally:
            self.tally.python += not self.exits
            self.left = 0 if policy.is_closed else policy.interval

    def _offer(self, frame: FrameType) -> None:
        session, policy, began = self._session, self._policy, self._session.clock()
        session.look_around(began)
        has_room = has_room_to_compile(session.being_compiled(), session.rules.workers)
        if order := policy.order(began, may_plan=has_room and not session.planning()):
            outcome = self._run(frame, session.service(Ancestors).before(order, self, frame))
            policy.heard(outcome, now := session.clock())
            self.tally.seconds += now - began
            session.forecast.lost += max(0.0, now - began - getattr(outcome, "useful_seconds", 0.0))
            if isinstance(outcome, Stay) and outcome.way_out:
                self.exits.append(outcome.way_out)

    def _run(self, frame: FrameType, order: Order) -> Stay | Declined:
        session = self._session
        self._executor = self._executor or executor_for(order.tier, session, self._loop, self.tally)
        return self._executor.run(Turn(frame, WhileSource(has_original=False), 0, IDLE), order)

    def prepare(self, frame: FrameType) -> Stay | Declined | None:
        if self._policy.is_closed:
            return None
        self._policy.prepared(outcome := self._run(frame, ONLY_PREPARE))
        return outcome

    def sum_up(self) -> None:
        pass

    def remember(self) -> None:
        if record := self._policy.record():
            self._session.remember(self._loop, record)

    def begin_anew(self) -> None:
        self._executor = None

    def close(self) -> None:
        self.left, self._executor = 0, None
