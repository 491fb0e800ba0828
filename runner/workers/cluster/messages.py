"""What the client and its gateway say to each other."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass

from runner.workers.cluster.address import WorkerNeeds
from runner.workers.cluster.calls import Outcome, Timeouts


@dataclass(frozen=True)
class Open:
    """The first message: which cluster to start or join."""

    where: str
    workers: int | None
    needs: WorkerNeeds
    timeouts: Timeouts
    worker_environment: dict[str, str]


@dataclass(frozen=True)
class Share:
    handle: int
    data: memoryview


@dataclass(frozen=True)
class Release:
    handle: int


@dataclass(frozen=True)
class Submit:
    """A call, with its payload pickled: only a worker need be able to load it."""

    ticket: int
    function: str
    payload: memoryview
    shared: tuple[int, ...]
    deadline: float | None


@dataclass(frozen=True)
class Cancel:
    ticket: int


@dataclass(frozen=True)
class Advanced:
    """How many rounds of a loop, or points of a sweep, are done."""

    task: str
    done: int
    total: int | None


Request = Share | Release | Submit | Cancel | Advanced


@dataclass(frozen=True)
class Connected:
    """The gateway has reached the head node. It and all that it started are in `process_group`."""

    process_group: int


@dataclass(frozen=True)
class Size:
    """The number of usable workers has changed. The first of these ends start-up."""

    workers: int


@dataclass(frozen=True)
class WorkerRefused:
    reason: str


@dataclass(frozen=True)
class Complaint:
    """Ray's own words for a fault that the user can mend. The first of each `kind` is shown."""

    kind: str
    text: str


@dataclass(frozen=True)
class Pulse:
    """A heartbeat, which shows that the gateway is not frozen."""


@dataclass(frozen=True)
class Done:
    """The end of a call. The value of a `Finished` is still `Pickled`."""

    ticket: int
    outcome: Outcome


@dataclass(frozen=True)
class Lost:
    """The last notice: nothing more can be run."""

    reason: str


Notice = Connected | Size | WorkerRefused | Complaint | Pulse | Done | Lost


@dataclass(frozen=True)
class Pickled:
    """A result as its worker pickled it, with its large buffers kept apart from the stream."""

    stream: memoryview
    buffers: Sequence[memoryview]

    def load(self) -> object:
        return pickle.loads(self.stream, buffers=self.buffers)
