"""Helper processes, each with a channel to its starter: new programs, and forks of this one."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, Generic

from runner.hidden.channel import Channel, In, Out
from runner.hidden.forks import fork_orphan
from runner.hidden.segment import Segment
from runner.hidden.spawn import spawn_orphan
from runner.hidden.status import FROZEN_SECONDS, ProcessStatus, status_of
from runner.hidden.threads import HiddenThread

_LOOK_SECONDS = 0.1


class _StartedProcess(Generic[Out, In]):
    def __init__(self, pid: int, segment: Segment) -> None:
        self.pid = pid
        self._starter = os.getpid()
        self._first_status = status_of(pid)
        # Unlike `status_of`, this takes no descriptor, and so suits a hidden thread.
        self.channel = Channel[Out, In](segment, lambda: os.path.exists(f"/proc/{pid}/exe"))

    def status(self) -> ProcessStatus | None:
        """None if the helper has ended, or if this process is a fork of the one that started it."""
        first, now = self._first_status, status_of(self.pid)
        is_ours = first and now and first.birth == now.birth and os.getpid() == self._starter
        return now if is_ours else None

    def send_signal(self, number: int) -> None:
        if self.status():
            with suppress(OSError):
                os.kill(self.pid, number)

    def wait(self, seconds: float) -> bool:
        """Wait for up to `seconds`, and return whether the helper has ended."""
        give_up = monotonic() + seconds
        while self.status():
            if monotonic() > give_up:
                return False
            sleep(0.001)
        return True


class HiddenProcess(_StartedProcess[Out, In]):
    """Runs a module, which calls `channel_to_starter`. Raises OSError if that cannot be started.

    Starting copies none of this process's memory, and does not wait for the module's imports.
    """

    def __init__(
        self, module: str, environment: Mapping[str, str], arguments: Sequence[str] = ()
    ) -> None:
        segment = _new_segment()
        command = [sys.executable, "-P", "-m", module, str(segment.number), *arguments]
        super().__init__(spawn_orphan(command, environment), segment)


class ForkedProcess(_StartedProcess[Out, In]):
    """Calls `serve` in a copy of this process. Raises OSError if there can be none.

    The copy ends with its starter, or `last_seconds` after the channel was hung up.
    """

    def __init__(self, serve: Callable[[Channel[In, Out]], None], last_seconds: float = 0) -> None:
        segment = _new_segment()

        def job() -> None:
            end = Segment(segment.number)
            HiddenThread(lambda: _watch_starter(end, last_seconds))
            serve(Channel(end))

        fork_orphan(job)
        give_up = monotonic() + FROZEN_SECONDS
        while not segment.is_joined:
            if monotonic() > give_up:
                segment.hang_up()
                raise OSError("a fork did not start")
            sleep(0.0002)
        super().__init__(segment.second_pid, segment)


def _new_segment() -> Segment:
    if sys.platform != "linux":
        raise OSError("helper processes need Linux")
    return Segment()


def _watch_starter(segment: Segment, last_seconds: float) -> bool:
    """One step of the thread that ends a fork once its starter has died or hung up."""
    sleep(_LOOK_SECONDS)
    if not segment.is_open:
        sleep(last_seconds)
    elif not segment.is_deserted:
        return True
    os._exit(0)


def channel_to_starter() -> Channel[Any, Any]:
    """In a helper, whose own arguments follow in `sys.argv[2:]`. A fork cannot use the channel."""
    return Channel(Segment(int(sys.argv[1])))
