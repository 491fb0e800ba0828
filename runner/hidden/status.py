"""What the system says of a process: whether it has ended, and whether it is frozen."""

from typing import NamedTuple

FROZEN_SECONDS = 5.0
"""How long a process may stay stopped before it is given up."""


class ProcessStatus(NamedTuple):
    is_stopped: bool
    """Stopped by a signal such as SIGSTOP. A stop by a debugger does not count."""
    cpu_ticks: int
    birth: int
    """Its start time, which distinguishes it from a later process with the same pid."""


def status_of(pid: int) -> ProcessStatus | None:
    """None if the process has ended."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            state, *fields = file.read().rpartition(b")")[2].split()
    except (OSError, ValueError):
        return None
    if state in b"ZX":
        return None
    return ProcessStatus(state == b"T", int(fields[10]) + int(fields[11]), int(fields[18]))


class FreezeWatch:
    """Tells a stopped process from one that computes, sleeps, waits, or is only being throttled."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._last: ProcessStatus | None = None

    def is_frozen(self) -> bool:
        """To be asked every `FROZEN_SECONDS`: has it been stopped ever since the last time?"""
        before, self._last = self._last, status_of(self._pid)
        return before is not None and before.is_stopped and before == self._last
