"""A job that runs every point of a grid, and writes their rows in the grid's order."""

import itertools
import os
from collections.abc import Mapping, Sequence
from contextlib import closing

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.progress import say
from runner.spec.data.outputs import Outputs
from runner.spec.entry import EntryJob
from runner.spec.job import Job
from runner.spec.model import Swept
from runner.spec.sweep.ledger import Ledger
from runner.spec.sweep.loops import add_loops
from runner.spec.sweep.messages import Work
from runner.spec.sweep.parcel import pack
from runner.spec.sweep.pools import ClusterPool, LocalPool
from runner.spec.sweep.process import worker_environment
from runner.spec.sweep.reads import Read, Subject, Surroundings
from runner.spec.sweep.rows import join_streams
from runner.spec.sweep.saved import SavedPoints
from runner.spec.sweep.shipment import Named, gather_shipment
from runner.spec.sweep.vetting import Vetting
from runner.workers.cluster.numerics import pins

MOST_FAILURES_IN_A_ROW = 20
_UPDATE_SECONDS = 0.1
_INTERRUPTED = 130
_SALT_BYTES = 16


class SweepJob(Job):
    def __init__(self, job: EntryJob, axes: Mapping[str, Sequence[Swept]], named: Named) -> None:
        settings = job.settings
        if settings.cluster:
            settings = settings._replace(node_variables=tuple(pins(worker_environment()).items()))
        super().__init__(job.script, settings, job.files)
        self._job = job
        self._named = named
        self._outputs = job.outputs
        self._points = [
            dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())
        ]
        alone = job.settings._replace(workers=1, cluster=None, checkpoint=None)
        salt = os.urandom(_SALT_BYTES) if settings.cluster or settings.checkpoint else b""
        self._work = Work(job.script, job.entry, job.outputs.by_name, alone, salt)
        self._parcel = pack(job.keywords)
        self._shipment = gather_shipment(job.script, named) if settings.cluster else None
        self._ledger = Ledger(self._points)
        self._resumed = 0

    def run(self, coordinator: Coordinator) -> int:
        saved = self._resume(coordinator)
        interrupted = False
        try:
            pool, local = self._pools(coordinator)
            with closing(pool):
                self._spread(pool, local, coordinator, saved)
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
        saved = SavedPoints(coordinator.checkpoints, self._work, self._points, self._parcel)
        self._work = self._work._replace(salt=saved.salt)
        home = self._surroundings(self.script.folder)
        named = [Read(Subject.FILE, home.name_of(path)) for path in self._named.files]
        named += [Read(Subject.VARIABLE, name) for name in self._named.variables or ()]
        saved.restore(self._ledger, self._surroundings, named)
        self._resumed = len(self._ledger.answers)
        if self._resumed:
            say(f"resuming with {self._resumed:,} of {len(self._points):,} points finished")
        return saved

    def _surroundings(self, folder: str) -> Surroundings:
        """The surroundings of a worker on this machine, for a script in `folder`."""
        environment = worker_environment()
        path = [folder, *environment["PYTHONPATH"].split(os.pathsep)]
        return Surroundings(folder, path, environment, self._work.salt)

    def _pools(self, coordinator: Coordinator) -> tuple[LocalPool | ClusterPool, LocalPool]:
        """The pool that points go to, and the local pool. Without a cluster they are the same."""
        if coordinator.cluster is None:
            local = LocalPool(self._work, self._parcel, self.settings.workers)
            return local, local
        # The number of workers that was meant for a cluster could swamp this machine.
        local = LocalPool(self._work, self._parcel, None)
        shipped = self._work._replace(shipment=self._shipment)
        return ClusterPool(coordinator.cluster, shipped, self._parcel, local), local

    def _spread(
        self,
        pool: LocalPool | ClusterPool,
        local: LocalPool,
        coordinator: Coordinator,
        saved: SavedPoints | None,
    ) -> None:
        ledger, total = self._ledger, len(self._points)
        waiting = iter([place for place in range(total) if place not in ledger.answers])
        running = 0
        home = self._surroundings(self.script.folder)
        vetting = Vetting(home, names_variables=self._named.variables is not None)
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
                    if answer := vetting.accept(reply.answer):
                        running -= 1
                        ledger.add(reply.place, answer)
                        add_loops(answer.loops, coordinator)
                        coordinator.count_worker(reply.pid)
                    else:
                        local.submit(reply.place, self._points[reply.place])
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
