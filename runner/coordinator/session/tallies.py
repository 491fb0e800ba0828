"""What really ran, counted for the report."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class LoopTally:
    file: str
    line: int
    workers: Counter[int]
    """The run's merged batches, by process."""
    batched: int = 0
    scalar: int = 0
    python: int = 0
    resumed: int = 0
    """Rounds that a checkpoint made needless."""
    merged: int = 0
    replayed: int = 0
    lanes: int = 1
    reason: str | None = None
    seconds: float = 0.0
    """From entering the loop to leaving it, with the loops inside."""
    roles: tuple[tuple[str, str], ...] = ()
    bytes_returned: int = 0
    failure: str | None = None
    """The traceback, if runner itself failed on the loop."""
    notes: dict[str, object] = field(default_factory=dict)

    def merged_batch(self, rounds: int, pid: int) -> None:
        self.batched += rounds
        self.merged += 1
        self.workers[pid] += 1

    @property
    def is_worth_reporting(self) -> bool:
        return bool(self.batched or self.scalar or self.python or self.resumed or self.reason)

    def entry(self) -> dict[str, object]:
        return {
            "file": self.file,
            "line": self.line,
            "lanes": self.lanes,
            "reason": self.reason,
            "rounds": {"batched": self.batched, "scalar": self.scalar, "python": self.python},
            "batches": {"merged": self.merged, "replayed": self.replayed},
            "resumed": self.resumed,
            "seconds": self.seconds,
            "roles": [{"name": name, "role": role} for name, role in self.roles],
            "bytes_returned": self.bytes_returned,
            "passes": self.notes,
            "failure": self.failure,
        }
