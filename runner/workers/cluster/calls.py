"""A call to run on a cluster, its possible outcomes, and the cluster's timeouts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RemoteCall:
    """`function(payload, shared, stop)`, to be run on some worker, perhaps more than once.

    There, `shared` maps each handle to a read-only, 8-byte aligned `memoryview`, and `stop` is a
    `ctypes.c_int64` that turns non-zero when the result is no longer wanted.
    """

    function: str
    """Where a worker finds it, as "module:name"."""
    payload: object
    shared: tuple[int, ...] = ()
    deadline: float | None = None
    """Seconds of running after which the call is also tried elsewhere, and its worker is pinged.

    A function that holds the GIL for long would keep its worker from answering: give it none.
    """


@dataclass(frozen=True)
class Finished:
    """The function returned `value`, in process `pid` of the Ray node whose id is `node`."""

    value: object
    pid: int
    node: str


@dataclass(frozen=True)
class Failed:
    """The function raised, could not be found, or returned what cannot be pickled."""

    traceback: str


@dataclass(frozen=True)
class Cancelled:
    """The call was cancelled before its result came."""


@dataclass(frozen=True)
class Abandoned:
    """The cluster cannot run the call."""

    reason: str


Outcome = Finished | Failed | Cancelled | Abandoned


@dataclass(frozen=True)
class Timeouts:
    """How many seconds to wait for each thing before doing without it."""

    join: float = 6
    """For the head node to admit the gateway. The run then does not start."""
    ping: float = 10
    """For a worker's answer. It is then killed and replaced."""
    head: float = 15
    """For an answer from the head node. The cluster is then lost."""
    any_worker: float = 60
    """For a worker, while there is none. The cluster is then lost."""
    next_worker: float = 10
    """For one more of the first workers. Start-up is then over."""
    idle: float = 15
    """For a call that a worker could run. It is then released, within as long again."""
    gateway: float = 20
    """For a sign of life from the gateway's process. The cluster is then lost."""
    starting_gateway: float = 60
    """The same during start-up, when Ray holds the gateway's GIL for seconds on end."""
    ray: float = 120
    """For Ray to start, or for any call of it to return. The cluster is then lost."""
