"""A job that runs every point of a grid, and writes their rows in the grid's order."""

import hashlib
import itertools
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.progress import say
from runner.spec.complaints import about
from runner.spec.data.outputs import Outputs
from runner.spec.entry import EntryJob
from runner.spec.job import Job
from runner.spec.model import Swept
from runner.spec.sweep.ledger import Ledger, SavedPoints
from runner.spec.sweep.messages import Work
from runner.spec.sweep.modules import gather_modules
from runner.spec.sweep.parcel import pack
from runner.spec.sweep.pools import ClusterPool, LocalPool
from runner.spec.sweep.rows import join_streams, rows_depend_on

MOST_FAILURES_IN_A_ROW = 20
_UPDATE_SECONDS = 0.1
_INTERRUPTED = 130


class SweepJob(Job):
    def __init__(self, job: EntryJob, axes: Mapping[str, Sequence[Swept]]) -> None:
        super().__init__(job.script, job.settings, job.files)
        self._job = job
        self._outputs = job.outputs
        self._points = [
            dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
        ]
        alone = job.settings._replace(workers=1, cluster=None, checkpoint=None)
        self._work = Work(job.script, job.entry, job.outputs.by_name, alone)
        self._parcel = pack(job.keywords)
        with about("script"):
            needed = job.settings.cluster or job.settings.checkpoint
            self._modules = gather_modules(job.script.folder) if needed else {}
        self._ledger = Ledger(self._points)
        self._resumed = 0

    def run(self, coordinator: Coordinator) -> int:
        saved = self._resume(coordinator)
        interrupted = False
        try:
            with closing(self._pool(coordinator)) as pool:
                self._spread(pool, coordinator, saved)
        except KeyboardInterrupt:
            interrupted = True
        finally:
            if saved:
                saved.save(self._ledger)
        written = self._write()
        return _INTERRUPTED if interrupted else 0 if written else 1

    def sample(self) -> Job:
        """The first point alone, with nothing written."""
        say(
            f"running the first of the sweep's {len(self._points):,} points, and writing no outputs"
        )
        keywords = self._job.keywords | self._points[0]
        settings, entry = self._work.settings, self._work.entry
        return EntryJob(self.script, settings, self.files, entry, keywords, Outputs({}, ""))

    def report(self) -> dict[str, object]:
        finished = len(self._ledger.finished())
        counts = {
            "points": len(self._points),
            "finished": finished,
            "resumed": self._resumed,
            "failed": len(self._ledger.answers) - finished,
        }
        return {"sweep": counts}

    def _resume(self, coordinator: Coordinator) -> SavedPoints | None:
        if coordinator.checkpoints is None:
            return None
        name = f"sweep {os.path.basename(self.script.file)} {self._work.entry}"
        saved = SavedPoints(coordinator.checkpoints, name, self._fingerprint())
        saved.restore(self._ledger)
        self._resumed = len(self._ledger.answers)
        if self._resumed:
            say(f"resuming with {self._resumed:,} of {len(self._points):,} points finished")
        return saved

    def _fingerprint(self) -> str:
        """Covers all that runner gives to a point, and nothing of where the point runs."""
        work = self._work
        code = sys.version_info[:2], work.script.source, self._modules, work.entry
        outputs = {name: rows_depend_on(output) for name, output in work.outputs.items()}
        call = work.script.argv[1:], outputs, work.settings.max_rounds, self._points
        digest = hashlib.sha256(ascii((code, call)).encode())
        digest.update(self._parcel)
        return digest.hexdigest()

    def _pool(self, coordinator: Coordinator) -> LocalPool | ClusterPool:
        if coordinator.cluster is None:
            return LocalPool(self._work, self._parcel, self.settings.workers)
        # The number of workers that was meant for a cluster could swamp this machine.
        local = LocalPool(self._work, self._parcel, None)
        shipped = self._work._replace(modules=self._modules)
        return ClusterPool(coordinator.cluster, shipped, self._parcel, local)

    def _spread(
        self, pool: LocalPool | ClusterPool, coordinator: Coordinator, saved: SavedPoints | None
    ) -> None:
        ledger, total = self._ledger, len(self._points)
        waiting = iter([place for place in range(total) if place not in ledger.answers])
        running = 0
        with coordinator.progress.task("sweep", total, "points") as task:
            while True:
                while ledger.show_next():
                    if ledger.failures_in_a_row == MOST_FAILURES_IN_A_ROW:
                        say(f"giving up after {MOST_FAILURES_IN_A_ROW} failed points in a row")
                        return
                if len(ledger.answers) == total:
                    return
                # Enough that no worker waits for us, and that one which joins finds work.
                for place in itertools.islice(waiting, max(0, 4 * pool.size() + 4 - running)):
                    pool.submit(place, self._points[place])
                    running += 1
                if reply := pool.receive(_UPDATE_SECONDS):
                    running -= 1
                    ledger.answers[reply.place] = reply.answer
                    coordinator.count_worker(reply.pid)
                if saved:
                    saved.save_if_due(ledger)
                task.update(done=len(ledger.answers), workers=pool.size())

    def _write(self) -> bool:
        answers = self._ledger.finished().values()
        complete = len(answers) == len(self._points)
        if not complete:
            say(f"only {len(answers):,} of {len(self._points):,} points finished")
        names = list(self._work.outputs)
        return bool(answers) and self._outputs.write(
            lambda name: join_streams(
                (answer.tables[names.index(name)] for answer in answers), self._work.outputs[name]
            ),
            complete=complete,
        )
