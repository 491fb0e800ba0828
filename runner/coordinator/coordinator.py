"""The one object that a run's hooks report to. It imports nothing heavy until that is needed."""

import os
import threading
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import runner.cache  # noqa: F401 (it settles its folder before the script can move it)
from runner.coordinator.hooks.site import Site
from runner.coordinator.policy.pace import Forecast
from runner.coordinator.resuming import IDLE, Resumer
from runner.coordinator.session import observers
from runner.coordinator.session.budget import Budget
from runner.coordinator.session.progress import Progress, say
from runner.coordinator.session.settings import Settings
from runner.coordinator.session.tallies import LoopTally
from runner.coordinator.sources.rounds import Rounds
from runner.isolation import unseen
from runner.source import LoopSource, Sources

if TYPE_CHECKING:
    from runner.coordinator.executors.kernels.engine import Engine
    from runner.coordinator.session.checkpoints import Checkpoints
    from runner.workers.cluster.client import Cluster

__all__ = ["Coordinator", "Site"]

REPORT_VERSION = 1
_NOTEBOOKS = ("ipykernel", "IPython")
_REST_SECONDS = 0.25
"""How long a loop that was short goes unwatched."""


def _is_machinery(thread: threading.Thread) -> bool:
    """Whether the thread is a notebook's, and so runs none of the user's code."""
    module = getattr(getattr(thread, "_target", None) or type(thread), "__module__", None)
    return str(module).partition(".")[0] in _NOTEBOOKS


def _checkpoints(settings: Settings) -> "Checkpoints | None":
    if settings.checkpoint is None:
        return None
    from runner.coordinator.session.checkpoints import Checkpoints

    return Checkpoints(settings.checkpoint, settings.checkpoint_every)


def _resumers(coordinator: "Coordinator") -> Callable[[LoopSource, Rounds], Resumer]:
    if coordinator.checkpoints is None:
        return lambda loop, rounds: IDLE
    from runner.coordinator.resuming.catalogue import Catalogue
    from runner.coordinator.resuming.entries import SavingResumer

    return partial(SavingResumer, coordinator, Catalogue(coordinator.checkpoints))


def _cluster(settings: Settings) -> "Cluster | None":
    if settings.cluster is None:
        return None
    from runner.workers.cluster.client import Cluster

    return Cluster(settings.cluster, settings.workers, variables=settings.node_variables)


class Coordinator:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.hooks_loops = self.hooks_comprehensions = not settings.plain
        # Only the rounds of kernels are saved.
        self.eager = settings.eager or settings.checkpoint is not None
        self.sources = Sources()
        self.budget = None if settings.max_rounds is None else Budget(settings.max_rounds)
        self.progress = Progress()
        self.forecast = Forecast()
        self.engine: Engine | None = None
        self.resting: list[Site] = []
        with unseen():
            if self.hooks_loops:
                from runner.cpython.forking import child_handlers

                child_handlers()
            self.checkpoints = _checkpoints(settings)
            self.resumer = _resumers(self)
            """Makes one for each entry of a loop."""
            self.cluster = _cluster(settings)
        self._sites: list[Site] = []
        self.tallies: dict[tuple[str, int], LoopTally] = {}
        self._workers: Counter[int] = Counter()
        self.own_threads = set(threading.enumerate())
        self._woken = 0.0
        os.register_at_fork(after_in_child=self._unhook)

    def site(self, loop: LoopSource, make: Callable[..., Site] = Site) -> Site:
        self._sites.append(site := make(self, loop))
        return site

    def tally(self, file: str, line: int) -> LoopTally:
        if (file, line) not in self.tallies:
            self.tallies[file, line] = LoopTally(file, line, self._workers)
        return self.tallies[file, line]

    def leave_alone(self, file: str, line: int, reason: str) -> None:
        """Record a loop that the loader does not hook."""
        self.tally(file, line).reason = reason

    def count_worker(self, pid: int) -> None:
        self._workers[pid] += 1

    @property
    def is_compiling(self) -> bool:
        return self.engine is not None and self.engine.is_compiling

    def obstacle(self) -> str | None:
        """What keeps any loop from leaving Python just now."""
        if observed := observers.obstacle():
            return observed
        others = set(threading.enumerate()) - self.own_threads
        if not all(map(_is_machinery, others)) or observers.has_bare_threads():
            return "the script has other threads, which might use the loop's variables"
        return None

    def look_around(self, now: float) -> None:
        """Called now and then while Python runs a watched loop."""
        if now > self._woken + _REST_SECONDS:
            self._woken = now
            while self.resting:
                self.resting.pop().watch_again()

    def report(self) -> dict[str, object]:
        for site in self._sites:
            site.explain_absence()
        loops = [tally.entry() for tally in self.tallies.values() if tally.is_worth_reporting]
        workers = [{"pid": pid, "batches": count} for pid, count in self._workers.items()]
        return {"version": REPORT_VERSION, "loops": loops, "workers": workers}

    def close(self) -> None:
        """Stop every thread and process of the run."""
        self._unhook()
        if self.engine:
            self.engine.close()
        if self.cluster:
            for message in [*self.cluster.refused, *self.cluster.complaints]:
                say(message)
            self.cluster.close()

    def _unhook(self) -> None:
        self.resting.clear()
        for site in self._sites:
            site.close()
