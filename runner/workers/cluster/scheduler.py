"""Decide which worker runs which call, and what follows when one dies or stalls. No I/O."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from runner.workers.cluster.calls import Abandoned, Cancelled, Outcome, Timeouts
from runner.workers.cluster.demand import Demand
from runner.workers.cluster.events import (
    Answered,
    Arrived,
    Census,
    Died,
    Dismiss,
    Event,
    Interrupt,
    Order,
    Ping,
    RayPrinted,
    Returned,
    RunAttempt,
    Submitted,
    Tick,
    Unfit,
)
from runner.workers.cluster.messages import Advanced, Cancel, Complaint, Done
from runner.workers.cluster.staffing import Staffing

QUEUE_DEPTH = 2
"""The attempts that a worker holds: one running, and one to hide the round trip."""
MOST_KILLS = 3


@dataclass(eq=False)
class _PendingCall:
    ticket: int
    deadline: float | None
    kills: int = 0
    attempts: dict[int, int] = field(default_factory=dict)  # the worker of each live attempt


@dataclass
class _Worker:
    number: int
    attempts: dict[int, _PendingCall] = field(default_factory=dict)  # the first is running
    running_since: float = 0
    last_attempt: int = -1
    overdue: bool = False
    pinged_at: float | None = None

    @property
    def running(self) -> _PendingCall | None:
        return next(iter(self.attempts.values()), None)

    @property
    def has_room(self) -> bool:
        # Nothing waits behind a call that has seen a death. If the worker died again before that
        # call's result got out, the blame could fall on the same innocent call each time.
        return (
            len(self.attempts) < QUEUE_DEPTH
            and not self.overdue
            and self.pinged_at is None
            and not any(call.kills for call in self.attempts.values())
        )


class Scheduler:
    """Events in, orders out. Each submitted call gets one `Done`, unless `Lost` comes first."""

    def __init__(self, limit: int | None, timeouts: Timeouts) -> None:
        self._timeouts = timeouts
        self._demand = Demand(timeouts.idle)
        self._staffing = Staffing(limit, timeouts, self._demand)
        self._now = 0.0
        self._attempts = itertools.count()
        self._workers: dict[int, _Worker] = {}
        self._calls: dict[int, _PendingCall] = {}
        self._waiting: deque[_PendingCall] = deque()  # may hold calls that have ended since

    def handle(self, event: Event) -> list[Order]:
        orders = [*self._react(event), *self._dispatch()]
        overdue = sum(worker.overdue for worker in self._workers.values())  # each needs a stand-in
        self._demand.observe(len(self._calls) + overdue, len(self._workers))
        return [*orders, *self._release(), *self._staffing.review(len(self._workers), self._now)]

    def _react(self, event: Event) -> Iterator[Order]:
        """Events about a worker, call or attempt that is gone match no case, and are dropped."""
        match event:
            case Tick(seconds):
                self._now += seconds
                if self._staffing.has_started:
                    self._demand.tick(seconds)
                for watched in list(self._workers.values()):
                    yield from self._watch(watched)
            case Advanced():
                self._demand.advance(event)
            case Census():
                self._staffing.count(event, self._now)
            case Arrived(worker):
                if self._staffing.admit(worker, self._now):
                    self._workers[worker] = _Worker(worker)
            case Unfit(worker, node, reason):
                yield from self._staffing.refuse(worker, node, reason)
            case Answered(worker) if worker in self._workers:
                self._workers[worker].pinged_at = None
            case Died(worker, cause) if worker in self._workers:
                self._staffing.note(cause)
                yield from self._bury(self._workers[worker], cause)
            case Died(worker, cause):
                yield from self._staffing.fail(worker, cause)
            case RayPrinted(text):
                self._staffing.note(text)
            case Complaint():
                yield from self._staffing.pass_on(event)
            case Submitted(ticket, deadline):
                self._calls[ticket] = _PendingCall(ticket, deadline)
                self._waiting.append(self._calls[ticket])
            case Cancel(ticket) if ticket in self._calls:
                yield from self._end(self._calls[ticket], Cancelled())
            case Returned(worker, attempt, outcome) if worker in self._workers:
                yield from self._collect(self._workers[worker], attempt, outcome)

    def _dispatch(self) -> Iterator[Order]:
        while self._waiting:
            if self._has_ended(self._waiting[0]):
                self._waiting.popleft()
                continue
            call = self._waiting[0]
            free = [
                worker
                for worker in self._workers.values()
                if worker.has_room and worker.number not in call.attempts.values()
            ]
            if not free:
                return
            worker = min(free, key=lambda worker: (len(worker.attempts), worker.last_attempt))
            yield self._assign(self._waiting.popleft(), worker)

    def _release(self) -> Iterator[Order]:
        """The newest go first, since they are the likeliest to leave a whole node empty."""
        most = self._demand.most
        if most is not None and len(self._workers) > most:
            idle = [number for number, worker in self._workers.items() if not worker.attempts]
            for number in idle[::-1][: len(self._workers) - most]:
                del self._workers[number]
                yield Dismiss(number)

    def _assign(self, call: _PendingCall, worker: _Worker) -> RunAttempt:
        if not worker.attempts:
            worker.running_since = self._now
        worker.last_attempt = attempt = next(self._attempts)
        worker.attempts[attempt] = call
        call.attempts[attempt] = worker.number
        return RunAttempt(worker.number, attempt, call.ticket)

    def _collect(self, worker: _Worker, attempt: int, outcome: Outcome) -> Iterator[Order]:
        if attempt not in worker.attempts:
            return
        call = worker.attempts.pop(attempt)
        del call.attempts[attempt]
        worker.running_since, worker.overdue = self._now, False
        if not self._has_ended(call):
            yield from self._end(call, outcome)

    def _end(self, call: _PendingCall, outcome: Outcome) -> Iterator[Order]:
        del self._calls[call.ticket]
        yield Done(call.ticket, outcome)
        for attempt, worker in call.attempts.items():
            yield Interrupt(worker, attempt)

    def _has_ended(self, call: _PendingCall) -> bool:
        return call.ticket not in self._calls

    def _watch(self, worker: _Worker) -> Iterator[Order]:
        """Keep pinging a worker that is past its deadline, and try its calls elsewhere too."""
        if worker.pinged_at is not None and self._now - worker.pinged_at >= self._timeouts.ping:
            yield from self._bury(worker)
            return
        call = worker.running
        if not call or call.deadline is None or self._now - worker.running_since < call.deadline:
            return
        if not worker.overdue:
            worker.overdue = True
            self._retry([call for call in worker.attempts.values() if len(call.attempts) == 1])
        yield from self._ping(worker)

    def _ping(self, worker: _Worker) -> Iterator[Order]:
        if worker.pinged_at is None:
            worker.pinged_at = self._now
            yield Ping(worker.number)

    def _bury(self, worker: _Worker, cause: str = "") -> Iterator[Order]:
        del self._workers[worker.number]
        yield Dismiss(worker.number)
        for attempt, call in worker.attempts.items():
            del call.attempts[attempt]
        if (killer := worker.running) and not self._has_ended(killer):
            killer.kills += 1
            if killer.kills == MOST_KILLS:
                reason = f"{MOST_KILLS} workers died while running it"
                reason += f": Ray says: {cause}" if cause else ""
                yield from self._end(killer, Abandoned(reason))
        self._retry([call for call in worker.attempts.values() if not call.attempts])
        # The whole node may have died, and an idle worker's death goes unseen. Without a sign of
        # life first, a call could go from one dead worker to the next, and be blamed for each.
        for other in self._workers.values():
            if not other.attempts:
                yield from self._ping(other)

    def _retry(self, calls: list[_PendingCall]) -> None:
        self._waiting.extendleft(call for call in reversed(calls) if call not in self._waiting)
