"""What the kernels of all loops share: heaps, threads, limits, and the choice of a place."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from runner.coordinator.executors.kernels.compiled import CompiledLoop
from runner.coordinator.executors.kernels.garbage import Allowance
from runner.coordinator.policy import stays, thresholds
from runner.coordinator.session.session import Session
from runner.ir.nodes import WORD
from runner.ir.plan import Batching, Plan
from runner.isolation import unseen
from runner.kernels.convention import Kernels, Limits
from runner.runtime.heap import Heap, largest_heap
from runner.workers.batches import KernelPlace
from runner.workers.threads import Pool, ThreadWorkers

# How --max-memory is shared out.
_FOR_MIRRORS, _FOR_EFFECTS, _FOR_LOG, _FOR_SCRATCH = 0.625, 0.125, 0.125, 0.125


class Engine:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._allowance = Allowance()
        self._limits, self.effects_bytes = Limits(), None
        self._heap_bytes = largest_heap()
        if most := session.settings.max_memory:
            self._heap_bytes = int(most * _FOR_MIRRORS)
            self.effects_bytes = int(most * _FOR_EFFECTS)
            log, scratch = int(most * _FOR_LOG / 2), int(most * _FOR_SCRATCH / 2 / session.workers)
            log = min(log, self._limits.log)
            self._limits = Limits(log, min(scratch, self._limits.scratch), backup=log)
        self._heaps: list[Heap] = []
        session.cleanups.append(self._heaps.clear)

    @property
    def limits(self) -> Limits:
        if self.session.settings.max_memory:
            return self._limits
        return Limits(scratch=min(self._limits.scratch, self._allowance.round_bytes))

    @cached_property
    def pool(self) -> Pool:
        pool = Pool(self.session.local_workers)
        self.session.cleanups.append(pool.close)
        return pool

    @cached_property
    def readers(self) -> Pool:
        """For the parts of streamed tables. Batches must not wait behind those."""
        pool = Pool(self.session.local_workers)
        self.session.cleanups.append(pool.close)
        return pool

    def borrow_heap(self) -> Heap:
        return self._heaps.pop() if self._heaps else Heap(self._heap_bytes)

    def give_back(self, heap: Heap) -> None:
        heap.clear()
        self._heaps.append(heap)

    def allowances(self, plan: Plan, mirrored: int, *, is_trial: bool) -> Iterator[int]:
        """The bytes that a stay may allocate. Try the next figure if no round fits in one."""
        self._allowance.mirrored(mirrored)
        is_limited = self.session.settings.max_memory
        if is_trial and not is_limited:
            yield stays.trial_bytes(mirrored)
        yield (
            self._allowance.heap_bytes
            if plan.makes_garbage and not is_limited
            else self._heap_bytes
        )

    def is_for_cluster(self, compiled: CompiledLoop, values: Sequence[object], rounds: int) -> bool:
        """Whether to use the cluster. If so, wait for it now, while Ctrl-C can still interrupt."""
        batching, cluster = compiled.plan.batching, self.session.live_cluster()
        if batching is None or cluster is None:
            return False
        if not self.session.settings.eager:
            each = max(batching.work / thresholds.CYCLES_PER_SECOND, compiled.round_seconds)
            moved = sum(getattr(v, "nbytes", 0) for v in values if type(v).__module__ == "numpy")
            moved += WORD * rounds * batching.words
            if not (compiled.plan.prefers_batches and stays.is_worth_sending(rounds * each, moved)):
                return False
        cluster.size()
        return True

    def place(
        self, batching: Batching, kernels: Kernels, heap: Heap, *, remote: bool
    ) -> KernelPlace:
        if remote and (cluster := self.session.live_cluster()):
            with unseen():
                from runner.workers.remote import RemoteWorkers
            return RemoteWorkers(cluster, batching, heap, self.limits)
        return ThreadWorkers(self.pool, kernels, heap.base, self.limits)
