"""The hook in front of one loop: it hands Python the rounds that Python must run, or should.

This module is light. An executor is imported when the policy first asks for it.
"""

import ast
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from types import FrameType, SimpleNamespace
from typing import Any

from runner.coordinator.executors.executor import Executor, Turn
from runner.coordinator.executors.loading import executor_for
from runner.coordinator.hooks.ancestors import ONLY_PLAN, ONLY_PREPARE, Ancestors, Enclosing
from runner.coordinator.policy.events import Declined, Order, Outlook, Setback, Stay, Tier
from runner.coordinator.policy.loops import LoopPolicy
from runner.coordinator.resuming.choosing import Resumers
from runner.coordinator.resuming.resumer import IDLE
from runner.coordinator.session.observers import Untraced
from runner.coordinator.session.session import Session
from runner.coordinator.sources.choosing import source_of, stream_of, why_not
from runner.coordinator.sources.plain import WhileSource
from runner.coordinator.sources.rounds import ENDLESS, RoundSource
from runner.cpython.depth import is_near_limit
from runner.errors import drop_runners_frames
from runner.reasons import Why
from runner.source import LoopSource


class Site(Enclosing):
    __slots__ = (
        "_executors",
        "_loop",
        "_policy",
        "_session",
        "_under_way",
        "_untraced",
        "_watched",
        "exits",
        "live",
        "tally",
    )

    def __init__(self, session: Session, loop: LoopSource) -> None:
        self._session, self._loop = session, loop
        self.tally = session.tally(loop.file, loop.node.lineno)
        record, rules = session.recall(loop), session.rules
        rules = rules._replace(has_inner_kernels=session.has_inner_kernels(loop))
        if isinstance(loop.node, ast.While):
            rules = rules._replace(may_fork=False)
        if loop.is_statement:
            rules = rules._replace(may_use_kernels=False)
        self._policy = LoopPolicy(id(loop), session.forecast, rules, record)
        self._executors: dict[Tier, Executor] = {}
        self.exits: list[tuple[object, ...]] = []
        """How managed code has just left the loop: with what it returned, or with nothing."""
        self._under_way: RoundSource | None = None
        self._untraced, self._watched = Untraced(), True
        self.live: Untraced | bool = self._liveness()
        """The hook is called only if it is live. It is not while the loop runs, so a recursive
        function's loop is judged by its outermost entry alone, nor while a trace function would
        see the call, nor once the loop stays in Python for good."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that is sent to another process runs there as plain Python."""
        self._session.tell_of_copy()
        return SimpleNamespace, (), {"live": False, "exits": ()}

    def enter(self, held: list[Iterable[Any]]) -> Iterable[Any]:
        if (source := self._source_of(held) or self._stream_of(held)) is None:
            return held[0]
        return chain.from_iterable(self._stretches(source))

    def enter_while(self, has_original: bool) -> Iterable[tuple[()]]:
        """The rounds of a `while`. If it `has_original`, an unhooked copy runs after they end."""
        if is_near_limit():
            self._rest()
            return () if has_original else repeat(())
        if self._is_on_other_thread():
            return () if has_original else repeat(())
        source = WhileSource(has_original=has_original and not self._session.reports)
        return chain.from_iterable(self._stretches(source))

    def has_returned(self) -> bool:
        """Forgets a way out that was no `return`."""
        return bool(self.exits[-1] or self.exits.pop())

    def prepare(self, frame: FrameType) -> Stay | Declined | None:
        if self._under_way is None or self._policy.managed.is_closed:
            return None
        outcome = self._run(ONLY_PREPARE, Turn(frame, self._under_way, 0, IDLE))
        self._policy.prepared(outcome)
        return outcome

    def watch_again(self) -> None:
        self._policy.woken()
        self._watched = True
        self.live = self._liveness()

    def sum_up(self) -> None:
        """Give the reasons that no executor could give at the time."""
        tally, policy = self.tally, self._policy
        if self._untraced.has_been_false:
            tally.reason = tally.reason or Why.TRACED()
        if policy.kernels.is_losing and not self._session.rules.eager:
            tally.reason = tally.reason or Why.SLOWER()
        if policy.managed.is_losing and not self._session.rules.eager:
            tally.managed_reason = tally.managed_reason or Why.SLOWER()
        if policy.forks.is_losing and not self._session.rules.eager:
            tally.serial_reason = tally.serial_reason or Why.NO_FASTER()

    def remember(self) -> None:
        if record := self._policy.record():
            self._session.remember(self._loop, record)

    def close(self) -> None:
        self.live = self._watched = False
        self._executors.clear()

    def begin_anew(self) -> None:
        """In a fork. An entry that goes on there has its parent's source, and stays in Python."""
        if self._under_way is None:
            self._executors = {}
        else:
            self.close()

    def _liveness(self) -> Untraced | bool:
        has_use = self._session.reports or not self._policy.is_settled
        return self._watched and has_use and self._untraced

    def _source_of(self, held: list[Iterable[Any]]) -> RoundSource | None:
        if is_near_limit():
            self._rest()
        elif self._is_on_other_thread():
            return None
        elif source := source_of(held, self._loop.wrappers):
            return source
        else:
            self.tally.reason = why_not(held[0])
            self._left(0.0)
        return None

    def _is_on_other_thread(self) -> bool:
        if is_on_other := self._session.is_on_other_thread():
            self.tally.reason = Why.ON_OTHER_THREAD()
            self._left(0.0)
        return is_on_other

    def _stream_of(
        self, held: list[Iterable[Any]], *, only_files: bool = False
    ) -> RoundSource | None:
        """For what is no other source. No kernel can take it."""
        if not self._watched or self._policy.takes_no_streams or self._session.is_on_other_thread():
            return None
        return stream_of(held, self._loop.wrappers, only_files=only_files)

    def _stretches(
        self, source: RoundSource, frame: FrameType | None = None
    ) -> Iterator[Iterable[Any]]:
        """Yield Python's stretches, and carry out the policy's orders between them.

        Without `frame`, the user's frame is whichever one resumes this generator.
        """
        session, policy, clock = self._session, self._policy, self._session.clock
        resumer = session.service(Resumers).for_entry(self._loop, source)
        position, since, self.live, self._under_way = 0, None, False, source
        policy.entered(
            began := clock(),
            is_compilable=source.is_compilable,
            is_divisible=source.divisible is not None,
        )
        try:
            while (position := resumer.skip(frame or sys._getframe(1), position)) < (
                count := source.count()
            ):
                left = count - position if count < ENDLESS // 2 else source.likely_left(position)
                outlook = Outlook(clock(), left, session.planning(), session.being_compiled())
                may_leave = self._watched and not resumer.needs_python(position)
                if may_leave and (order := policy.order(outlook)):
                    try:
                        outcome = self._carry_out(
                            order, Turn(frame or sys._getframe(1), source, position, resumer)
                        )
                    except BaseException as error:
                        drop_runners_frames(error)
                        raise
                    if isinstance(outcome, Stay):
                        position += outcome.rounds
                        source.advanced(position - outcome.has_left)
                        if outcome.has_left:
                            if outcome.way_out is not None and self._loop.asks_way_out:
                                self.exits.append(outcome.way_out)
                            return
                    continue
                most: int | None = policy.stretch(outlook)
                if (policy.is_entry_settled or not self._watched) and not source.has_bar:
                    most = None
                most, since = resumer.python_runs(position, most), clock()
                yield source.python(position, most)
                taken, since = self._python_ran(source.reached() - position, since), None
                position += taken
                if most is None or taken < most:
                    break
            source.advanced(position)
            if policy.is_owed_a_program and not session.being_compiled():
                self.prepare(frame or sys._getframe(1))
        finally:
            if since is not None:
                self._python_ran(source.reached() - position, since)
            self._under_way = None
            resumer.close()
            source.close()
            self.live = self._liveness()
            self._left(clock() - began)

    def _carry_out(self, order: Order, turn: Turn) -> Stay | Declined:
        session, began = self._session, self._session.clock()
        outcome: Stay | Declined
        try:
            order = session.service(Ancestors).before(order, self, turn.frame)
            outcome = self._after_outer_loops(order, turn) or self._run(order, turn)
        except RecursionError:  # Too near the limit for runner's own calls. Python may have room.
            outcome = Declined(Setback.BLOCKED)
        self._policy.heard(order, outcome, session.clock() - began)
        return outcome

    def _after_outer_loops(self, order: Order, turn: Turn) -> Stay | Declined | None:
        """The plan of a loop around this one would cover it, so that is made first."""
        if not (self._policy.defers_planning(order) and (outer := self._outermost(turn.frame))):
            return None
        outcome = self._run(order._replace(may_plan=False), turn)
        has_no_plan = outcome == Declined(Setback.PREPARING)
        return outcome if not has_no_plan or outer._plan_ahead(turn.frame) else None

    def _outermost(self, frame: FrameType) -> "Site | None":
        """Of the frame's other loops that are under way, and may be planned in mid-round."""
        others = (s for s in frame.f_code.co_consts if isinstance(s, Site) and s is not self)
        fit = (s for s in others if s._under_way and s._policy.may_plan_ahead(s._under_way.count()))
        return min(fit, key=lambda site: site._loop.node.lineno, default=None)

    def _plan_ahead(self, frame: FrameType) -> bool:
        assert self._under_way
        outcome = self._run(ONLY_PLAN, Turn(frame, self._under_way, 0, IDLE))
        return self._policy.planned_ahead(outcome)

    def _run(self, order: Order, turn: Turn) -> Stay | Declined:
        return self._executor(order.tier).run(turn, order)

    def _executor(self, tier: Tier) -> Executor:
        if tier not in self._executors:
            self._executors[tier] = executor_for(tier, self._session, self._loop, self.tally)
        return self._executors[tier]

    def _python_ran(self, rounds: int, began: float) -> int:
        now = self._session.clock()
        self.tally.python += max(rounds, 0)
        self._policy.python_ran(rounds, now - began)
        self._session.look_around(now)
        return rounds

    def _left(self, seconds: float) -> None:
        self.tally.seconds += seconds
        self._policy.left(seconds)
        if self._policy.is_brief and self._watched:
            self._rest()

    def _rest(self) -> None:
        """Switch the hook off for a while, since calling it takes time and stack depth."""
        self.live = self._watched = False
        self._session.resting.append(self)
