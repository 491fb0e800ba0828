"""What really ran, counted for the report."""

from collections import Counter
from typing import Self

from runner.reasons import Reason

_COUNTS = (
    *("batched", "scalar", "python", "in_python_batches", "in_managed_code"),
    *("in_managed_batches", "in_strips"),
    *("merged", "replayed", "seconds", "bytes_returned"),
)


class LoopTally:
    def __init__(self, file: str, line: int) -> None:
        self.file, self.line = file, line
        self.batched = self.scalar = self.python = 0
        self.in_python_batches = 0
        """Those of Python's rounds that ran in workers."""
        self.in_managed_code = self.in_managed_batches = 0
        """Those of the compiled rounds that no kernel ran, and those of them that were batched."""
        self.in_strips = 0
        """Those of the batched rounds that ran in place, on a team of threads."""
        self.resumed = 0
        """Rounds that a checkpoint made needless."""
        self.merged = self.replayed = self.bytes_returned = 0
        self.workers: Counter[int] = Counter()
        """Its merged batches, by process."""
        self.seconds = 0.0
        """From entering the loop to leaving it, with the loops inside."""
        self.lanes = 1
        self.roles: tuple[tuple[str, str], ...] = ()
        self.notes: dict[str, object] = {}
        self.reason: Reason | None = None
        """What keeps it from a faster kernel, or from any."""
        self.managed_reason: Reason | None = None
        """What keeps it, or some of its rounds, from managed code."""
        self.serial_reason: Reason | None = None
        """What keeps it from Python batches."""
        self.local_reason: str | None = None
        """What keeps its Python batches from the cluster."""
        self.failure: str | None = None
        """The traceback, if runner itself failed on the loop."""

    def merged_batch(self, pid: int) -> None:
        self.merged += 1
        self.workers[pid] += 1

    def take(self) -> Self:
        """A copy for another process to `add`. This one counts from nothing again."""
        taken = type(self)(self.file, self.line)
        nothing = {name: getattr(taken, name) for name in _COUNTS}
        vars(taken).update(vars(self), workers=Counter())
        vars(self).update(nothing)
        return taken

    def add(self, other: Self) -> None:
        """Add the other's counts. Lanes, roles and reason come from a tally that was compiled."""
        if other.is_compiled or not self.is_compiled:
            self.lanes, self.roles, self.notes = other.lanes, other.roles, other.notes
            self.reason = other.reason
        self.serial_reason = self.serial_reason or other.serial_reason
        self.managed_reason = self.managed_reason or other.managed_reason
        self.failure = self.failure or other.failure
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))

    @property
    def is_compiled(self) -> bool:
        return bool(self.batched or self.scalar)

    @property
    def is_worth_reporting(self) -> bool:
        return bool(self.is_compiled or self.python or self.resumed or self.reason)

    def entry(self) -> dict[str, object]:
        return {
            "file": self.file,
            "line": self.line,
            "lanes": self.lanes,
            "reason": self.reason and str(self.reason),
            "managed_reason": self.managed_reason and str(self.managed_reason),
            "serial_reason": self.serial_reason and str(self.serial_reason),
            "local_reason": self.local_reason,
            "rounds": {"batched": self.batched, "scalar": self.scalar, "python": self.python},
            "in_python_batches": self.in_python_batches,
            "in_managed_code": self.in_managed_code,
            "in_strips": self.in_strips,
            "batches": {"merged": self.merged, "replayed": self.replayed},
            "resumed": self.resumed,
            "seconds": self.seconds,
            "roles": [{"name": name, "role": role} for name, role in self.roles],
            "bytes_returned": self.bytes_returned,
            "passes": self.notes,
            "failure": self.failure,
        }
