"""Spreads points over workers, on this machine or on a cluster, and hears their answers."""

import ctypes
import pickle
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import partial
from queue import Empty, PriorityQueue, SimpleQueue
from typing import IO, NamedTuple

from runner.coordinator.session.progress import Notices
from runner.spec.sweep.messages import Answer, Given, Work
from runner.spec.sweep.process import BATCH_SECONDS, WorkerProcess, parcel_file
from runner.workers.cluster.calls import Abandoned, Failed, Finished, Outcome, RemoteCall
from runner.workers.cluster.client import Cluster
from runner.workers.cores import usable_cores

_LEAST_DEADLINE, _DEADLINE_FACTOR = 60.0, 4
"""A point that is merely slow is not harmed, but its second attempt takes up a worker."""
_MOST_IN_A_BATCH = 64
_STOP = -1
"""In place of a point's place, it wakes a thread that is to end."""


class Reply(NamedTuple):
    place: int
    """The point's position in the grid."""
    answer: Answer
    pid: int


class Overheard(NamedTuple):
    """Some of what a point has printed, while it is still running."""

    place: int
    stream: int
    offset: int
    content: bytes


class LocalPool:
    """Starts a worker for each point that it is given, until it has as many as it may.

    Short points go to a worker in batches, since waking a process takes as long as they do.
    """

    def __init__(self, work: Work, parcel: bytearray, workers: int | None) -> None:
        self._work = work
        self._parcel = parcel
        self._file: IO[bytes] | None = None
        self._limit = workers or usable_cores()
        self._threads: list[threading.Thread] = []
        self._points = PriorityQueue[tuple[int, Given]]()
        self._batch_size = 1
        self._replies = SimpleQueue[Reply | Overheard]()
        self._closed = threading.Event()

    def size(self) -> int:
        return len(self._threads)

    def room(self) -> int:
        """Enough points that no worker waits for more."""
        return 4 * self.size() * (2 * self._batch_size - 1) + 4

    def submit(self, place: int, point: Given) -> None:
        self._points.put((place, point))
        if len(self._threads) < self._limit:
            self._file = self._file or parcel_file(self._parcel)
            worker = WorkerProcess(self._work, self._file)
            self._threads.append(threading.Thread(target=self._serve, args=[worker], daemon=True))
            self._threads[-1].start()

    def receive(self, seconds: float) -> Reply | Overheard | None:
        try:
            return self._replies.get(timeout=seconds)
        except Empty:
            return None

    def close(self) -> None:
        self._closed.set()
        for _ in self._threads:
            self._points.put((_STOP, []))
        for thread in self._threads:
            thread.join()
        if self._file:
            self._file.close()

    def _serve(self, worker: WorkerProcess) -> None:
        size = 1
        with closing(worker):
            while (batch := self._take(size)) and not self._closed.is_set():
                began = time.monotonic()
                count = self._run(worker, batch)
                # What is followed is told apart by being alone in its files.
                if not self._work.is_followed:
                    fitting = count * BATCH_SECONDS / 2 / (time.monotonic() - began + 1e-9)
                    size = self._batch_size = max(1, min(int(fitting), 2 * size, _MOST_IN_A_BATCH))

    def _take(self, size: int) -> list[tuple[int, Given]]:
        batch = [self._points.get()]
        with suppress(Empty):
            while len(batch) < size and batch[-1][0] != _STOP:
                batch.append(self._points.get_nowait())
        return batch

    def _run(self, worker: WorkerProcess, batch: list[tuple[int, Given]]) -> int:
        """Gives the number of points that have ended. The others are left to any worker."""

        def give_back(kept: int) -> None:
            while len(batch) > kept:
                self._points.put(batch.pop())

        overhear = partial(self._overhear, batch[0][0]) if self._work.is_followed else None
        count = 0
        try:
            for answer in worker.run(
                [p for _, p in batch], self._closed.is_set, overhear, give_back
            ):
                self._replies.put(Reply(batch[count][0], answer, worker.pid))
                count += 1
        except OSError as error:
            answer = Answer(failure=f"no process could be started for it: {error}")
            self._replies.put(Reply(batch[count][0], answer, worker.pid))
            count += 1
        give_back(count)
        return count

    def _overhear(self, place: int, stream: int, offset: int, content: bytes) -> None:
        self._replies.put(Overheard(place, stream, offset, content))


class ClusterPool:
    """Passes the points that the cluster cannot run to a local pool."""

    def __init__(self, cluster: Cluster, work: Work, parcel: bytearray, local: LocalPool) -> None:
        self._cluster = cluster
        self._local = local
        self._shared = cluster.share(pickle.dumps(work)), cluster.share(parcel)
        self._tickets: dict[int, int] = {}
        self._outcomes = SimpleQueue[tuple[int, Given, Outcome]]()
        self._notices = Notices()
        self._longest = 0.0

    def size(self) -> int:
        return self._cluster.size() + self._local.size()

    def room(self) -> int:
        """Enough that no worker waits for us, and that one which joins finds work."""
        return 4 * self.size() + 4

    def submit(self, place: int, point: Given) -> None:
        deadline = _LEAST_DEADLINE + _DEADLINE_FACTOR * self._longest
        call = RemoteCall(f"{__name__}:run_on_node", (self._shared, point), self._shared, deadline)
        self._tickets[place] = self._cluster.submit(
            call, lambda outcome: self._outcomes.put((place, point, outcome))
        )

    def receive(self, seconds: float) -> Reply | Overheard | None:
        if reply := self._local.receive(0 if self._tickets else seconds):
            return reply
        try:
            place, point, outcome = self._outcomes.get(timeout=seconds if self._tickets else 0)
        except Empty:
            return None
        del self._tickets[place]
        match outcome:
            case Finished((Answer() as answer, float(took)), pid):
                self._longest = max(self._longest, took)
                return Reply(place, answer, pid)
            case Abandoned(reason) if self._cluster.lost:
                self._notices.say(f"the cluster is lost: {reason}; finishing the sweep here")
            case Abandoned(reason) | Failed(reason):
                self._notices.say(f"the cluster could not run a point, so it runs here: {reason}")
        self._local.submit(place, point)
        return None

    def close(self) -> None:
        for ticket in self._tickets.values():
            self._cluster.cancel(ticket)
        for handle in self._shared:
            self._cluster.release(handle)
        self._local.close()


_node_workers: dict[tuple[int, int], WorkerProcess] = {}
"""In a Ray actor: its worker for each sweep, which lasts as long as the actor."""


def run_on_node(
    payload: tuple[tuple[int, int], Given], shared: Mapping[int, memoryview], stop: ctypes.c_int64
) -> tuple[Answer, float]:
    """Also gives the seconds taken. The point runs in a child, so the actor can answer pings."""
    began = time.perf_counter()
    handles, point = payload
    if handles not in _node_workers:
        work, parcel = (shared[handle] for handle in handles)
        _node_workers[handles] = WorkerProcess(pickle.loads(work), parcel_file(parcel))
    [answer] = _node_workers[handles].run([point], lambda: bool(stop.value))
    return answer, time.perf_counter() - began
