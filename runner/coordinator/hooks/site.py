"""The hook in front of one loop: it hands Python the rounds that Python must run, or should.

This module is light. The planner and the kernels are imported when a loop first proves hot.
"""

import resource
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from time import perf_counter
from types import FrameType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from runner.coordinator.policy.pace import Pace, Stretch
from runner.coordinator.resuming import Resumer
from runner.coordinator.session.observers import TRACED, Untraced
from runner.coordinator.sources.rounds import ENDLESS, Rounds, WhileRounds, rounds_of, why_not
from runner.cpython.depth import is_near_limit
from runner.isolation import uncollected, unseen
from runner.source import LoopSource

if TYPE_CHECKING:
    from runner.coordinator.coordinator import Coordinator
    from runner.coordinator.executors.kernels.executor import Variants

_LONGEST_STRETCH = 0.01
_SHORT_ENTRY, _SHORT_ENTRIES = 400e-6, 128
"""A loop that Python runs this briefly so many times in a row is no longer watched."""
_MIRRORS_PER_PLAN = 3
"""Finding the items' types, mirroring them and writing them back each take about as long."""
_LONG_STAY = 0.002
_EAGER_ENTRIES = 512
"""After this many entries into kernels, even an eager run asks whether they pay."""


class Site:
    __slots__ = (
        "_coordinator",
        "_entries",
        "_loop",
        "_pace",
        "_short",
        "_untraced",
        "_variants",
        "_watched",
        "live",
        "tally",
    )

    def __init__(self, coordinator: "Coordinator", loop: LoopSource) -> None:
        self._untraced, self._watched = Untraced(), True
        self.live: Untraced | bool = self._untraced
        """The hook is called only if it is live. It is not while Python runs the loop's rounds, so
        a recursive function's loop is judged by its outermost entry alone, nor while a trace
        function would see the call."""
        self.tally = coordinator.tally(loop.file, loop.node.lineno)
        self._coordinator = coordinator
        self._loop = loop
        self._variants: Variants | None = None
        self._pace = Pace()
        self._short = self._entries = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """A function that is sent to another process runs there as plain Python."""
        return SimpleNamespace, (), {"live": False}

    def enter(self, held: list[Iterable[Any]]) -> Iterable[Any]:
        if is_near_limit():
            self._rest()
            return held[0]
        if (rounds := rounds_of(held)) is None:
            self.tally.reason = why_not(held[0])
            self._note_entry(0.0)
            return held[0]
        return chain.from_iterable(self._stretches(rounds))

    def enter_while(self) -> Iterable[tuple[()]]:
        if is_near_limit():
            self._rest()
            return repeat(())
        return chain.from_iterable(self._stretches(WhileRounds()))

    def close(self) -> None:
        self.live, self._watched, self._variants = False, False, None

    def watch_again(self) -> None:
        """A loop that has been short may be entered with more to do."""
        self.live, self._watched, self._short = self._untraced, True, _SHORT_ENTRIES - 4

    def explain_absence(self) -> None:
        """A hook that is not called cannot say why at the time."""
        if self._untraced.has_been_false:
            self.tally.reason = self.tally.reason or TRACED

    def _stretches(self, rounds: Rounds) -> Iterator[Iterable[Any]]:
        """The user's frame is the one above, whenever this generator runs."""
        pace, forecast = self._pace, self._coordinator.forecast
        position, stretch = 0, pace.first_stretch
        began = resumed = perf_counter()
        waiting, resumer = False, self._coordinator.resumer(self._loop, rounds)
        try:
            while (position := resumer.skip(sys._getframe(1), position)) < rounds.count():
                if (left := rounds.count() - position) < ENDLESS // 2:
                    expected, following = left * pace.per_round, left / stretch - 1
                else:
                    expected, following = max(resumed - began, pace.last_entry), 0
                should_try = self._should_try(expected, resumed, is_entry=resumed == began)
                if should_try and not resumer.needs_python(position):
                    position = self._native(sys._getframe(1), rounds, position, resumer)
                    if position >= rounds.count():
                        return
                    if resumer.is_paused:
                        continue
                    stretch = 1 if pace.is_due and not self._coordinator.is_compiling else stretch
                hopeless = not self._watched or (self._variants and self._variants.given_up)
                since = perf_counter(), forecast.outside_python, forecast.in_batches
                forecast.under_way[self] = Stretch(since[0], expected, following)
                waiting, self.live = True, False
                most = resumer.python_runs(position, None if hopeless else stretch)
                yield rounds.python(position, most)
                resumed, taken, waiting = perf_counter(), rounds.reached() - position, False
                self._ran_in_python(taken, *since)
                if most is None or taken < most:
                    return
                position += taken
                stretch *= 1 if resumed - since[0] > _LONGEST_STRETCH else 4
                self._coordinator.look_around(resumed)
        finally:
            resumer.close()
            self.live = self._watched and self._untraced
            forecast.under_way.pop(self, None)
            if waiting:
                self._ran_in_python(rounds.reached() - position, *since)
            self._note_entry(perf_counter() - began)

    def _ran_in_python(self, rounds: int, began: float, outside: float, in_batches: float) -> None:
        """Given the clock and the forecast's two sums as they were when the rounds began."""
        self.tally.python += max(rounds, 0)
        forecast = self._coordinator.forecast
        outside, in_batches = forecast.outside_python - outside, forecast.in_batches - in_batches
        self._pace.ran(rounds, perf_counter() - began, outside, in_batches)

    def _note_entry(self, seconds: float) -> None:
        self.tally.seconds += seconds
        self._short = self._short + 1 if seconds < _SHORT_ENTRY else 0
        if self._short >= _SHORT_ENTRIES and self._watched:
            self._rest()

    def _rest(self) -> None:
        """From now on the loop makes no call of ours, which would count towards its depth."""
        self.live = self._watched = False
        self._coordinator.resting.append(self)

    def _should_try(self, expected: float, now: float, *, is_entry: bool) -> bool:
        pace, variants, forecast = self._pace, self._variants, self._coordinator.forecast
        if not (self._watched and pace.is_due) or (variants and variants.given_up):
            return False
        if self._coordinator.eager and self._entries < _EAGER_ENTRIES:
            return True
        if variants:
            if is_entry:
                variants.overhead *= 0.98  # It may have fallen, as when a list is remembered.
            return expected > 2 * variants.overhead
        hot = expected > _SHORT_ENTRY and pace.is_hot(forecast, now, expected)
        return hot and not self._coordinator.is_compiling

    def _mirror_would_lose(self, frame: FrameType, rounds: Rounds, start: int) -> bool:
        """Asked before the planner reads every item, which may take longer than the loop does."""
        with unseen():
            from runner.coordinator.executors.kernels import copying as mirror_cost
            from runner.cpython import frames
        names = frames.read(frame, self._loop, mirror_cost.names_read(self._loop.node))
        cost = mirror_cost.seconds([rounds.iterable, *names.values()])
        left, pace = rounds.count() - start, self._pace
        saving = pace.seconds + (0 if left > ENDLESS // 2 else left * pace.per_round)
        if loses := _MIRRORS_PER_PLAN * cost > saving:
            self.tally.reason = "copying its containers would take longer than its rounds do"
            self._rest()
        return loses

    def _native(self, frame: FrameType, rounds: Rounds, start: int, resumer: Resumer) -> int:
        """Run as many rounds natively as can be. Gives the first that is left."""
        began, forecast = perf_counter(), self._coordinator.forecast
        try:
            if self._variants is None:
                if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
                    self.tally.reason = "kernels reserve address space, which `ulimit -v` limits"
                    self._rest()
                    return start
                if not self._coordinator.eager and self._mirror_would_lose(frame, rounds, start):
                    return start
                forecast.has_planned = True
                with unseen(), uncollected():
                    from runner.coordinator.executors.kernels.executor import Variants
                self._variants = Variants(self._coordinator, self._loop, self.tally)
            variants = self._variants
            only_batches = self._pace.inner_loops_do_well and not self._coordinator.eager
            reached = variants.run(frame, rounds, start, resumer, only_batches=only_batches)
        except RecursionError:
            return start  # Too near the limit for runner's own calls. Python may still have room.
        forecast.outside_python += perf_counter() - began - (variants.overhead if reached else 0)
        if reached is None:
            self._pace.wait(variants.patience)
            return start
        if resumer.is_paused:
            return reached
        self._entries, self._short = self._entries + 1, 0
        insists = self._coordinator.eager and self._entries < _EAGER_ENTRIES
        seconds = perf_counter() - began
        if _LONG_STAY < (working := seconds - variants.overhead) < variants.workers_seconds:
            forecast.in_batches += working
        self._pace.ran_natively(reached - start, seconds, insists=insists, ended=variants.ended)
        return reached
