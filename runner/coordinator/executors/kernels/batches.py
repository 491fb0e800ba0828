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

from runner.coordinator.execute.schedule import Schedule
from runner.coordinator.execute.sizing import Sizing
from runner.coordinator.executors.kernels.backups import Backups
from runner.coordinator.executors.kernels.contests import Contest
from runner.coordinator.executors.kernels.guesses import Guesser
from runner.coordinator.policy.stays import Trials
from runner.coordinator.session.tallies import LoopTally
from runner.ir import header
from runner.ir.nodes import WORD
from runner.ir.plan import Batching, Plan
from runner.ir.stops import Stop
from runner.kernels.convention import (
    NEVER,
    SLACK,
    BatchMemory,
    Frame,
    Kernels,
    Limits,
    Ran,
    run_kernel,
)
from runner.marshal.mirror import Mirror
from runner.workers.batches import Batch, Effects, KernelPlace

BATCHES_PER_WORKER = 2
_MERGE_POLLS = 2**14
"""Nothing can cancel a merge, so one that takes longer is left to the scalar executor."""
_LOOK_UP_SECONDS = 0.05
_SLIGHT_SHARE = 0.35
_YOUNG_SUM, _YOUNG_FILTER = 2**16, 2**15
_USUAL_CAPACITY = 2**19
"""A batch's room, in records. Less would fit a core's cache, but cost more in hand-overs."""
_MOST_BUFFER_BYTES = 2**30


def sizing_for(batching: Batching, fixed: int | None, memory: int | None, workers: int) -> Sizing:
    buffers = [*batching.buffers, *filter(None, [batching.tape])]
    record_bytes = WORD * sum(buffer.columns + 2 for buffer in buffers) or 1
    most = (memory or _MOST_BUFFER_BYTES) // (BATCHES_PER_WORKER * workers) // record_bytes
    return Sizing(batching.kernel_set.widths["batch"], fixed, _USUAL_CAPACITY, max(2 * SLACK, most))


@dataclass(eq=False, kw_only=True)
class _Opened(Batch):
    current: bool
    """Whether everything before it had been merged, and published, when it opened."""
    after: Frame
    """A frame with the values of the recurrences after the batch's last round."""


