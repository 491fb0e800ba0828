"""Running a stretch of a loop as batches: cutting them, and merging their effects in round order.

There is no coordinating thread. The worker that finishes a batch merges whatever is ready and
opens more, unless another is doing so, which keeps a batch's records in the cache that wrote them.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter

from runner.coordinator.execute.schedule import Window
from runner.coordinator.execute.sizing import Sizing
from runner.coordinator.executors.kernels.backups import Backups
from runner.coordinator.executors.kernels.guesses import Guesser
from runner.coordinator.policy.trials import Trials
from runner.coordinator.session.tallies import LoopTally
from runner.ir import header
from runner.ir.nodes import WORD
from runner.ir.plan import Plan
from runner.ir.stops import Stop
from runner.kernels.convention import (
    FOREVER,
    NEVER,
    BatchMemory,
    Frame,
    Kernels,
    Limits,
    Ran,
    run_kernel,
)
from runner.marshal.mirror import Mirror
from runner.workers.batches import Batch, Effects, Workers

BATCHES_PER_WORKER = 2
_MORE_POLLS = 16
_MERGE_POLLS = 2**14
"""Nothing can cancel a merge, so one that takes longer is left to the scalar executor."""
_LOOK_UP_SECONDS = 0.05
_YOUNG_SUM = 2**16


@dataclass(eq=False, kw_only=True)
class _Opened(Batch):
    current: bool
    """Whether everything before it had been merged, and published, when it opened."""
    after: Frame
    """Has the recurrences as its last round leaves them."""


class BatchRun:
    def __init__(
        self,
        loop: Plan,
        kernels: Kernels,
        mirror: Mirror,
        workers: Workers,
        sizing: Sizing,
        trials: Trials,
        limits: Limits,
        tally: LoopTally,
        spare: list[BatchMemory],
    ) -> None:
        assert loop.batching is not None
        self.unrunnable = 0
        """The rounds of the batch that ended the run, if no worker could run it."""
        self.workers_seconds = 0.0
        """Spent on the batches that were merged."""
        self._plan, self._batching = loop, loop.batching
        self._kernels = kernels
        self._mirror = mirror
        self._workers = workers
        self._sizing = sizing
        self._trials = trials
        self._limits = limits
        self._tally = tally
        self._spare = spare
        self._backups = Backups()
        self._turn = threading.Lock()
        self._over = threading.Event()
        self._inbox: deque[tuple[_Opened, Effects | None] | None] = deque()
        self._error: BaseException | None = None
        self._sums = {total.slot for total in self._batching.totals}
        self._state = Frame.of(self._batching.kernel_set.slots)
        for slot, word in mirror.slots.items():
            if slot not in self._sums:
                self._state[slot] = word
        self._ahead = self._state.copy()
        self._advanced = self._state.spans(self._batching.ahead)
        self._guesser = Guesser(self._batching.guesses, self._state)
        self._why = Stop.DONE
        self._suspects_end = 0
        """Some round before this one has stopped a merge. Batches are halved until it is found."""

    def run(self, start: int, end: int, go_on: Callable[[int], bool]) -> tuple[int, Stop]:
        """The first round that did not happen, and why. `go_on` is asked now and then."""
        self._window: Window[_Opened, Effects | None] = Window(start, end)
        self._start = start
        self._trials.begin()
        self._count = self._workers.count
        try:
            self._pump()
            while not self._over.wait(_LOOK_UP_SECONDS):
                self._count = self._workers.count
                if not go_on(self._window.merged):
                    self._deliver(None)
        finally:
            self._deliver(None)
            self._over.wait()
            for slot in self._mirror.slots.keys() - self._sums:
                self._mirror.slots[slot] = self._state[slot]
        if self._error:
            raise self._error
        return self._window.merged, self._why

    def _done(self, batch: Batch, effects: Effects | None) -> None:
        assert isinstance(batch, _Opened)
        self._deliver((batch, effects))

    def _deliver(self, event: tuple[_Opened, Effects | None] | None) -> None:
        """An answer, or None to stop."""
        self._inbox.append(event)
        self._pump()

    def _pump(self) -> None:
        while self._turn.acquire(blocking=False):
            try:
                self._step()
            except BaseException as error:
                self._error = error
                self._halt(Stop.CANCELLED)
            if self._window.is_over:
                self._over.set()
            self._turn.release()
            if not self._inbox:
                return

    def _step(self) -> None:
        window = self._window
        while True:
            while self._inbox:
                if (event := self._inbox.popleft()) is None:
                    if window.merged < window.end:
                        self._halt(Stop.CANCELLED)
                elif not window.answered(*event):
                    self._spare.append(event[0].memory)
            if ready := window.take_next():
                self._settle(*ready)
                self._spare.append(ready[0].memory)
            elif window.issued < window.end and window.in_flight < BATCHES_PER_WORKER * self._count:
                self._open()
            else:
                return

    def _open(self) -> None:
        window, batching, sizing = self._window, self._batching, self._sizing
        start, heap = window.issued, self._mirror.heap
        size = sizing.next_size(window.end - start, self._count)
        if batching.guesses and not sizing.fixed:
            # A sum crosses binades most often while it is young, and a guess is good only so far.
            size = min(size, max(_YOUNG_SUM, (start - self._start) // 8))
        if start < self._suspects_end:
            size = min(size, (self._suspects_end - start + 1) // 2)
        while batching.tape and size > sizing.capacity and sizing.fixed and sizing.grow():
            pass
        if published := self._workers.publish(urgent=start == window.merged):
            for slot, container, offset in batching.snapshots:
                self._state[slot] = heap.words[(self._state[container] + offset) // WORD]
        memory, frame = self._memory(), self._state.copy()
        memory.attach(frame, heap.base)
        stop = start + size
        if batching.ahead:
            frame.take(self._ahead, self._advanced)
            self._ahead = frame.copy()
            stop = min(stop, start + sizing.capacity) if batching.tape else stop
            stop = (ran := self._run_ahead(self._ahead, start, stop)).reached
            if batching.tape:
                frame[batching.tape.cursor] = stop - start
            if ran.why is not Stop.DONE:
                window.end, self._why = stop, Stop.FAULT if ran.why is Stop.FUEL else ran.why
            if stop == start:
                return
        frame.aim(start, stop, sizing.polls)
        self._guesser.fill(frame, start - window.merged)
        current = published and start == window.merged
        batch = _Opened(start, stop, frame, memory, current=current, after=self._ahead)
        window.opened(batch, stop)
        self._workers.submit(batch, self._done)

    def _memory(self) -> BatchMemory:
        while self._spare:
            if (memory := self._spare.pop()).capacity == self._sizing.room:
                return memory
        buffers = [*self._batching.buffers, *filter(None, [self._batching.tape])]
        return BatchMemory(buffers, self._sizing.room)

    def _call(self, name: str, frame: Frame, limits: Limits) -> Ran:
        return run_kernel(self._kernels[name], self._mirror.heap.base, frame, NEVER, limits)

    def _run_ahead(self, frame: Frame, start: int, stop: int) -> Ran:
        if self._batching.tape:
            frame[self._batching.tape.cursor] = 0
        frame.aim(start, stop, self._sizing.polls)
        return self._call("ahead", frame, self._limits)

    def _run_merge(self) -> Stop:
        self._state.aim(0, 1, _MERGE_POLLS)
        merge = partial(self._call, "merge", self._state)
        if self._batching.reads_changes:  # A worker might see a copy that is half put back.
            return merge(self._limits).why
        return self._backups.run(merge, self._state, self._mirror, self._limits).why

    def _settle(self, batch: _Opened, effects: Effects | None) -> None:
        if effects is None:
            self.unrunnable = batch.stop - batch.start
            self._halt(Stop.CONFLICT)
            return
        why, reached, _ = effects.ran
        if reached > batch.start and not self._merge(batch, effects):
            return
        if reached == batch.stop:
            records = max((batch.frame[c.cursor] for c in self._batching.buffers), default=0)
            records = max(records, (reached - batch.start) * bool(self._batching.tape))
            aim = self._workers.batch_seconds
            self._sizing.observe(reached - batch.start, effects.seconds, aim, records)
            return
        self._tally.replayed += 1
        progress = reached - batch.start
        if why is Stop.FUEL:
            self._sizing.polls = min(FOREVER, self._sizing.polls * _MORE_POLLS)
        elif why is Stop.FULL and (progress or self._sizing.grow()):
            self._sizing.cut_short(progress * 3 // 4)
            if self._sizing.fixed:
                self._sizing.grow()
        elif self._batching.reads_changes and (progress or not batch.current):
            self._sizing.cut_short(max(progress, self._sizing.rounds // 2))
        elif not (why is Stop.LARGE and progress and why not in self._plan.hopes):
            self._halt(why)
            return
        self._restart()

    def _merge(self, batch: _Opened, effects: Effects) -> bool:
        """A merge happens whole or not at all."""
        state, reached, began = self._state, effects.ran.reached, perf_counter()
        if self._advanced and reached < batch.stop:
            batch.after = state.copy()
            batch.memory.attach(batch.after, self._mirror.heap.base)
            self._run_ahead(batch.after, batch.start, reached)
        state[header.EFFECTS] = batch.frame.address - self._mirror.heap.base
        state[header.CULPRIT] = batch.start
        if (why := self._run_merge()) is not Stop.DONE:
            self._tally.replayed += 1
            if why is Stop.MISS:
                self._guesser.missed()
                self._rewind()
            elif state[header.CULPRIT] == header.NO_CULPRIT and reached > batch.start + 1:
                self._suspects_end = reached
                self._rewind()
            else:
                # The rounds before the culprit are run again, as a batch of their own.
                self._why = Stop.CONFLICT if why is Stop.FUEL else why
                self._rewind(max(batch.start, state[header.CULPRIT]))
            return False
        for slot, low, high in self._batching.totals:
            self._mirror.slots[slot] += batch.frame[low] + (batch.frame[high] << 32)
        state.take(batch.after, self._advanced)
        self._mirror.scratch_copy = effects.ran.scratch_copy or self._mirror.scratch_copy
        self._guesser.merged(reached - batch.start)
        self._trials.merged(reached - batch.start, effects.seconds + perf_counter() - began)
        self.workers_seconds += effects.seconds
        self._window.advance(reached)
        self._tally.merged_batch(reached - batch.start, effects.pid)
        return True

    def _restart(self) -> None:
        self._rewind()
        if not self._trials.may_restart():
            self._halt(Stop.CONFLICT)

    def _halt(self, why: Stop) -> None:
        self._why = why
        self._rewind(self._window.merged)

    def _rewind(self, end: int | None = None) -> None:
        for batch in self._window.rewind(end):
            self._workers.cancel(batch)
        self._ahead = self._state.copy()
