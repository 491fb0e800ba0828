"""One stay of a loop outside Python: batches where they go well, the scalar executor between."""

import threading
from array import array
from collections.abc import Callable, Collection
from functools import partial
from itertools import chain
from time import perf_counter

from runner.coordinator.execute.sizing import FIRST_POLLS, Sizing
from runner.coordinator.executors.kernels.backups import Backups
from runner.coordinator.executors.kernels.batches import BATCHES_PER_WORKER, BatchRun
from runner.coordinator.executors.kernels.engine import Engine
from runner.coordinator.executors.kernels.footprints import footprint_of
from runner.coordinator.policy.trials import Trials
from runner.coordinator.resuming import Resumer
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import ENDLESS, Rounds
from runner.cpython.depth import has_stack_for_kernels, remaining_calls
from runner.ir import header
from runner.ir.plan import KernelSet, Plan
from runner.ir.stops import Stop
from runner.ir.types import fits_int
from runner.kernels.convention import (
    FOREVER,
    NEVER,
    BatchMemory,
    Flag,
    Frame,
    Ran,
    run_kernel,
)
from runner.kernels.library import LIBRARY, Compilation, CompilerError
from runner.marshal.mirror import Mirror
from runner.marshal.remembered import Remembered

_SLICE_SECONDS = 0.02
"""A serial kernel returns this often, so that signals are seen."""
_SETBACKS = {
    Stop.CONFLICT: "rounds often need what the rounds just before them store",
    Stop.FULL: "the effects of a round do not fit in the memory for a batch",
}


def _arrives(kernels: Compilation, signals: list[int]) -> bool:
    """Wait for the compiler, unless a signal comes first."""
    while not (kernels.wait() or signals):
        kernels.wait(_SLICE_SECONDS)
    return kernels.wait()


