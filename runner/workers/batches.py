"""A batch, its effects, and the one way in which any worker runs it."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from runner.kernels.convention import BatchMemory, Flag, Frame, Kernel, Limits, Ran, run_kernel


@dataclass(eq=False)
class Batch:
    start: int
    stop: int
    frame: Frame
    """Afterwards it holds the partials, and the length of each buffer."""
    memory: BatchMemory
    flag: Flag = field(default_factory=Flag)
    ticket: int = 0
    """The workers' own name for it."""


class Effects(NamedTuple):
    """What became of a batch, besides what is in its frame and its memory."""

    ran: Ran
    seconds: float
    pid: int


Done = Callable[[Batch, Effects | None], None]
"""Called once for each batch, on any thread. None if the batch was cancelled or cannot be run."""


class Workers(Protocol):
    """Somewhere to run the batches of one entry of a loop."""

    bytes_returned: int
    trouble: str | None
    """Why a batch could not be run, if one could not."""

    @property
    def batch_seconds(self) -> float:
        """How long a batch should take, for the cost of handing it over to be small."""

    @property
    def count(self) -> int: ...

    def publish(self, *, urgent: bool) -> bool:
        """Let later batches see the heap as it is, if that is cheap or urgent. Tells whether."""

    def submit(self, batch: Batch, done: Done) -> None: ...

    def cancel(self, batch: Batch) -> None: ...

    def close(self) -> None: ...


def run_batch(kernel: Kernel, base: int, frame: Frame, flag: int, limits: Limits) -> Effects:
    began = time.perf_counter()
    ran = run_kernel(kernel, base, frame, flag, limits)
    return Effects(ran, time.perf_counter() - began, os.getpid())
