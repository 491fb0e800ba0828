"""The one object that a run's hooks report to: a session, and the sites of its loops."""

import os
import threading
from collections import Counter
from collections.abc import Callable
from time import perf_counter
from typing import Any

from runner.coordinator.hooks.calls import RecursionSite
from runner.coordinator.hooks.main_block import BlockSite
from runner.coordinator.hooks.site import Site
from runner.coordinator.resuming.choosing import Resumers
from runner.coordinator.session.session import Session
from runner.coordinator.session.settings import Settings
from runner.cpython.forking import child_handlers
from runner.isolation import unseen
from runner.reasons import Reason
from runner.source import LoopSource

REPORT_VERSION = 1


class Coordinator(Session):
    def __init__(
        self, settings: Settings, *, reports: bool = True, clock: Callable[[], float] = perf_counter
    ) -> None:
        super().__init__(settings, reports=reports, clock=clock)
        self.hooks_loops = self.hooks_comprehensions = not settings.plain
        self.hooks_main_block = False
        """Set by whoever knows that the process ends with the script, and reads nothing of it."""
        self._sites: list[Site | RecursionSite | BlockSite] = []
        self._other_batches: Counter[int] = Counter()
        self.service(Resumers)  # It says at once which checkpoints are of no use.
        if self.hooks_loops:
            child_handlers()  # Finding them walks the heap, which is still small.
        os.register_at_fork(after_in_child=self._after_fork)

    def site(self, loop: LoopSource, make: Callable[..., Any] = Site) -> Any:
        self._sites.append(site := make(self, loop))
        self.recipes[id(site)] = loop, make
        return site

    def leave_alone(self, file: str, line: int, reason: Reason) -> None:
        """Record a loop that the loader does not hook."""
        self.tally(file, line).reason = reason

    def count_worker(self, pid: int) -> None:
        """The process has run a batch that is no loop's, such as a sweep's point."""
        self._other_batches[pid] += 1

    def sum_up(self) -> None:
        for site in self._sites:
            site.sum_up()

    def report(self) -> dict[str, object]:
        self.sum_up()
        tallies = self.tallies.values()
        loops = [tally.entry() for tally in tallies if tally.is_worth_reporting]
        batches = sum((tally.workers for tally in tallies), self._other_batches)
        workers = [{"pid": pid, "batches": count} for pid, count in batches.items()]
        return {"version": REPORT_VERSION, "loops": loops, "workers": workers}

    def close(self) -> None:
        for site in self._sites:
            site.remember()
        self._unhook()
        super().close()

    def _after_fork(self) -> None:
        if self.is_forking:
            self.is_forking = False
            self.become_worker()
        elif self.serves_decorator and not self.is_any_forking:
            self._begin_anew()
        else:
            self._unhook()

    def _begin_anew(self) -> None:
        """Let a fork of the script, such as a pool's worker, run its loops by itself."""
        with unseen():
            from runner.hidden.threads import abandon_threads
        abandon_threads()
        self.forget_parent()
        self.cleanups.clear()
        self.own_threads = {threading.current_thread()}
        for site in self._sites:
            site.begin_anew()

    def _unhook(self) -> None:
        self.resting.clear()
        for site in self._sites:
            site.close()
