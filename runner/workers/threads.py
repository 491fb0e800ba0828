"""Workers that are threads of the script's own process, and share its heap."""

import os
import queue
from _thread import get_native_id
from collections.abc import Callable
from contextlib import suppress

from runner.hidden.libc import libc_with_gil
from runner.hidden.threads import HiddenThread, resume_threads
from runner.kernels.convention import Kernels, Limits
from runner.workers.batches import Batch, Done, run_batch
from runner.workers.cores import usable_cores

MOST_THREADS = 256
"""Unless there are more cores. A number meant for a cluster could use up the system's threads."""


class Pool:
    """Hidden threads that take jobs from one queue."""

    def __init__(self, size: int) -> None:
        self._threads: list[HiddenThread] = []
        self._seats: dict[int, set[int]] = {}
        self._jobs: queue.SimpleQueue[Callable[[], None] | bool] = queue.SimpleQueue()
        """A job, or whether the thread that finds none is to go on."""
        try:
            for _ in range(min(size, max(MOST_THREADS, usable_cores()))):
                self._threads.append(HiddenThread(self._work, wake=lambda: self._jobs.put(True)))
        except RuntimeError:  # The system grants no more, and results do not depend on the number.
            if not self._threads:
                raise
        self.size = len(self._threads)

    def seat(self, *, beside_caller: bool = False) -> None:
        """Give each thread a core of its own, if there is one for each.

        A virtual machine's idle cores look busy to Linux, which then wakes a thread on the core of
        its waker, and takes milliseconds to move it. If the caller will work beside them, they keep
        off its core, unless it is one of them.
        """
        resume_threads()
        cores = os.sched_getaffinity(0)
        is_ours = get_native_id() in self._seats
        taken = {libc_with_gil.sched_getcpu()} if beside_caller else set()
        if len(cores) == self.size > 1 and not is_ours:
            for thread, core in zip(self._threads, sorted(cores), strict=True):
                seat = cores - taken if core in taken else {core}
                if thread.task and self._seats.get(thread.task) != seat:
                    self._seats[thread.task] = seat
                    with suppress(OSError):
                        os.sched_setaffinity(thread.task, seat)

    def _work(self) -> bool:
        job = self._jobs.get()
        if isinstance(job, bool):
            return job
        job()
        return True

    def run(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        resume_threads()

    def close(self) -> None:
        for _ in range(self.size):
            self._jobs.put(False)


class ThreadWorkers:
    batch_seconds = 0.006  # Python takes some 0.2 ms over each batch.
    bytes_returned = 0
    trouble: str | None = None

    def __init__(self, pool: Pool, kernels: Kernels, base: int, limits: Limits) -> None:
        pool.seat()
        self.count = pool.size
        self._pool = pool
        self._kernels = kernels
        self._base = base
        self._limits = limits

    def publish(self, *, urgent: bool) -> bool:
        return True

    def submit(self, batch: Batch, done: Done) -> None:
        def job() -> None:
            effects = None
            try:
                if not batch.flag:
                    flag = batch.flag.address
                    effects = run_batch(self._kernels, self._base, batch.frame, flag, self._limits)
            except OSError:
                pass  # There is no memory for this thread's scratch. The pool must not lose it.
            finally:
                done(batch, effects)

        self._pool.run(job)

    def cancel(self, batch: Batch) -> None:
        batch.flag.set()

    def close(self) -> None:
        """The pool outlives an entry."""
