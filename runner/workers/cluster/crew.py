"""Carry out the scheduler's orders on Ray actors, and report what comes of them as events."""

import os
import pickle
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import ray
import ray.cloudpickle
from ray.exceptions import ActorUnschedulableError, OutOfMemoryError, RuntimeEnvSetupError

from runner.workers.cluster import actor
from runner.workers.cluster.address import WorkerNeeds
from runner.workers.cluster.calls import Failed, Finished
from runner.workers.cluster.events import Answered, Arrived, Died, Event, Returned, Unfit
from runner.workers.cluster.fingerprint import differences, fingerprint
from runner.workers.cluster.messages import Complaint, Pickled
from runner.workers.cluster.quoting import one_line

T = TypeVar("T")

_MENDABLE = OutOfMemoryError, RuntimeEnvSetupError, ActorUnschedulableError
"""Errors that are shown to the user even if the job finishes without that worker."""


@dataclass(frozen=True)
class Errand:
    """A call as a worker takes it. Its references keep the shared data alive, even if released."""

    function: str
    payload: memoryview
    shared: "dict[int, ray.ObjectRef[memoryview]]"


@dataclass
class _Member:
    handle: Any
    pid: int = 0
    node: str = ""


class Crew:
    """No method waits for a worker. `report` is called later, on one of Ray's threads."""

    def __init__(
        self, needs: WorkerNeeds, environment: Mapping[str, str], report: Callable[[Event], None]
    ) -> None:
        ray.cloudpickle.register_pickle_by_value(actor)  # type: ignore[no-untyped-call]
        options: dict[str, Any] = {
            "num_cpus": needs.cpus,
            "memory": needs.memory,
            "concurrency_groups": {actor.CONTROL: 1},
        }
        self._actor = ray.remote(**options)(actor.Actor)
        self._environment = environment
        self._report = report
        self._fingerprint = fingerprint({**os.environ, **environment})
        self._members: dict[int, _Member] = {}

    def hire(self, worker: int, avoid: frozenset[str]) -> None:
        selector = {"ray.io/node-id": f"!in({','.join(avoid)})"} if avoid else None
        placed = self._actor.options(scheduling_strategy="SPREAD", label_selector=selector)
        member = self._members[worker] = _Member(placed.remote(self._environment))

        def judge(introduction: actor.Introduction) -> Event:
            host, member.pid, member.node, theirs = introduction
            if found := differences(self._fingerprint, theirs):
                reason = f"worker {member.pid} on {host}: {'; '.join(found)}"
                return Unfit(worker, member.node, reason)
            return Arrived(worker)

        self._await(worker, member.handle.introduce.remote(), judge)

    def dismiss(self, worker: int) -> None:
        ray.kill(self._members.pop(worker).handle)

    def ping(self, worker: int) -> None:
        self._await(worker, self._members[worker].handle.ping.remote(), lambda _: Answered(worker))

    def run(self, worker: int, attempt: int, errand: Errand) -> None:
        member = self._members[worker]

        def read(reply: actor.Reply) -> Event:
            if isinstance(reply, str):
                return Returned(worker, attempt, Failed(reply))
            stream, *buffers = (memoryview(part) for part in reply)
            value = Pickled(stream, buffers)
            return Returned(worker, attempt, Finished(value, member.pid, member.node))

        payload = pickle.PickleBuffer(errand.payload)
        reply = member.handle.run.remote(attempt, errand.function, payload, errand.shared)
        self._await(worker, reply, read)

    def stop(self, worker: int, attempt: int) -> None:
        self._members[worker].handle.stop.remote(attempt)

    def _await(self, worker: int, reply: "ray.ObjectRef[T]", read: Callable[[T], Event]) -> None:
        def report(future: Future[T]) -> None:
            # The actor's methods never raise, so any error means that Ray has lost the worker.
            if (error := future.exception()) is None:
                self._report(read(future.result()))
                return
            if isinstance(error, _MENDABLE):
                self._report(Complaint(type(error).__name__, one_line(str(error))))
            self._report(Died(worker, one_line(str(error))))

        reply.future().add_done_callback(report)
