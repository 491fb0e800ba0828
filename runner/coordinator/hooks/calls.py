"""The hook at the top of a recursive function. A call is a loop of one round, which returns."""

import sys
from types import SimpleNamespace
from typing import Any

from runner.coordinator.executors.executor import Executor, Turn
from runner.coordinator.executors.loading import executor_for
from runner.coordinator.policy.calls import CallPolicy
from runner.coordinator.policy.events import Stay
from runner.coordinator.resuming.resumer import IDLE
from runner.coordinator.session.observers import Untraced, is_on_other_thread
from runner.coordinator.session.session import Session
from runner.coordinator.sources.plain import WhileSource
from runner.cpython.depth import has_room_for_an_executor
from runner.errors import drop_runners_frames
from runner.source import LoopSource


class CallSite:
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
        return SimpleNamespace, (), {"left": 0}

    def call(self) -> None:
        """Leaves the result in `exits` if the call has been run."""
        session, policy = self._session, self._policy
        self.tally.python += policy.interval - 1
        try:
            if has_room_for_an_executor() and not is_on_other_thread(session.own_threads):
                self._offer(Turn(sys._getframe(1), WhileSource(has_original=False), 0, IDLE))
        except BaseException as error:
            drop_runners_frames(error)
            raise
        finally:
            self.tally.python += not self.exits
            self.left = 0 if policy.is_closed else policy.interval

    def _offer(self, turn: Turn) -> None:
        session, policy, began = self._session, self._policy, self._session.clock()
        session.look_around(began)
        is_enclosed = not session.forecast.under_way.keys().isdisjoint(session.being_compiled())
        if order := policy.order(began, may_plan=not is_enclosed):
            self._executor = self._executor or executor_for(
                order.tier, session, self._loop, self.tally
            )
            outcome = self._executor.run(turn, order)
            policy.heard(outcome, now := session.clock())
            self.tally.seconds += now - began
            if isinstance(outcome, Stay) and outcome.way_out:
                self.exits.append(outcome.way_out)

    def sum_up(self) -> None:
        pass

    def remember(self) -> None:
        if record := self._policy.record():
            self._session.remember(self._loop, record)

    def close(self) -> None:
        self.left, self._executor = 0, None
