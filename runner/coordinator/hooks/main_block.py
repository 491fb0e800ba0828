"""The hook in front of each statement of the script's main block."""

import ast
import sys
from types import FrameType, SimpleNamespace
from typing import Any

from runner.coordinator.executors.executor import Executor, Turn
from runner.coordinator.executors.loading import executor_for
from runner.coordinator.hooks.ancestors import ONLY_PREPARE
from runner.coordinator.policy.events import Declined, Order, Setback, Stay, Tier
from runner.coordinator.policy.main_block import BlockPolicy, Sums
from runner.coordinator.resuming.resumer import IDLE
from runner.coordinator.session.observers import Untraced
from runner.coordinator.session.session import Session
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.plain import RangeSource
from runner.cpython.depth import has_room_for_an_executor
from runner.errors import drop_runners_frames
from runner.source import STATEMENT, LoopSource

_MODULE, _NUMBER = "<module>", ast.Name(STATEMENT, ast.Store())


class BlockSite:
    def __init__(self, session: Session, loop: LoopSource, last_line: int) -> None:
        """`last_line` is where the script's last statement begins."""
        self._last_line = last_line
        self._session, self._loop, self._count = session, loop, len(loop.node.body)
        self._policy = BlockPolicy([session.recall(loop, at) for at in range(self._count)])
        self._executor: Executor | None = None
        self._done, self._is_open = 0, True
        self._owes_skips = False
        """Whether Python has yet to pass statements that have run, whoever is watching by then."""
        self.tally = LoopTally(loop.file, loop.node.lineno)
        self.live: Untraced | bool = Untraced()
        self.exits: list[tuple[object, ...]] = []
        session.on_lull = self._prepare_if_due

    def __reduce__(self) -> tuple[Any, ...]:
        return SimpleNamespace, (), {"live": False}

    def has_run(self, number: int) -> bool:
        """Whether managed code has run the statement, perhaps just now."""
        if number >= self._done:
            try:
                self._offer(number, sys._getframe(1))
            except BaseException as error:
                drop_runners_frames(error)
                raise
        self._owes_skips = self._done > number + 1 and not self.exits
        self.live = self._owes_skips or (self._is_open and Untraced())
        return number < self._done

    def _ends_script(self, frame: FrameType) -> bool:
        """A function may also be called in a way that does not name it."""
        if frame.f_code.co_name == _MODULE:
            return True
        caller = frame.f_back
        if caller is None or caller.f_globals is not frame.f_globals:
            return False
        return caller.f_code.co_name == _MODULE and caller.f_lineno >= self._last_line

    def _offer(self, number: int, frame: FrameType) -> None:
        policy = self._policy
        if not (self._is_open and has_room_for_an_executor() and self._ends_script(frame)):
            self.close()
            return
        self._python_ends()
        self._session.lull()
        if ordered := policy.order(number):
            self._heard(number, self._run(frame, number, *ordered))
        if self._done <= number:
            policy.python_begins(number, self._sums())

    def _heard(self, number: int, outcome: Stay | Declined) -> None:
        if isinstance(outcome, Declined):
            if outcome.setback in (Setback.HOPELESS, Setback.COSTLY):
                self._policy.give_up(number)
            return
        self._session.forecast.has_stayed = True
        self._done = self._count if outcome.ran_to_end else number + outcome.rounds
        self._policy.ran(range(number, self._done), outcome.seconds)
        if outcome.way_out:
            self.exits.append(outcome.way_out)
        elif not outcome.ran_to_end and (outcome.replays or not outcome.rounds):
            self._policy.halted(self._done)

    def _run(self, frame: FrameType, number: int, order: Order, most: int) -> Stay | Declined:
        first, node = self._policy.first or 0, self._loop.node
        if self._executor is None:
            rest = ast.copy_location(ast.For(_NUMBER, _NUMBER, node.body[first:], []), node)
            loop = self._loop._replace(node=rest)
            self._executor = executor_for(Tier.MANAGED, self._session, loop, self.tally)
        source = RangeSource(range(self._count - first))
        if number + most < self._count:
            source.most_at_once = most
        return self._executor.run(Turn(frame, source, number - first, IDLE), order)

    def _prepare_if_due(self, *, has_free_core: bool) -> None:
        is_possible = self._is_open and has_room_for_an_executor() and not self._is_planning()
        if is_possible and self._policy.wants_program(self._sums(), has_free_core=has_free_core):
            frame: FrameType | None = sys._getframe()
            while frame and not any(part is self for part in frame.f_code.co_consts):
                frame = frame.f_back
            if frame:
                self._run(frame, self._policy.first or 0, ONLY_PREPARE, self._count)

    def _python_ends(self) -> None:
        self._policy.python_ends(self._sums(), is_planning=self._is_planning())
        self._session.forecast.hopefuls.clear()

    def _is_planning(self) -> bool:
        """Whether a loop of the present statement may yet get kernels."""
        return not self._session.forecast.hopefuls.isdisjoint(self._session.planning())

    def _sums(self) -> Sums:
        return Sums.of(self._session.forecast, self._session.clock())

    def sum_up(self) -> None:
        pass

    def remember(self) -> None:
        self._python_ends()
        if (cancel := self._session.cancels.get(STATEMENT)) and not self._policy.has_use:
            cancel()
        for number, record in self._policy.records():
            self._session.remember(self._loop, record, number)

    def close(self) -> None:
        self.live, self._is_open, self._executor = self._owes_skips, False, None

    begin_anew = close
