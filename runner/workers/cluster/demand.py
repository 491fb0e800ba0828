"""Judge how many workers a run has work for, from its calls and its progress. No I/O."""

import math

from runner.workers.cluster.messages import Advanced

SECONDS_PER_WORKER = 10
"""A node takes at least this long to start, so a worker is asked for only with this much to do."""


class Demand:
    def __init__(self, period: float) -> None:
        """Workers that have had no call to run for a whole `period` are not kept."""
        self.most: int | None = None
        """The workers to keep. None if calls have had to wait, so that more would be of use."""
        self._period = period
        self._age = 0.0
        self._peak = 0
        self._busy = 0
        self._first: Advanced | None = None
        self._last: Advanced | None = None
        self._spent = 0.0
        """The seconds that all workers together have been busy since the first report."""

    def advance(self, progress: Advanced) -> None:
        last = self._last
        if last and last.task == progress.task and last.done <= progress.done:
            self._last = progress
        else:
            self._begin(progress)

    def observe(self, calls: int, workers: int) -> None:
        self._busy, self._peak = min(calls, workers), max(self._peak, calls)
        if calls > workers:
            self.most = None

    def tick(self, seconds: float) -> None:
        self._spent += seconds * self._busy
        self._age += seconds
        if self._age >= self._period:
            self.most, self._peak, self._age = self._peak, 0, 0
            if not self.most:
                self._begin(None)

    def useful(self) -> int:
        """The workers that the remaining rounds could keep busy, whether or not they exist."""
        first, last = self._first, self._last
        if first is None or last is None or last.total is None:
            # Work of unknown length is taken to be half done.
            return math.floor(self._spent / SECONDS_PER_WORKER)
        # Counting the rounds under way gives a pace even before a long one has ended.
        pace = self._spent / max(1, last.done - first.done + self._busy)
        left = last.total - last.done
        return min(left, math.floor(left * pace / SECONDS_PER_WORKER))

    def _begin(self, progress: Advanced | None) -> None:
        self._first = self._last = progress
        self._spent = 0.0
