"""The script's side of a cluster: share data, submit calls, and hear how they end."""

from __future__ import annotations

import itertools
import math
import os
import pickle
import threading
import traceback
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from runner.errors import RunnerError
from runner.hidden.threads import HiddenThread, resume_threads
from runner.workers.cluster.address import AUTO, EMBEDDED, needs_of, split_address
from runner.workers.cluster.calls import Abandoned, Failed, Finished, Outcome, RemoteCall, Timeouts
from runner.workers.cluster.environment import embedded_worker_environment
from runner.workers.cluster.launch import GatewayProcess
from runner.workers.cluster.messages import (
    Advanced,
    Cancel,
    Complaint,
    Connected,
    Done,
    Lost,
    Notice,
    Open,
    Pickled,
    Release,
    Request,
    Share,
    Size,
    Submit,
    WorkerRefused,
)

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_DEFAULT_TIMEOUTS = Timeouts()
_GATEWAY = "the process that held the connection to Ray"


class Cluster:
    """Ray workers behind a gateway process. Any thread may call any method."""

    def __init__(
        self,
        where: str,
        workers: int | None,
        timeouts: Timeouts = _DEFAULT_TIMEOUTS,
        variables: Iterable[tuple[str, str]] = (),
    ) -> None:
        """Start an embedded Ray in the background, or wait to join the cluster at `where`.

        `workers` is a limit on a joined cluster, up to which its autoscaler is asked for more.
        Without it, there are as many workers as the nodes have room for.
        `variables` are set in the environment of each worker.
        """
        if where not in (EMBEDDED, AUTO):
            split_address(where)
        self.lost: str | None = None
        """Why no more calls can be run, if the cluster has failed."""
        self.refused: list[str] = []
        """Each worker that was turned away, with how it differs from this process."""
        self.complaints: list[str] = []
        """What Ray has said of faults that the user can mend, such as a lack of memory."""
        self._timeouts = timeouts
        self._owner = os.getpid()
        self._changed = threading.Condition()
        self._numbers = itertools.count()
        self._handles: set[int] = set()
        self._pending: dict[int, Callable[[Outcome], None]] = {}
        self._connected = False
        self._size: int | None = None
        self._ending: Abandoned | None = None  # the outcome of all calls, once lost or closed
        self._reading = True

        embedded, needs = where == EMBEDDED, needs_of(where)
        if needs.wait is not None:
            timeouts = replace(timeouts, any_worker=needs.wait)
        if embedded:  # Nobody else could use its CPUs.
            timeouts = replace(timeouts, idle=math.inf)
        self._gateway = GatewayProcess(embedded=embedded)
        self._channel = self._gateway.channel
        environment = embedded_worker_environment() if embedded else {}
        self._channel.send(
            Open(str(where), workers, needs, timeouts, environment | dict(variables))
        )
        HiddenThread(self._read)
        if not embedded:
            self._await_connection()

    def size(self) -> int:
        """The number of workers usable now. Waits for the end of start-up."""
        resume_threads()
        with self._changed:
            self._changed.wait_for(lambda: self._size is not None)
            return self._size or 0

    def share(self, data: ReadableBuffer) -> int:
        """Copy the bytes of `data` for calls to read, and return their handle."""
        snapshot = memoryview(memoryview(data).tobytes())
        with self._changed:
            handle = next(self._numbers)
            self._handles.add(handle)
            self._send(Share(handle, snapshot))
        return handle

    def release(self, handle: int) -> None:
        """Free shared data, once the calls already submitted are done with it."""
        with self._changed:
            if handle in self._handles:
                self._handles.remove(handle)
                self._send(Release(handle))

    def submit(self, call: RemoteCall, done: Callable[[Outcome], None]) -> int:
        """Queue a call, with its payload as it is now, and return its ticket.

        `done` is called exactly once, on the reader thread, and may use this cluster.
        """
        payload = memoryview(pickle.dumps(call.payload, protocol=5))
        with self._changed:
            if unknown := set(call.shared) - self._handles:
                raise ValueError(f"no data is shared under the handles {sorted(unknown)}")
            ticket = next(self._numbers)
            self._pending[ticket] = done
            self._send(Submit(ticket, call.function, payload, call.shared, call.deadline))
            if not self._reading:
                self._reading = True
                HiddenThread(self._abandon_pending)
        return ticket

    def cancel(self, ticket: int) -> None:
        """Drop a call, or set its stop flag. It ends as `Cancelled`, unless it has just ended."""
        with self._changed:
            if ticket in self._pending:
                self._send(Cancel(ticket))

    def advance(self, task: str, done: int, total: int | None) -> None:
        """Tell how far a loop or a sweep has got, which shows how many workers the rest can use."""
        with self._changed:
            self._send(Advanced(task, done, total))

    def close(self) -> None:
        """Abandon the pending calls, and return once no process or file of ours is left."""
        if os.getpid() != self._owner:  # a fork of the script is running its exit handlers
            return
        self._end("the cluster was closed", lost=False)
        if self._pending:
            resume_threads()
        self._gateway.stop()

    def _send(self, request: Request) -> None:
        if not self._ending:
            self._channel.send(request)

    def _await_connection(self) -> None:
        try:
            with self._changed:
                self._changed.wait_for(lambda: self._connected or self._ending)
            if not self._connected:
                raise RunnerError(self.lost)
        except BaseException:
            self.close()
            raise

    def _end(self, reason: str, *, lost: bool) -> None:
        with self._changed:
            if not self._ending:
                self._ending = Abandoned(reason)
                self.lost = reason if lost else None
                self._size = 0
                self._changed.notify_all()
                self._channel.hang_up()

    def _read(self) -> bool:
        try:
            for notice in self._channel.receive():
                self._hear(notice)
        except EOFError:
            if os.getpid() == self._owner:
                self._end(f"{_GATEWAY} has died", lost=True)
                self._abandon_pending()
                self._gateway.stop()
            return False
        seconds = self._timeouts.starting_gateway if self._size is None else self._timeouts.gateway
        if self._channel.silence >= seconds:
            self._end(f"{_GATEWAY} has been silent for {seconds:g} seconds", lost=True)
        return True

    def _hear(self, notice: Notice) -> None:
        if isinstance(notice, Done):
            self._deliver(notice.ticket, _unpickle(notice.outcome))
            return
        with self._changed:
            match notice:
                case Connected(process_group):
                    self._gateway.process_group = process_group
                    self._connected = True
                case Size(workers) if not self._ending:
                    self._size = workers
                case WorkerRefused(reason):
                    self.refused.append(reason)
                case Complaint(_, text):
                    self.complaints.append(f"Ray lost a worker: {text}")
                case Lost(reason):
                    self._end(reason, lost=True)
            self._changed.notify_all()

    def _deliver(self, ticket: int, outcome: Outcome) -> None:
        with self._changed:
            done = self._pending.pop(ticket)
        try:
            done(outcome)
        except Exception:
            # Nobody on this thread could be told, and the other calls must still end.
            self._end(f"handling a result failed:\n{traceback.format_exc()}", lost=True)

    def _abandon_pending(self) -> bool:
        assert self._ending
        while True:
            with self._changed:
                tickets = list(self._pending)
                if not tickets:
                    self._reading = False
                    return False
            for ticket in tickets:
                self._deliver(ticket, self._ending)


def _unpickle(outcome: Outcome) -> Outcome:
    match outcome:
        case Finished(Pickled() as value):
            try:
                return replace(outcome, value=value.load())
            except Exception:
                return Failed(traceback.format_exc())
        case _:
            return outcome
