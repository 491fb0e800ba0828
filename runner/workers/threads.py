"""Workers that are threads of the script's own process, and share its heap."""

import queue
from collections.abc import Callable

from runner.hidden.threads import HiddenThread, resume_threads
from runner.kernels.convention import Kernels, Limits
from runner.workers.batches import Batch, Done, run_batch
from runner.workers.cores import usable_cores

MOST_THREADS = 256
"""Unless there are more cores. A number meant for a cluster could use up the system's threads."""


class Pool:
    """Hidden threads that take jobs from one queue."""

    def __init__(self, size: int) -> None:
        self.size = 0
        self._jobs: queue.SimpleQueue[Callable[[], None] | bool] = queue.SimpleQueue()
        """A job, or whether the thread that finds none is to go on."""
        try:
            for _ in range(min(size, max(MOST_THREADS, usable_cores()))):
                HiddenThread(self._work, wake=lambda: self._jobs.put(True))
                self.size += 1
        except RuntimeError:  # The system grants no more, and results do not depend on the number.
            if not self.size:
                raise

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
