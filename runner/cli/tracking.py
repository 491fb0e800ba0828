"""Passes a run's progress on: to its cluster's autoscaling, and to `runner status`."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from runner.atomic import replacing
from runner.coordinator.session.progress import Progress, Task

if TYPE_CHECKING:
    from runner.workers.cluster.client import Cluster

PROGRESS_FILE = "RUNNER_PROGRESS_FILE"
"""The variable that tells a detached job where `runner status` looks for its line of text."""
_SECONDS_APART = 0.5


class TrackedProgress(Progress):
    def __init__(self, cluster: "Cluster | None", file: str | None) -> None:
        super().__init__()
        self._cluster, self._file = cluster, file
        self._told_at = -math.inf

    @contextmanager
    def task(self, title: str, total: int | None, unit: str = "rounds") -> Iterator[Task]:
        if title not in self._tasks:
            self._tasks[title] = _TrackedTask(title, unit, self, visible=self._visible)
        before = self._told_at
        try:
            with super().task(title, total, unit) as task:
                yield task
        finally:
            if self._told_at != before:
                self._tell(title, 0, None, "")

    def note(self, title: str, done: int, total: int | None, unit: str) -> None:
        if (now := time.monotonic()) >= self._told_at + _SECONDS_APART:
            self._told_at = now
            share = f"/{total:,} {unit} ({100 * done // total}%)" if total else f" {unit}"
            self._tell(title, done, total, f"{title} {done:,}{share}")

    def _tell(self, title: str, done: int, total: int | None, line: str) -> None:
        if self._cluster:
            self._cluster.advance(title, done, total)
        if self._file:
            with suppress(OSError), replacing(self._file) as file:
                file.write(os.fsencode(line))


class _TrackedTask(Task):
    def __init__(self, title: str, unit: str, tracker: TrackedProgress, *, visible: bool) -> None:
        super().__init__(title, unit, visible=visible)
        self._tracker = tracker

    def update(self, *, done: int, workers: int, replays: int = 0) -> None:
        super().update(done=done, workers=workers, replays=replays)
        self._tracker.note(self._title, done, self._total, self._unit)
