"""The program of one loop: the one in hand, the one in the cache, or the making of another."""

import os
import sys
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import TYPE_CHECKING, Any, TypeVar

from runner import cache
from runner.coordinator.policy import thresholds
from runner.coordinator.policy.events import Declined, Order, Setback
from runner.coordinator.session.session import Session
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.isolation import deeper, unseen
from runner.kernels.host import toolchain
from runner.managed.identity import fingerprint
from runner.managed.leg import LinkedProgram, ScriptSide
from runner.managed.machine import machine
from runner.managed.storage import ManagedProgram, keep_program, stored_program
from runner.reasons import Reason, Why
from runner.source import STATEMENT, LoopSource

if TYPE_CHECKING:
    from runner.hidden.jobs import SideJob

T = TypeVar("T")

_MOST_PROGRAMS = 4
_REFUSALS = "programs"
"""They are kept beside programs, under other keys."""
_Answer = tuple[str, ManagedProgram | str]
"""A key, with its program or the construct that it cannot have one for."""


class LoopPrograms:
    def __init__(self, session: Session, loop: LoopSource, tally: LoopTally) -> None:
        self._session, self._loop, self._tally = session, loop, tally
        self._in_hand: dict[str, LinkedProgram] = {}
        self._jobs: dict[int, SideJob[_Answer]] = {}
        """By process, since a worker cannot hear from the job of the process that forked it."""
        self._dropped: dict[str, ManagedProgram] = {}
        self._made, self._wanted, self._looks_at = 0, "", 0.0
        self._seconds = 0.0
        """Those for which its latest program has run."""
        self._optimising: dict[int, SideJob[None]] = {}
        """By process too."""

    @property
    def _job(self) -> "SideJob[_Answer] | None":
        return self._jobs.get(os.getpid())

    def is_waiting(self, order: Order) -> bool:
        """Whether there can be no program yet. An earlier run's compiler may still leave one."""
        is_coming = not self._job.wait() if self._job else not order.may_plan
        if self._in_hand or order.insists or order.waits or not is_coming:
            return False
        if self._session.clock() < self._looks_at:
            return True
        self._looks_at = self._session.clock() + thresholds.RECENT
        return bool(self._wanted) and stored_program(self._wanted) is None

    def find(
        self, code: CodeType, around: ScriptSide, order: Order, signals: Signals
    ) -> LinkedProgram | Declined:
        """`code` is that of the loop's frame."""
        key = self._wanted = self._key(code, around)
        if key not in self._in_hand and key not in self._dropped:
            self._adopt(key, stored_program(key))
        if key not in self._in_hand and self._job is None:
            if refusal := cache.fetch(_REFUSALS, self._refusal_key(key)):
                return self._refused(refusal.decode())
            if self._made >= _MOST_PROGRAMS:
                return Declined(Setback.HOPELESS)
            if order.may_plan:
                self._start(key, code, around)
        if self._job and not self._in_hand and order.waits:
            self._wait(key, self._job, thresholds.WAITING_SHARE * order.round_seconds, signals)
        if self._job and (signals.wait_for(self._job.wait) if order.insists else self._job.wait()):
            made_for, answer = self._jobs.pop(os.getpid()).result()
            if isinstance(answer, str):
                return self._refused(answer)
            self._adopt(made_for, answer)
        return self._in_hand.get(key) or Declined(Setback.PREPARING)

    def _refused(self, construct: str) -> Declined:
        self._tally.managed_reason = construct_reason(construct)
        self._tally.reason = self._tally.reason or self._tally.managed_reason
        return Declined(Setback.HOPELESS)

    def _refusal_key(self, key: str) -> str:
        """An edit of any function may remove the cause."""
        functions = self._session.sources.all()
        return cache.digest(key, *sorted(fingerprint(function.code) for function in functions))

    def _wait(self, key: str, job: "SideJob[Any]", seconds: float, signals: Signals) -> None:
        """For this run's compiler or the last run's, whichever is first."""
        until = self._session.clock() + seconds
        while not (
            job.wait(thresholds.POLL) or self._in_hand or signals or self._session.clock() > until
        ):
            if key not in self._dropped:
                self._adopt(key, stored_program(key))

    def worked(self, linked: LinkedProgram, seconds: float) -> None:
        """Note a stay that ran rounds. A program that has run for long is optimised whole."""
        before, self._seconds = self._seconds, self._seconds + seconds
        if not before:
            self._cancel_inner_loops()
        if not linked.program.object_codes[1:] or self._session.is_in_worker:
            return
        if before <= thresholds.WORTH_OPTIMISING < self._seconds:
            work = partial(_optimise, self._wanted, linked.program)
            self._optimising[os.getpid()] = self._queued(work)
        if (job := self._optimising.get(os.getpid())) and job.wait():
            del self._optimising[os.getpid()]
            self._adopt(self._wanted, stored_program(self._wanted))

    def drop(self, linked: LinkedProgram) -> None:
        """Have another made, for the values that this one did not fit."""
        if job := self._optimising.pop(os.getpid(), None):
            job.leave(may_finish=False)
        for key in [key for key, held in self._in_hand.items() if held is linked]:
            self._dropped[key] = linked.program
            del self._in_hand[key]

    def _adopt(self, key: str, program: ManagedProgram | None) -> None:
        if program and (runtime := machine()):
            self._in_hand[key] = LinkedProgram(program, runtime)

    def _start(self, key: str, code: CodeType, around: ScriptSide) -> None:
        self._made, self._seconds = self._made + 1, 0.0
        job = self._jobs[os.getpid()] = self._queued(partial(self._compile, key, code, around))
        self._session.cancels[STATEMENT if self._loop.is_main_block else self] = self._cancel
        if not self._loop.is_main_block:  # That is for the next run, so nothing waits for it.
            self._session.compiling[id(self._loop)] = job.wait

    def _queued(self, work: Callable[[], T]) -> "SideJob[T]":
        with unseen():
            from runner.hidden.jobs import SideJob
        return SideJob(work, is_queued=True, is_urgent=not self._session.forecast.has_had_kernels)

    def _cancel(self) -> None:
        if (job := self._job) and not job.wait():
            self._jobs.pop(os.getpid()).leave(may_finish=False)
            self._session.compiling.pop(id(self._loop), None)

    def _cancel_inner_loops(self) -> None:
        """Those that asked for programs while this one waited for its own."""
        loops = [loop for loop in self._session.cancels if loop != STATEMENT]
        for loop in loops[loops.index(self) + 1 :] if self in loops else ():
            self._session.cancels.pop(loop)()

    def _compile(self, key: str, code: CodeType, around: ScriptSide) -> _Answer:
        with cache.turn_at(_REFUSALS, key), unseen(), deeper():
            if key not in self._dropped and (program := stored_program(key)):
                return key, program
            from runner.managed.compiler.programs import Uncompilable, compile_loop

            try:
                program = compile_loop(
                    self._loop, code, around, self._session.sources, self._dropped.get(key)
                )
            except Uncompilable as refusal:
                cache.keep(_REFUSALS, self._refusal_key(key), str(refusal).encode())
                return key, str(refusal)
            keep_program(key, program)
        return key, program

    def _key(self, code: CodeType, around: ScriptSide) -> str:
        node, loop = self._loop.node, self._loop
        place = (
            os.path.abspath(loop.file),
            node.lineno,
            node.col_offset,
            node.end_lineno,
            node.end_col_offset,
        )
        form = (
            type(around.source) is range,
            sorted(around.cells),
            loop.wrappers,
            loop.makes_keys,
            sorted(loop.own),
            len(node.body),
        )
        return cache.digest(repr((place, form)), fingerprint(code), *_circumstances())


def _optimise(key: str, program: ManagedProgram) -> None:
    with cache.turn_at(_REFUSALS, key), unseen():
        from runner.managed.compiler.machine_code import fully_optimised

        keep_program(key, fully_optimised(program))


def _circumstances() -> tuple[str, ...]:
    return cache.runner_stamp(), toolchain(), sys.version, str(sys.flags.optimize)


def construct_reason(construct: str) -> Reason:
    line, _, words = construct.partition(":")
    return Why.CONSTRUCT(words, line=int(line) or None)
