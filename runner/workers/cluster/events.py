"""What the scheduler is told, and what it orders. Workers, calls and attempts are numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

from runner.workers.cluster.calls import Outcome
from runner.workers.cluster.messages import (
    Advanced,
    Cancel,
    Complaint,
    Done,
    Lost,
    Size,
    WorkerRefused,
)


@dataclass(frozen=True)
class Tick:
    """Time has passed. The scheduler has no other clock."""

    seconds: float


@dataclass(frozen=True)
class Census:
    """The head has listed the living nodes, with the workers that each has room for."""

    room: Mapping[str, int]
    is_full: bool = False
    """Whether every CPU is taken, by this job or by others."""


@dataclass(frozen=True)
class Arrived:
    """A hired worker has started, and is fit to run calls."""

    worker: int


@dataclass(frozen=True)
class Unfit:
    """A hired worker has started, and differs from the client. So would any on its node."""

    worker: int
    node: str
    reason: str


@dataclass(frozen=True)
class Answered:
    """A worker has answered its ping."""

    worker: int


@dataclass(frozen=True)
class Died:
    worker: int
    cause: str = ""
    """In Ray's words."""


@dataclass(frozen=True)
class RayPrinted:
    """Ray has printed something, such as why it cannot start a worker."""

    text: str


@dataclass(frozen=True)
class Submitted:
    ticket: int
    deadline: float | None


@dataclass(frozen=True)
class Returned:
    worker: int
    attempt: int
    outcome: Outcome


FromRay = Census | Arrived | Unfit | Answered | Died | RayPrinted | Complaint | Returned
Event = Tick | Submitted | Cancel | Advanced | FromRay


@dataclass(frozen=True)
class Hire:
    """Start a worker, on any node but those to avoid. An autoscaler sees one that waits."""

    worker: int
    avoid: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Dismiss:
    """Kill a worker, if it is not dead already."""

    worker: int


@dataclass(frozen=True)
class Ping:
    worker: int


@dataclass(frozen=True)
class RunAttempt:
    """Queue an attempt at a call. A worker runs its attempts one by one, in this order."""

    worker: int
    attempt: int
    ticket: int


@dataclass(frozen=True)
class Interrupt:
    """Set an attempt's stop flag. It will still return."""

    worker: int
    attempt: int


Order = (
    Hire | Dismiss | Ping | RunAttempt | Interrupt | Done | Size | WorkerRefused | Complaint | Lost
)
