"""A batch, its effects, and the one way in which any worker runs it."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from runner.kernels.convention import (
    BatchMemory,
    Flag,
    Frame,
    Kernels,
    Limits,
    Ran,
    batch_kernel,
    run_kernel,
)
from runner.workers.place import Place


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


class KernelPlace(Place[Batch, Effects], Protocol):
    def publish(self, *, urgent: bool) -> bool:
        """Let later batches see the heap as it is, if that is cheap or urgent. Tells whether."""


def run_batch(kernels: Kernels, base: int, frame: Frame, flag: int, limits: Limits) -> Effects:
    began = time.perf_counter()
    ran = run_kernel(batch_kernel(kernels, frame), base, frame, flag, limits)
    return Effects(ran, time.perf_counter() - began, os.getpid())
