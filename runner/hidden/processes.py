"""Helper processes: modules of runner that run on their own, with a channel to their starter."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, Generic

from runner.hidden.channel import Channel, In, Out
from runner.hidden.segment import Segment
from runner.hidden.spawn import spawn_orphan
from runner.hidden.status import ProcessStatus, status_of


class HiddenProcess(Generic[Out, In]):
    """Runs a module, which calls `channel_to_starter`. Raises OSError if that cannot be started.

    Starting copies none of this process's memory, and does not wait for the module's imports.
    """

    def __init__(
        self, module: str, environment: Mapping[str, str], arguments: Sequence[str] = ()
    ) -> None:
        if sys.platform != "linux":
            raise OSError("helper processes need Linux")
        segment = Segment()
        command = [sys.executable, "-P", "-m", module, str(segment.number), *arguments]
        self.pid = pid = spawn_orphan(command, environment)
        self._starter = os.getpid()
        self._first_status = status_of(pid)
        # Unlike `status_of`, this takes no descriptor, and so suits a hidden thread.
        self.channel = Channel[Out, In](segment, lambda: os.path.exists(f"/proc/{pid}/exe"))

    def status(self) -> ProcessStatus | None:
        """None if it has ended, and in a fork of its starter, which has no say over it."""
        first, now = self._first_status, status_of(self.pid)
        is_ours = first and now and first.birth == now.birth and os.getpid() == self._starter
        return now if is_ours else None

    def send_signal(self, number: int) -> None:
        if self.status():
            with suppress(OSError):
                os.kill(self.pid, number)

    def wait(self, seconds: float) -> bool:
        """Says whether it has ended in that time."""
        give_up = monotonic() + seconds
        while self.status():
            if monotonic() > give_up:
                return False
            sleep(0.001)
        return True


def channel_to_starter() -> Channel[Any, Any]:
    """In a helper, whose own arguments follow in `sys.argv[2:]`. A fork cannot use the channel."""
    return Channel(Segment(int(sys.argv[1])))
