"""Work that runs beside the script, in a fork that sees the script's values as they were."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, Generic, TypeVar

from runner.hidden.channel import Channel
from runner.hidden.processes import ForkedProcess
from runner.hidden.status import FROZEN_SECONDS, FreezeWatch

T = TypeVar("T")

_POLL_SECONDS = 0.05
_BETWEEN_LOOKS = 0.002
"""A look takes some 20 microseconds, and a short loop would take one at every entry."""
_NICENESS, _NICENESS_BEHIND = 5, 7
"""Jobs must not take the script's own core. One in the queue gets a fifth of the one before it."""
_NICENESS_AT_LEISURE = 15
"""One that is not urgent must not slow workers either."""
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
"""A compiler keeps most of what it makes."""
_LAST_SECONDS = 30
"""How long a job may outlive the script."""


class JobFailed(Exception):
    """The message is the job's traceback, or says how its process ended."""


class SideJob(Generic[T]):
    """A function that runs in a fork. Its result is fetched on demand, so it needs no thread.

    If the script ends by itself, the job may finish what it writes to the cache, since a script
    that outruns it would do so every time. Otherwise it ends with the script.
    """

    _is_queued: bool

    def __init__(
        self, work: Callable[[], T], *, is_queued: bool = False, is_urgent: bool = True
    ) -> None:
        """Jobs in the queue end one after the other, so that the first is of use the sooner."""
        ahead = sum(job._is_queued and not job.wait() for job in [*UNFINISHED]) if is_queued else 0
        niceness = (_NICENESS if is_urgent else _NICENESS_AT_LEISURE) + _NICENESS_BEHIND * ahead
        self._is_queued, self._is_urgent, niceness = is_queued, is_urgent, min(niceness, 19)
        self._answer: tuple[T] | str | None = None
        self._next_look = 0.0
        try:
            self._process = ForkedProcess[None, tuple[T] | str](
                partial(_serve, work, niceness), _LAST_SECONDS
            )
        except OSError as error:
            self._answer = f"it could not be started: {error}"
        else:
            self._watch, self._watched = FreezeWatch(self._process.pid), monotonic()
            UNFINISHED.add(self)

    def wait(self, seconds: float = 0.0) -> bool:
        """Wait for up to about `seconds`, and return whether the job has ended."""
        if not seconds and self._answer is None:
            if (now := monotonic()) < self._next_look:
                return False
            self._next_look = now + _BETWEEN_LOOKS
        if self._answer is None and (answer := self._fetch(seconds)) is not None:
            self._answer = answer
            self._process.channel.hang_up()
            UNFINISHED.discard(self)
        return self._answer is not None

    def result(self) -> T:
        """Wait for the job's result. Raises JobFailed if it has none."""
        while not self.wait(_POLL_SECONDS):
            pass
        if isinstance(self._answer, tuple):
            return self._answer[0]
        raise JobFailed(self._answer)

    def _fetch(self, seconds: float) -> tuple[T] | str | None:
        try:
            for answer in self._process.channel.receive(seconds):
                return answer
        except EOFError:
            return "its process ended"
        if monotonic() > self._watched + FROZEN_SECONDS:
            self._watched = monotonic()
            if self._watch.is_frozen():
                self._process.send_signal(signal.SIGKILL)
                return "its process was frozen"
        return None

    def stand_back(self) -> None:
        if self._is_urgent:
            self._is_urgent = False
            _set_niceness(self._process.pid, _NICENESS_AT_LEISURE)

    def leave(self, *, may_finish: bool) -> None:
        if self._answer is not None:
            return
        if not may_finish:
            self._process.send_signal(signal.SIGKILL)
        self._process.channel.hang_up()
        UNFINISHED.discard(self)


UNFINISHED: set[SideJob[Any]] = set()
os.register_at_fork(after_in_child=lambda: UNFINISHED.clear())


def make_way() -> None:
    """Kernels are about to use every core, so no job is urgent any longer."""
    for job in [*UNFINISHED]:
        if not job.wait():
            job.stand_back()


@atexit.register
def _leave_all() -> None:
    for job in [*UNFINISHED]:
        job.leave(may_finish=getattr(sys, "last_type", None) is not KeyboardInterrupt)


def _serve(work: Callable[[], T], niceness: int, channel: Channel[tuple[T] | str, None]) -> None:
    gc.freeze()  # The script's garbage may have finalizers, which must run only once.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _let_go_of_descriptors()
    _set_niceness(os.getpid(), niceness)
    try:
        channel.send((work(),))
    except Exception:
        import traceback

        channel.send(traceback.format_exc())
    channel.flush(_LAST_SECONDS)


def _set_niceness(pid: int, niceness: int) -> None:
    """A fork has a session of its own, which Linux may schedule as a group with its own weight."""
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, max(niceness, os.getpriority(os.PRIO_PROCESS, pid)))
        with open(f"/proc/{pid}/autogroup", "w") as group:
            group.write(str(niceness))


def _let_go_of_descriptors() -> None:
    """Whoever reads the script's output would otherwise wait for this process too."""
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        os.dup2(nothing, descriptor)
