"""The scalar executor: a kernel that runs rounds in order, with whatever lanes it has."""

import threading
from array import array
from collections.abc import Callable
from functools import partial
from time import perf_counter

from runner.coordinator.execute.sizing import FIRST_POLLS
from runner.coordinator.executors.kernels.compiled import CompiledLoop
from runner.coordinator.executors.kernels.engine import Engine
from runner.coordinator.session.signals import Signals
from runner.coordinator.session.tallies import LoopTally
from runner.ir.stops import Stop
from runner.ir.types import fits_int
from runner.kernels.convention import FOREVER, Flag, Kernels, Ran, run_kernel
from runner.marshal.mirror import Mirror

_SLICE_SECONDS = 0.02
"""A serial kernel returns this often, so that signals are seen."""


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
        self._program = "lanes" if "lanes" in compiled.plan.serial.widths else "serial"

    def run(
        self, kernels: Kernels, position: int, end: int, go_on: Callable[[int], bool]
    ) -> tuple[int, Stop]:
        """The first round that did not happen, and why. `go_on` is asked now and then."""
        compiled, mirror = self._compiled, self._mirror
        if not all(map(fits_int, mirror.slots.values())):
            return position, Stop.FAULT
        frame, why, polls = compiled.frame.copy(), Stop.DONE, FIRST_POLLS
        frame.words[: len(mirror.slots)] = array("q", mirror.slots.values())
        try:
            while position < end and why is Stop.DONE:
                frame.aim(position, min(end, position + compiled.slice), polls)
                began, kernel, flag = perf_counter(), kernels[self._program], Flag()
                bare = partial(run_kernel, kernel, mirror.heap.base, frame, flag.address)
                call = partial(compiled.backups.run, bare, frame, mirror, self._engine.limits)
                watched = partial(self._watched, call, flag, partial(go_on, position))
                why, reached, scratch_copy = call() if polls == FIRST_POLLS else watched()
                self._count(reached - position)
                mirror.scratch_copy = scratch_copy if reached > position else mirror.scratch_copy
                if reached - position == compiled.slice and perf_counter() - began < _SLICE_SECONDS:
                    compiled.slice *= 4
                elif perf_counter() - began > 8 * _SLICE_SECONDS:
                    compiled.slice = max(1, (reached - position) // 4)
                position = reached
                if why is Stop.FUEL:
                    why, polls = (
                        Stop.DONE,
                        FOREVER if self._program == "serial" else polls * 16,
                    )
                elif why is Stop.CONFLICT:
                    why, self._program = Stop.DONE, "serial"
                if why is Stop.DONE and position < end and not go_on(position):
                    why = Stop.CANCELLED
        finally:
            mirror.slots.update(zip(compiled.plan.slots, frame.words, strict=False))
            for place, slot, width in compiled.plan.tallies:
                inner = self._engine.session.tally(*place)
                inner.batched, inner.lanes = inner.batched + frame[slot], max(inner.lanes, width)
        return position, why

    def _count(self, rounds: int) -> None:
        if self._program == "lanes":
            self._tally.batched += rounds
        else:
            self._tally.scalar += rounds

    def _watched(self, call: Callable[[], Ran], flag: Flag, go_on: Callable[[], bool]) -> Ran:
        """A long round runs on another thread, so that this one can see signals."""
        results: list[Ran] = []
        over = threading.Event()

        def job() -> None:
            results.append(call())
            over.set()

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
