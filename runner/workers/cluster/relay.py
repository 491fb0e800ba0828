"""The gateway's loop: feed requests and events to the scheduler, and pass its orders on."""

import contextlib
import pickle
import queue
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from typing import Any

import ray

from runner.workers.cluster.crew import Crew, Errand
from runner.workers.cluster.events import (
    Census,
    Dismiss,
    Event,
    Hire,
    Interrupt,
    Order,
    Ping,
    RayPrinted,
    RunAttempt,
    Submitted,
    Tick,
)
from runner.workers.cluster.messages import (
    Done,
    Lost,
    Notice,
    Open,
    Pulse,
    Release,
    Request,
    Share,
    Submit,
)
from runner.workers.cluster.quoting import Overhearing
from runner.workers.cluster.scheduler import Scheduler

_TICK_SECONDS = 0.05
_LONGEST_TICK = 0.5
_CENSUS_SECONDS = 0.5


class Relay:
    """WorkerNeeds a connection to Ray. Other threads reach it only through its inbox."""

    def __init__(self, opening: Open, inbox: queue.SimpleQueue[Request | Event]) -> None:
        self._inbox = inbox
        self._scheduler = Scheduler(opening.workers, opening.timeouts)
        self._needs = opening.needs
        self._crew = Crew(opening.needs, opening.worker_environment, inbox.put)
        self._shared: dict[int, ray.ObjectRef[Any]] = {}
        self._errands: dict[int, Errand] = {}

    def notices(self) -> Iterator[Notice]:
        """Run the cluster until it is lost, yielding what the client must be told, and a pulse."""
        sys.stdout = Overhearing(lambda text: self._inbox.put(RayPrinted(text)))
        threading.Thread(target=self._take_censuses, daemon=True).start()
        for item in self._items():
            if isinstance(item, Tick):
                yield Pulse()
            for order in self._accept(item):
                yield from self._obey(order)
                if isinstance(order, Lost):
                    return

    def _items(self) -> Iterator[Request | Event]:
        last_tick = time.monotonic()
        while True:
            with contextlib.suppress(queue.Empty):
                yield self._inbox.get(timeout=_TICK_SECONDS)
            if (elapsed := time.monotonic() - last_tick) >= _TICK_SECONDS:
                last_tick += elapsed
                # Time in which this loop was stalled does not count against any worker.
                yield Tick(min(elapsed, _LONGEST_TICK))

    def _accept(self, item: Request | Event) -> list[Order]:
        match item:
            case Share(handle, data):
                self._shared[handle] = ray.put(pickle.PickleBuffer(data))
                return []
            case Release(handle):
                del self._shared[handle]
                return []
            case Submit(ticket, function, payload, handles, deadline):
                shared = {handle: self._shared[handle] for handle in handles}
                self._errands[ticket] = Errand(function, payload, shared)
                return self._scheduler.handle(Submitted(ticket, deadline))
            case _:
                return self._scheduler.handle(item)

    def _obey(self, order: Order) -> Iterator[Notice]:
        match order:
            case Hire(worker, avoid):
                self._crew.hire(worker, avoid)
            case Dismiss(worker):
                self._crew.dismiss(worker)
            case Ping(worker):
                self._crew.ping(worker)
            case RunAttempt(worker, attempt, ticket):
                self._crew.run(worker, attempt, self._errands[ticket])
            case Interrupt(worker, attempt):
                self._crew.stop(worker, attempt)
            case Done(ticket):
                del self._errands[ticket]
                yield order
            case _:
                yield order

    def _take_censuses(self) -> None:
        while True:
            # A dead head makes this hang or raise. Either way the scheduler notices the silence.
            with contextlib.suppress(Exception):
                nodes = ray.nodes()  # type: ignore[no-untyped-call]
                living = [node for node in nodes if node["Alive"]]
                room = {node["NodeID"]: self._room_in(node["Resources"]) for node in living}
                free = ray.available_resources()
                self._inbox.put(Census(room, is_full=not self._room_in(free)))
            time.sleep(_CENSUS_SECONDS)

    def _room_in(self, resources: Mapping[str, float]) -> int:
        each = {"CPU": self._needs.cpus, "memory": self._needs.memory}
        return int(min(resources.get(name, 0) // need for name, need in each.items() if need))
