"""What the native runs of all loops share: heaps, threads, limits, and the choice of workers."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from runner.coordinator.executors.kernels.garbage import Allowance
from runner.coordinator.session.progress import Notices
from runner.ir.nodes import WORD
from runner.ir.plan import Batching
from runner.isolation import unseen
from runner.kernels.convention import Kernel, Limits
from runner.kernels.library import LIBRARY
from runner.runtime.heap import Heap, physical_memory
from runner.workers.batches import Workers
from runner.workers.cores import usable_cores
from runner.workers.threads import Pool, ThreadWorkers

if TYPE_CHECKING:
    from runner.coordinator.coordinator import Coordinator
    from runner.coordinator.executors.kernels.stay import Variant

# How --max-memory is shared out.
_FOR_MIRRORS, _FOR_EFFECTS, _FOR_LOG, _FOR_SCRATCH = 0.625, 0.125, 0.125, 0.125
_CYCLES_PER_SECOND = 1e10
"""Of the planner's scalar estimate, as one worker's lanes get through them."""
_BYTES_PER_SECOND = 2e8
_LEAST_FOR_CLUSTER = 0.5


class Engine:
    def __init__(self, coordinator: "Coordinator") -> None:
        self.coordinator = coordinator
        self.threads = coordinator.settings.workers or usable_cores()
        self.allowance = Allowance()
        self._limits, self.effects_bytes = Limits(), None
        self._heap_bytes = physical_memory()
        if most := coordinator.settings.max_memory:
            self._heap_bytes, self.effects_bytes = (
                int(most * _FOR_MIRRORS),
                int(most * _FOR_EFFECTS),
            )
            log, scratch = int(most * _FOR_LOG / 2), int(most * _FOR_SCRATCH / 2 / self.threads)
            self._limits = Limits(min(log, self._limits.log), min(scratch, self._limits.scratch))
        self._heaps: list[Heap] = []
        self._notices = Notices()

    @staticmethod
    def of(coordinator: "Coordinator") -> "Engine":
        if coordinator.engine is None:
            coordinator.engine = Engine(coordinator)
        return coordinator.engine

    @property
    def limits(self) -> Limits:
        if self.coordinator.settings.max_memory:
            return self._limits
        return Limits(scratch=min(self._limits.scratch, self.allowance.round_bytes))

    @cached_property
    def pool(self) -> Pool:
        return Pool(min(self.threads, usable_cores()) if self.coordinator.cluster else self.threads)

    @property
    def is_compiling(self) -> bool:
        return LIBRARY.is_compiling

    def borrow_heap(self) -> Heap:
        return self._heaps.pop() if self._heaps else Heap(self._heap_bytes)

    def give_back(self, heap: Heap) -> None:
        heap.clear()
        self._heaps.append(heap)

    def is_for_cluster(self, variant: "Variant", values: Sequence[object], rounds: int) -> bool:
        """Whether the loop's compute outweighs the bytes that would have to move."""
        batching = variant.plan.batching
        if batching is None or not self.has_cluster():
            return False
        if self.coordinator.settings.eager:
            return True
        seconds = max(rounds * batching.work / _CYCLES_PER_SECOND, rounds * variant.round_seconds)
        moved = sum(getattr(v, "nbytes", 0) for v in values if type(v).__module__ == "numpy")
        moved += WORD * rounds * batching.words
        worth = seconds > _LEAST_FOR_CLUSTER + moved / _BYTES_PER_SECOND
        return worth and variant.plan.prefers_batches

    def has_cluster(self) -> bool:
        cluster = self.coordinator.cluster
        if cluster and cluster.lost:
            self._notices.say(f"the cluster is lost: {cluster.lost}; finishing on this machine")
        return cluster is not None and not cluster.lost

    def tell_of(self, trouble: str) -> None:
        """Say why a batch came back, which may be that the whole cluster is lost."""
        if self.has_cluster():
            self._notices.say(f"the cluster could not run a batch, so it runs here: {trouble}")

    def workers(self, batching: Batching, kernel: Kernel, heap: Heap, *, remote: bool) -> Workers:
        if remote and self.has_cluster() and self.coordinator.cluster:
            with unseen():
                from runner.workers.remote import RemoteWorkers
            return RemoteWorkers(self.coordinator.cluster, batching, heap, self.limits)
        return ThreadWorkers(self.pool, kernel, heap.base, self.limits)

    def close(self) -> None:
        if "pool" in vars(self):
            self.pool.close()