class BatchRun:
    def __init__(
        self,
        loop: Plan,
        kernels: Kernels,
        mirror: Mirror,
        place: KernelPlace,
        sizing: Sizing,
        contest: Contest,
        trials: Trials,
        limits: Limits,
        tally: LoopTally,
        spare: list[BatchMemory],
    ) -> None:
        assert loop.batching is not None
        self.unrunnable = 0
        """The rounds of the batch that ended the run, if no worker could run it."""
        self.workers_seconds = 0.0
        """The time that workers spent on the batches that were merged."""
        self._in_order = self._side_by_side = 0.0
        self._plan, self._batching = loop, loop.batching
        self._kernels = kernels
        self._mirror = mirror
        self._place = place
        self._sizing = sizing
        self._contest = contest
        self._trials = trials
        self._limits = limits
        self._tally = tally
        self._spare = spare
        self._backups, self._merge_seconds = Backups(), 0.0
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

    @property
    def least_seconds(self) -> float:
        """What its kernels would have taken on workers that had nothing else to do."""
        return max(self._in_order, (self._in_order + self._side_by_side) / self._count)

    @property
    def is_held_up(self) -> bool:
        """Whether so much runs in order that running everything so might be quicker."""
        return self._in_order > _SLIGHT_SHARE * self.least_seconds

    def run(
        self, start: int, end: int, go_on: Callable[[int], bool], patience: float
    ) -> tuple[int, Stop]:
        """The first round that did not happen, and why. `go_on` is asked now and then.

        A run that is held up ends early, once it has taken `patience` seconds.
        """
        self._schedule: Schedule[_Opened, Effects | None] = Schedule(start, end)
        self._start, self._patience = start, patience
        self._trials.begin(perf_counter())
        self._count = self._place.count
        try:
            self._pump()
            while not self._over.wait(_LOOK_UP_SECONDS):
                self._count = self._place.count
                if not go_on(self._schedule.merged):
                    self._deliver(None)
        finally:
            self._deliver(None)
            self._over.wait()
            for slot in self._mirror.slots.keys() - self._sums:
                self._mirror.slots[slot] = self._state[slot]
        if self._error:
            raise self._error
        return self._schedule.merged, self._why

    def _done(self, batch: Batch, effects: Effects | None) -> None:
        assert isinstance(batch, _Opened)
        self._deliver((batch, effects))

    def _deliver(self, event: tuple[_Opened, Effects | None] | None) -> None:
        """Take a batch's answer, or None as a request to stop."""
        self._inbox.append(event)
        self._pump()

    def _pump(self) -> None:
        while self._turn.acquire(blocking=False):
            try:
                self._step()
            except BaseException as error:
                self._error = error
                self._halt(Stop.CANCELLED)
            if self._schedule.is_over:
                self._over.set()
            self._turn.release()
            if not self._inbox:
                return

    def _step(self) -> None:
        schedule = self._schedule
        while True:
            while self._inbox:
                if (event := self._inbox.popleft()) is None:
                    if schedule.merged < schedule.end:
                        self._halt(Stop.CANCELLED)
                elif not schedule.answered(*event):
                    self._spare.append(event[0].memory)
            if ready := schedule.take_next():
                self._settle(*ready)
                self._spare.append(ready[0].memory)
                is_due = self.least_seconds > self._patience and self.is_held_up
                if is_due and self._why is Stop.DONE:
                    schedule.stop_at(min(schedule.end, schedule.issued))
            elif schedule.has_rounds and schedule.in_flight < BATCHES_PER_WORKER * self._count:
                self._open()
            else:
                return

    def _open(self) -> None:
        schedule, batching, sizing = self._schedule, self._batching, self._sizing
        (start, end), heap = schedule.next_rounds(), self._mirror.heap
        size = schedule.limit(start, sizing.next_size(end - start, self._count))
        if not sizing.fixed:
            size = min(size, max(sizing.width, self._contest.limit(size)))
        if batching.guesses and not sizing.fixed:
            # A sum crosses binades most often while it is young, and a guess is good only so far.
            size = min(size, max(_YOUNG_SUM, (start - self._start) // 8))
        if batching.reads_changes and not sizing.fixed:
            # At first few rounds are filtered out, and those of one batch cannot filter each other.
            size = min(size, max(_YOUNG_FILTER, (start - self._start) // 4))
        while batching.tape and size > sizing.capacity and sizing.fixed and sizing.grow():
            pass
        if published := self._place.publish(urgent=start == schedule.merged):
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
                schedule.stop_at(stop)
                self._why = Stop.FAULT if ran.why is Stop.FUEL else ran.why
            if stop == start:
                return
        frame.aim(start, stop, sizing.polls)
        frame[header.NARROW] = self._contest.pick()
        self._guesser.fill(frame, start - schedule.merged)
        current = published and start == schedule.merged
        batch = _Opened(start, stop, frame, memory, current=current, after=self._ahead)
        schedule.opened(batch, start, stop)
        self._place.submit(batch, self._done)

    def _memory(self) -> BatchMemory:
        # No power of two, or the columns would compete for the same sets of the cache.
        room = self._sizing.capacity + SLACK
        while self._spare:
            if (memory := self._spare.pop()).capacity == room:
                return memory
        buffers = [*self._batching.buffers, *filter(None, [self._batching.tape])]
        return BatchMemory(buffers, room)

    def _call(self, name: str, frame: Frame, limits: Limits) -> Ran:
        ran = run_kernel(self._kernels[name], self._mirror.heap.base, frame, NEVER, limits)
        self._in_order += ran.seconds
        return ran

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
        ran = self._backups.run(merge, self._state, self._mirror, self._limits, self._merge_seconds)
        self._merge_seconds = ran.seconds
        return (merge(self._limits) if ran.why is Stop.UNLOGGED else ran).why

    def _settle(self, batch: _Opened, effects: Effects | None) -> None:
        if effects is None:
            self.unrunnable = batch.stop - batch.start
            self._halt(Stop.CONFLICT)
            return
        why, reached, _, seconds = effects.ran
        self._contest.ran(reached - batch.start, seconds, by_rival=bool(batch.frame[header.NARROW]))
        self._side_by_side += seconds
        if reached > batch.start and not self._merge(batch, effects):
            return
        if reached == batch.stop:
            records = max((batch.frame[c.cursor] for c in self._batching.buffers), default=0)
            records = max(records, (reached - batch.start) * bool(self._batching.tape))
            aim = self._place.batch_seconds
            self._sizing.observe(reached - batch.start, effects.seconds, aim, records)
            return
        self._tally.replayed += 1
        progress = reached - batch.start
        has_grown = why is Stop.LARGE and progress > 0 and why not in self._plan.hopes
        may_be_stale = self._batching.reads_changes and (progress > 0 or not batch.current)
        if not (self._sizing.adapts_to(why, progress, may_be_stale=may_be_stale) or has_grown):
            self._halt(why)
            return
        self._drop(self._schedule.replay())
        if not self._trials.may_restart(perf_counter()):
            self._halt(Stop.CONFLICT)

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
                self._drop(self._schedule.replay())
            elif state[header.CULPRIT] == header.NO_CULPRIT and reached > batch.start + 1:
                self._drop(self._schedule.halve(reached))
            else:
                # The rounds before the culprit are run again, as a batch of their own.
                self._why = Stop.CONFLICT if why is Stop.FUEL else why
                self._drop(self._schedule.replay(max(batch.start, state[header.CULPRIT])))
            return False
        for slot, low, high in self._batching.totals:
            self._mirror.slots[slot] += batch.frame[low] + (batch.frame[high] << 32)
        state.take(batch.after, self._advanced)
        self._mirror.scratch_copy = effects.ran.scratch_copy or self._mirror.scratch_copy
        self._guesser.merged(reached - batch.start)
        self._trials.merged(reached - batch.start, effects.seconds + perf_counter() - began)
        self.workers_seconds += effects.seconds
        self._schedule.merged = reached
        self._tally.batched += reached - batch.start
        self._tally.merged_batch(effects.pid)
        return True

    def _halt(self, why: Stop) -> None:
        self._why = why
        self._drop(self._schedule.halt())

    def _drop(self, batches: list[_Opened]) -> None:
        for batch in batches:
            self._place.cancel(batch)
        self._ahead = self._state.copy()