class Variant:
    """A plan, its kernels as they arrive, and what has been learnt from running them."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.footprint = footprint_of(plan)
        self.sizing: Sizing | None = None
        self.spare: list[BatchMemory] = []
        self.remembered = Remembered()
        self.backups = Backups()
        self.slice = 1
        self.round_seconds = 0.0
        self.frame = Frame.of(plan.serial.slots)
        self._kernels: dict[int, Compilation] = {}

    def kernels(self, kernel_set: KernelSet) -> Compilation:
        if id(kernel_set) not in self._kernels:
            self._kernels[id(kernel_set)] = LIBRARY.kernels(kernel_set)
        return self._kernels[id(kernel_set)]

    @property
    def is_compiling(self) -> bool:
        return not all(future.wait() for future in self._kernels.values())


class NativeRun:
    def __init__(
        self,
        engine: Engine,
        variant: Variant,
        mirror: Mirror,
        tally: LoopTally,
        left: int,
        *,
        remote: bool,
    ) -> None:
        self.failure: Exception | None = None
        self.workers_seconds = 0.0
        self._engine, self._coordinator = engine, engine.coordinator
        self._variant, self.plan = variant, variant.plan
        self.footprint = variant.footprint
        self.mirror = self._mirror = mirror
        self._tally = tally
        self._remote = remote
        batching = self.plan.batching
        brief = 0 < variant.round_seconds * left < 2e-4 and not self._coordinator.eager
        self.is_batched = bool(batching) and (remote or (self.plan.prefers_batches and not brief))
        has_lanes = "lanes" in self.plan.serial.widths
        self._program = "lanes" if has_lanes else "serial"

    def _first_kernels(self) -> Compilation:
        batching = self.plan.batching
        return self._variant.kernels(
            batching.kernel_set if batching and self.is_batched else self.plan.serial
        )

    def is_ready(self, signals: list[int]) -> bool:
        """Unless the run is eager, Python goes on while the kernels are compiled."""
        kernels = self._first_kernels()
        has_come = _arrives(kernels, signals) if self._coordinator.eager else kernels.wait()
        return has_come and bool(kernels.result())

    def advance(
        self, rounds: Rounds, start: int, resumer: Resumer, signals: list[int]
    ) -> tuple[int, Stop]:
        """Run until a round needs Python. Gives that round, and why."""
        budget, began, self._signals = self._coordinator.budget, perf_counter(), signals
        self._mirror.slots[header.ALLOWANCE] = min(budget.left, FOREVER) if budget else 0
        if self.plan.recurses and has_stack_for_kernels():
            self._mirror.slots[header.DEPTH] = remaining_calls().value
        if not self._index_tables():
            return start, Stop.MEMORY
        self._engine.allowance.mirrored(self._mirror.heap.top)
        if self.plan.makes_garbage and not self._coordinator.settings.max_memory:
            self._mirror.heap.allow(self._engine.allowance.heap_bytes)
        end = ENDLESS if self.plan.ends_itself else rounds.count()
        end = min(end, start + rounds.most_at_once)
        title = f"{self._tally.file.rpartition('/')[2]}:{self._tally.line}"
        with self._coordinator.progress.task(title, None if end == ENDLESS else end) as task:

            def go_on(done: int) -> bool:
                task.update(done=done, workers=self._engine.threads, replays=self._tally.replayed)
                return not signals and not resumer.is_due(done)

            position, why = start, Stop.CANCELLED
            if not signals:
                position, why = self._alternate(start, min(end, resumer.limit(start)), go_on)
        if position > start:
            self._variant.round_seconds = (perf_counter() - began) / (position - start)
        if why is Stop.FAULT and self.plan.exits:
            self._tally.reason = (
                self.plan.reason or f"some rounds need Python: {self.plan.exits[0]}"
            )
        return position, why

    def finish(self, finished_with: Collection[int]) -> dict[str, object]:
        """Give the state back to the script."""
        if self._coordinator.budget and self.plan.budget:
            self._coordinator.budget.left -= self._mirror.slots[self.plan.budget]
        return self._mirror.write_back(finished_with)

    def _index_tables(self) -> bool:
        if not (tables := self._mirror.tables()):
            return True
        pairs, frame = array("q", chain.from_iterable(tables)), self._variant.frame.copy()
        frame[header.EFFECTS] = pairs.buffer_info()[0] - self._mirror.heap.base
        frame.aim(0, len(tables), FOREVER)
        kernel, base = self._first_kernels().result()["index"], self._mirror.heap.base
        return run_kernel(kernel, base, frame, NEVER, self._engine.limits).why is Stop.DONE

    def _alternate(self, position: int, end: int, go_on: Callable[[int], bool]) -> tuple[int, Stop]:
        if not (self.is_batched and self.plan.batching):
            return self._in_order(position, end, go_on)
        trials = Trials(self.plan.batching.work, insists=self._coordinator.eager)
        while True:
            reached, why, unrunnable = self._in_batches(position, end, go_on, trials)
            if why not in _SETBACKS:
                return reached, why
            # Any part of a batch that no worker could run might kill more of them.
            detour = max(trials.detour(reached - position), unrunnable)
            if not (unrunnable or trials.went_well or self.plan.reason):
                self._tally.reason = _SETBACKS[why]
            position, why = self._in_order(reached, min(end, reached + detour), go_on)
            if why is not Stop.DONE or position == end:
                return position, why

    def _in_batches(
        self, start: int, end: int, go_on: Callable[[int], bool], trials: Trials
    ) -> tuple[int, Stop, int]:
        """Also gives how many of the next rounds no worker could run."""
        engine, variant, batching = self._engine, self._variant, self.plan.batching
        assert batching is not None
        kernels, heap = variant.kernels(batching.kernel_set).result(), self._mirror.heap
        workers = engine.workers(batching, kernels["batch"], heap, remote=self._remote)
        if variant.sizing is None:
            fixed, in_flight = (
                self._coordinator.settings.batch_rounds,
                BATCHES_PER_WORKER * workers.count,
            )
            variant.sizing = Sizing.of(batching, fixed, engine.effects_bytes, in_flight)
        parts = variant.sizing, trials, engine.limits, self._tally, variant.spare
        try:
            run = BatchRun(self.plan, kernels, self._mirror, workers, *parts)
            reached, why = run.run(start, end, go_on)
        finally:
            workers.close()
            self._tally.bytes_returned += workers.bytes_returned
        self.workers_seconds += run.workers_seconds
        if workers.trouble:
            engine.tell_of(workers.trouble)
        return reached, why, run.unrunnable

    def _in_order(self, position: int, end: int, go_on: Callable[[int], bool]) -> tuple[int, Stop]:
        """The compiled scalar executor, with whatever lanes it has."""
        variant, mirror = self._variant, self._mirror
        if not all(map(fits_int, mirror.slots.values())):
            return position, Stop.FAULT
        if not _arrives(wanted := variant.kernels(self.plan.serial), self._signals):
            return position, Stop.CANCELLED
        try:
            kernels = wanted.result()
        except CompilerError as error:
            self.failure = error
            return position, Stop.FAULT
        frame, why, polls = variant.frame.copy(), Stop.DONE, FIRST_POLLS
        frame.words[: len(mirror.slots)] = array("q", mirror.slots.values())
        try:
            while position < end and why is Stop.DONE:
                frame.aim(position, min(end, position + variant.slice), polls)
                began, kernel, flag = perf_counter(), kernels[self._program], Flag()
                bare = partial(run_kernel, kernel, mirror.heap.base, frame, flag.address)
                call = partial(variant.backups.run, bare, frame, mirror, self._engine.limits)
                watched = partial(self._watched, call, flag, partial(go_on, position))
                why, reached, scratch_copy = call() if polls == FIRST_POLLS else watched()
                self._count(reached - position)
                mirror.scratch_copy = scratch_copy if reached > position else mirror.scratch_copy
                if reached - position == variant.slice and perf_counter() - began < _SLICE_SECONDS:
                    variant.slice *= 4
                elif perf_counter() - began > 8 * _SLICE_SECONDS:
                    variant.slice = max(1, (reached - position) // 4)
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
            mirror.slots.update(zip(self.plan.slots, frame.words, strict=False))
            for place, slot, width in self.plan.tallies:
                inner = self._coordinator.tally(*place)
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
