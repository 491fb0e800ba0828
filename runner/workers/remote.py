"""Workers that are Ray processes. They get the kernel set and the heap once, and then what changes.

Each compiles for its own processor, so the nodes of a cluster may differ in vector width.
"""

import ctypes
import pickle
import time
from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from runner.ir.packing import pack, unpack
from runner.ir.plan import Batching
from runner.kernels.convention import BatchMemory, Frame, Kernels, Limits
from runner.kernels.library import LIBRARY
from runner.runtime.heap import Heap, Memory
from runner.workers.batches import Batch, Done, Effects, run_batch
from runner.workers.cluster.calls import Abandoned, Failed, Finished, Outcome, RemoteCall
from runner.workers.cluster.client import Cluster

_LEAST_BATCH_SECONDS, _SECONDS_PER_WORKER = 0.1, 0.004
_PAGE = 2**14
_MOST_DELTAS = 64
_SHARE_OF_TIME = 0.05
"""The most that is spent on deltas that no batch is waiting for."""
_LEAST_DEADLINE, _DEADLINE_FACTOR = 10.0, 20


class _BatchOrder(NamedTuple):
    batching: int
    heap: tuple[int, ...]
    """The handles of an image and of its deltas, oldest first."""
    heap_size: int
    words: "array[int]"
    capacity: int
    tape: list[bytes] | None
    limits: Limits


class _BatchAnswer(NamedTuple):
    effects: Effects
    words: "array[int]"
    buffers: list[list[bytes]]


def batch_seconds_for(workers: int) -> float:
    """One coordinator serves them all, so batches grow with their number."""
    return max(_LEAST_BATCH_SECONDS, workers * _SECONDS_PER_WORKER)


def deadline_after(longest: float) -> float:
    """For a batch, given the seconds of the longest so far."""
    return _LEAST_DEADLINE + _DEADLINE_FACTOR * longest


class RemoteWorkers:
    def __init__(self, cluster: Cluster, batching: Batching, heap: Heap, limits: Limits) -> None:
        self.bytes_returned = 0
        self.trouble: str | None = None
        self._cluster = cluster
        self._batching = batching
        self._heap = heap
        self._limits = limits
        self._kernel_set = cluster.share(pack(batching))
        self._versions: list[int] = []
        self._sent = bytearray()
        self._size, self._count = 0, 1
        self._next_delta = self._longest = 0.0

    @property
    def count(self) -> int:
        self._count = max(1, self._cluster.size())
        return self._count

    @property
    def batch_seconds(self) -> float:
        return batch_seconds_for(self._count)

    def publish(self, *, urgent: bool) -> bool:
        began = time.perf_counter()
        if self._versions and not (
            self._batching.reads_changes and (urgent or began > self._next_delta)
        ):
            return not self._batching.reads_changes
        now = self._heap.bytes[: self._heap.top]
        if not 0 < len(self._versions) <= _MOST_DELTAS:
            self._forget()
            self._versions.append(self._cluster.share(now))
            self._sent = bytearray(now if self._batching.reads_changes else b"")
        elif pages := self._changed_pages(now):
            self._versions.append(self._cluster.share(pickle.dumps(pages)))
        self._size = len(now)
        self._next_delta = began + (time.perf_counter() - began) / _SHARE_OF_TIME
        return True

    def _changed_pages(self, now: memoryview) -> dict[int, bytes]:
        pages = {}
        for start in range(0, len(now), _PAGE):
            if (page := bytes(now[start : start + _PAGE])) != self._sent[start : start + _PAGE]:
                self._sent[start : start + _PAGE] = pages[start] = page
        return pages

    def submit(self, batch: Batch, done: Done) -> None:
        def finish(outcome: Outcome) -> None:
            effects = None
            match outcome:
                case Finished(answer):
                    effects = self._receive(batch, answer)
                case Abandoned(reason) | Failed(reason):
                    self.trouble = reason.strip().rpartition("\n")[2]
            done(batch, effects)

        tape, versions = self._batching.tape, tuple(self._versions)
        packed = tape and batch.memory.pack(tape, batch.frame)
        capacity, words = batch.memory.capacity, batch.frame.words
        order = _BatchOrder(
            self._kernel_set, versions, self._size, words, capacity, packed, self._limits
        )
        deadline = deadline_after(self._longest)
        call = RemoteCall(f"{__name__}:run", order, (self._kernel_set, *versions), deadline)
        batch.ticket = self._cluster.submit(call, finish)

    def _receive(self, batch: Batch, answer: Any) -> Effects:
        assert isinstance(answer, _BatchAnswer)
        batch.frame.words = answer.words
        batch.memory.attach(batch.frame, self._heap.base)
        for buffer, columns in zip(self._batching.buffers, answer.buffers, strict=True):
            batch.memory.unpack(buffer, columns)
            self.bytes_returned += sum(map(len, columns))
        self.bytes_returned += len(answer.words.tobytes())
        self._longest = max(self._longest, answer.effects.seconds)
        return answer.effects

    def cancel(self, batch: Batch) -> None:
        self._cluster.cancel(batch.ticket)

    def _forget(self) -> None:
        while self._versions:
            self._cluster.release(self._versions.pop())

    def close(self) -> None:
        self._forget()
        self._cluster.release(self._kernel_set)


@dataclass
class _KeptLoop:
    """What a worker keeps of the loop that it last ran."""

    handle: int
    batching: Batching
    kernels: Kernels
    frame: Frame
    memory: BatchMemory | None = None
    copy: Memory | None = None
    versions: tuple[int, ...] = ()

    def base(self, order: _BatchOrder, shared: Mapping[int, memoryview]) -> int:
        image = shared[order.heap[0]]
        if len(order.heap) == 1:
            import numpy  # ctypes will not give the address of memory that is read-only.

            return int(numpy.frombuffer(image, "B").ctypes.data)
        follows = order.heap[: len(self.versions)] == self.versions
        if self.copy is None or self.copy.size < order.heap_size or not follows:
            self.copy, self.versions = Memory(2 * order.heap_size), order.heap[:1]
            self.copy.bytes[: len(image)] = image
        for delta in order.heap[len(self.versions) :]:
            for start, page in pickle.loads(shared[delta]).items():
                self.copy.bytes[start : start + len(page)] = page
        self.versions = order.heap
        return self.copy.base


_last: list[_KeptLoop] = []


def run(order: _BatchOrder, shared: Mapping[int, memoryview], stop: ctypes.c_int64) -> _BatchAnswer:
    """On a worker."""
    if not _last or _last[0].handle != order.batching:
        batching = unpack(shared[order.batching])
        kernels = LIBRARY.kernels(batching.kernel_set, here=True).result()
        _last[:] = [
            _KeptLoop(order.batching, batching, kernels, Frame.of(batching.kernel_set.slots))
        ]
    loop = _last[0]
    base, frame, batching = (
        loop.base(order, shared),
        Frame(loop.frame.places, order.words),
        loop.batching,
    )
    if loop.memory is None or loop.memory.capacity != order.capacity:
        loop.memory = BatchMemory(
            [*batching.buffers, *filter(None, [batching.tape])], order.capacity
        )
    loop.memory.attach(frame, base)
    if batching.tape and order.tape:
        loop.memory.unpack(batching.tape, order.tape)
    effects = run_batch(loop.kernels, base, frame, ctypes.addressof(stop), order.limits)
    return _BatchAnswer(
        effects, frame.words, [loop.memory.pack(c, frame) for c in batching.buffers]
    )
