"""Decide when to hire workers, when start-up is over, and when a cluster is lost. No I/O."""

import itertools
from collections.abc import Iterator, Mapping

from runner.workers.cluster.calls import Timeouts
from runner.workers.cluster.demand import Demand
from runner.workers.cluster.events import Census, Dismiss, Hire, Order
from runner.workers.cluster.messages import Complaint, Lost, Size, WorkerRefused


class Staffing:
    """Fills the fit nodes with workers. Given a limit, it also hires those that have no room yet.

    Ray's autoscaler adds nodes for workers that wait. Unlike `request_resources`, such a demand
    ends with its job however that ends, and adds to the demands of other jobs.
    """

    def __init__(self, limit: int | None, timeouts: Timeouts, demand: Demand) -> None:
        self._demand = demand
        self._limit = limit
        self._timeouts = timeouts
        self._numbers = itertools.count()
        self._starting: list[int] = []
        self._room: Mapping[str, int] = {}
        self._unfit: dict[str, str] = {}
        self._is_full = False
        self._last_word = ""
        self._complaints: set[str] = set()
        self._size: int | None = None  # as last announced; None during start-up
        self._last_census = 0.0
        self._last_arrival = 0.0
        self._last_staffed = 0.0

    @property
    def has_started(self) -> bool:
        return self._size is not None

    def count(self, census: Census, now: float) -> None:
        self._room, self._is_full = census.room, census.is_full
        self._last_census = now

    def note(self, words: str) -> None:
        """Keep what Ray last said, in case no worker comes."""
        self._last_word = words or self._last_word

    def pass_on(self, complaint: Complaint) -> Iterator[Order]:
        if complaint.kind not in self._complaints:
            self._complaints.add(complaint.kind)
            yield complaint

    def admit(self, worker: int, now: float) -> bool:
        """Note that a worker has started, and say whether it is still wanted."""
        if worker not in self._starting:
            return False
        self._starting.remove(worker)
        self._last_arrival, self._last_word = now, ""
        return True

    def refuse(self, worker: int, node: str, reason: str) -> Iterator[Order]:
        self._unfit.setdefault(node, reason)
        yield WorkerRefused(reason)
        yield from self.dismiss(worker)

    def fail(self, worker: int, cause: str) -> Iterator[Order]:
        """A worker has died before it was admitted, unless it was dismissed."""
        if worker in self._starting:
            self.note(cause)
        yield from self.dismiss(worker)

    def dismiss(self, worker: int) -> Iterator[Order]:
        """Give up on a worker that has not been admitted."""
        if worker in self._starting:
            self._starting.remove(worker)
            yield Dismiss(worker)

    def review(self, usable: int, now: float) -> Iterator[Order]:
        """Give the orders that follow from having `usable` workers now."""
        if usable or self._demand.most == 0:
            self._last_staffed = now
        if reason := self._loss(now):
            yield Lost(reason)
            return
        yield from self._hire(max(0, self._wanted() - usable))
        waited = now - self._last_arrival >= self._timeouts.next_worker
        started = self.has_started or (usable > 0 and (waited or not self._starting))
        if started and usable != self._size:
            self._size = usable
            yield Size(usable)

    def _fit_room(self) -> int:
        return sum(count for node, count in self._room.items() if node not in self._unfit)

    def _wanted(self) -> int:
        wanted = self._fit_room()
        if self._limit is not None:
            # New nodes would be like a refused one, and be asked for without end.
            if not self._unfit:
                wanted = max(wanted, 1, self._demand.useful() if self.has_started else 0)
            wanted = min(wanted, self._limit)
        return wanted if self._demand.most is None else min(wanted, self._demand.most)

    def _hire(self, vacancies: int) -> Iterator[Order]:
        for worker in self._starting[vacancies:]:
            yield from self.dismiss(worker)
        while len(self._starting) < vacancies:
            self._starting.append(worker := next(self._numbers))
            yield Hire(worker, frozenset(self._unfit))

    def _loss(self, now: float) -> str | None:
        if now - self._last_census >= self._timeouts.head:
            return f"the head node has not answered for {self._timeouts.head:g} seconds"
        if now - self._last_staffed >= self._timeouts.any_worker:
            waited = f"no worker could be had for {self._timeouts.any_worker:g} seconds"
            return ": ".join([waited, *self._obstacles()])
        if not self.has_started and self._unfit and not self._fit_room():
            return "every worker was refused: " + "; ".join(self._unfit.values())
        return None

    def _obstacles(self) -> Iterator[str]:
        """Ray gives no error for a worker that it has no room for: it lets it wait."""
        if not self._fit_room():
            yield "no usable node has the CPUs and memory for one"
        elif self._is_full:
            yield "the cluster's CPUs or memory are all taken"
        if self._last_word:
            yield f"Ray says: {self._last_word}"
