"""The scalar executor: a kernel that runs rounds in order, with any lanes and strips it has."""

import math
import threading
from array import array
from collections.abc import Callable
from functools import partial
from time import perf_counter

from runner.coordinator.execute.sizing import FIRST_POLLS
from runner.coordinator.executors.kernels.compiled import CompiledLoop
from runner.coordinator.executors.kernels.engine import Engine
from runner.coordinator.policy.thresholds import WORTH_THREADS
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.ir import header
from runner.ir.stops import Stop
from runner.ir.types import fits_int
from runner.kernels.convention import FOREVER, Flag, Frame, Kernels, Limits, Ran, run_kernel
from runner.marshal.mirror import Mirror
from runner.workers.team import Team

_SLICE_SECONDS = 0.02
"""A serial kernel returns this often, so that signals are seen."""
_LONG_ROUND, _MORE_POLLS = 0.005, 16
"""Rounds of this many seconds would soon run out of polls, and have their call made again."""
_WITHOUT_A_TEAM = 7
"""After a call that had no use for its team, there is none for this many times as long."""
_HANDICAP = 1.2
"""One thread must be clearly faster than a team, since a compiler may have taken a core."""


class SerialRun:
    def __init__(
        self,
        engine: Engine,
        compiled: CompiledLoop,
        mirror: Mirror,
        tally: LoopTally,
        signals: Signals,
    ) -> None:
        self._engine, self._compiled, self._mirror = engine, compiled, mirror
        self._tally, self._signals = tally, signals
        # An entry's last rounds may have been far lighter than the next one's first.
        compiled.pace = compiled.pace and max(compiled.pace, compiled.round_seconds)
        self._width = compiled.plan.serial.widths.get("lanes", 1)
        """How many of the loop's own rounds can run as lanes, as far as is known."""
        self.workers_seconds = 0.0
        """The time of the calls that were spread, for each member of their teams."""
        self.kernels_seconds = 0.0
        """The processor's time for all calls, on the thread that made them."""

    @property
    def can_run(self) -> bool:
        """Only batches can add to a total that has outgrown a word."""
        return all(map(fits_int, self._mirror.slots.values()))

    def run(
        self,
        kernels: Kernels,
        position: int,
        end: int,
        go_on: Callable[[int], bool],
        patience: float = math.inf,
    ) -> tuple[int, Stop]:
        """The first round that did not happen, and why. `go_on` is asked now and then.

        It ends early once it has taken about `patience` seconds.
        """
        compiled, mirror = self._compiled, self._mirror
        if not self.can_run:
            return position, Stop.FAULT
        frame, why = compiled.frame.copy(), Stop.DONE
        polls = dict.fromkeys(("serial", "lanes"), FIRST_POLLS)
        frame.words[: len(mirror.slots)] = array("q", mirror.slots.values())
        contest, due = compiled.contest(compiled.plan.serial), self.kernels_seconds + patience
        try:
            while position < end and why is Stop.DONE and self.kernels_seconds < due:
                most = 1 + int(min(compiled.slice - 1, patience / (compiled.pace or 1)))
                most = -(-contest.limit(most) // self._width) * self._width
                frame[header.NARROW] = is_narrow = contest.pick()
                program = "lanes" if self._width > 1 and not is_narrow else "serial"
                if compiled.backups.least_seconds > _SLICE_SECONDS or compiled.pace > _LONG_ROUND:
                    polls[program] = max(polls[program], FIRST_POLLS * _MORE_POLLS)
                frame.aim(position, min(end, position + most), polls[program])
                why, reached, _, seconds = self._call(kernels, program, frame, go_on)
                contest.ran(reached - position, seconds, by_rival=is_narrow)
                self.kernels_seconds += seconds
                self._count(frame, program, reached - position)
                position = reached
                if why is Stop.FUEL or (why is Stop.FULL and compiled.backups.insist()):
                    more = FOREVER if program == "serial" else polls[program] * _MORE_POLLS
                    why, polls[program] = Stop.DONE, min(more, FOREVER)
                elif why in (Stop.CONFLICT, Stop.FULL) and program == "lanes":
                    why, self._width = Stop.DONE, 1
                elif why is Stop.UNLOGGED:
                    why = Stop.DONE
                if why is Stop.DONE and position < end and not go_on(position):
                    why = Stop.CANCELLED
        finally:
            mirror.slots.update(zip(compiled.plan.slots, frame.words, strict=False))
            self._count_inner_loops(frame)
            contest.save()
            compiled.teams.save()
        return position, why

    def _call(
        self, kernels: Kernels, program: str, frame: Frame, go_on: Callable[[int], bool]
    ) -> Ran:
        compiled, mirror, flag, began = self._compiled, self._mirror, Flag(), perf_counter()
        start, rounds = frame[header.START], frame[header.STOP] - frame[header.START]
        expected = rounds * compiled.pace
        has_choice = expected >= WORTH_THREADS and self._may_have_team(expected)
        team = None
        if has_choice and not compiled.teams.pick():
            team = Team(self._engine.pool, kernels["help"], mirror.heap.base, frame)

        def bare(limits: Limits) -> Ran:
            call = partial(run_kernel, kernels[program], mirror.heap.base, frame, flag.address)
            if limits.logs or not team:
                return call(limits)
            with team:
                return call(limits)

        limits, backups = self._engine.limits, compiled.backups
        call = partial(backups.run, bare, frame, mirror, limits, expected, has_team=bool(team))
        is_long = frame[header.POLLS] > FIRST_POLLS
        ran = self._watched(call, flag, partial(go_on, start)) if is_long else call()
        if team and team.why is Stop.FUEL:
            # Only a call with a log can find a fault that waits behind a lane which never ends.
            if not (is_long and program == "lanes"):
                backups.forgive()
            return ran._replace(why=Stop.FUEL)
        if ran.reached > start:
            mirror.scratch_copy = ran.scratch_copy
            self._learn(ran.reached - start, ran.seconds, team)
        if has_choice:
            seconds = (perf_counter() - began) * (1 if team else _HANDICAP)
            compiled.teams.ran(ran.reached - start, seconds, by_rival=not team)
        return ran

    def _may_have_team(self, seconds: float) -> bool:
        compiled, session = self._compiled, self._engine.session
        if not compiled.plan.spread or session.local_workers < 2 or session.settings.max_memory:
            return False
        if compiled.contest(compiled.plan.serial).is_on:  # Its help would blur the timing.
            return False
        compiled.lone_seconds = max(0.0, compiled.lone_seconds - seconds)
        return not compiled.lone_seconds

    def _learn(self, rounds: int, seconds: float, team: Team | None) -> None:
        """The seconds leave out the backup, which would otherwise seem to pay for itself."""
        compiled = self._compiled
        compiled.pace = seconds / rounds
        if team and team.has_worked:
            compiled.pace *= team.members
            self.workers_seconds += seconds * team.members
        elif team and team.was_called:
            compiled.lone_seconds = _WITHOUT_A_TEAM * seconds
        aim = max(_SLICE_SECONDS, compiled.backups.least_seconds)
        if rounds >= compiled.slice and seconds < aim:
            compiled.slice *= 4
        elif seconds > 8 * aim:
            compiled.slice = max(1, rounds // 4)

    def _count(self, frame: Frame, program: str, rounds: int) -> None:
        in_strips = 0
        for slot in (tally.slot for tally in self._compiled.plan.spread if not tally.place):
            in_strips, frame[slot] = in_strips + frame[slot], 0
        self._tally.in_strips += in_strips
        if program == "lanes" or in_strips:
            self._tally.batched += rounds
        else:
            self._tally.scalar += rounds

    def _count_inner_loops(self, frame: Frame) -> None:
        plan, session = self._compiled.plan, self._engine.session
        for place, slot, width in plan.tallies:
            if place and frame[slot]:
                inner = session.tally(*place)
                inner.batched, inner.lanes = inner.batched + frame[slot], max(inner.lanes, width)
        for place, slot, width in plan.spread:
            if place and frame[slot]:
                inner = session.tally(*place)
                inner.in_strips += frame[slot]
                inner.batched += frame[slot] if width == 1 else 0  # Lanes have been counted.

    def _watched(self, call: Callable[[], Ran], flag: Flag, go_on: Callable[[], bool]) -> Ran:
        """A long round runs on another thread, so that this one can see signals."""
        results: list[Ran] = []
        over = threading.Event()

        def job() -> None:
            results.append(call())
            over.set()

        self._engine.pool.seat()
        self._engine.pool.run(job)
        try:
            while not over.wait(_SLICE_SECONDS):
                go_on()
                if self._signals:
                    flag.set()
        finally:
            flag.set()
            over.wait()
        return results[0]
