"""A job that runs those points of a grid that are not in the store, and writes all the results."""

import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import closing

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.progress import say
from runner.coordinator.session.settings import Settings
from runner.errors import RunnerError
from runner.spec.job import Job, SweepFlags
from runner.spec.sweep.findings import Finding, take_stored, what_would_run
from runner.spec.sweep.format_1 import points_of_format_1
from runner.spec.sweep.kinds import SweepKind
from runner.spec.sweep.ledger import Ledger
from runner.spec.sweep.loops import add_loops
from runner.spec.sweep.messages import Answer
from runner.spec.sweep.parcel import pack
from runner.spec.sweep.pools import ClusterPool, LocalPool, Overheard
from runner.spec.sweep.process import worker_environment
from runner.spec.sweep.reads import Surroundings
from runner.spec.sweep.reuse import Reuse
from runner.spec.sweep.shipment import Named, gather_shipment
from runner.spec.sweep.showing import Showing, print_lines
from runner.spec.sweep.store import PointStore, own_folder
from runner.spec.sweep.vetting import Vetting
from runner.workers.cluster.numerics import pins

MOST_FAILURES_IN_A_ROW = 20
_UPDATE_SECONDS = 0.1
_WORTH_STORING_SECONDS = 5
_INTERRUPTED = 130
_SALT_BYTES = 16


class SweepJob(Job):
    def __init__(
        self,
        kind: SweepKind,
        settings: Settings,
        files: dict[str, str],
        named: Named,
        flags: SweepFlags,
        store: str | bool | None,
    ) -> None:
        """`store` is the folder for points if there is no checkpoint, or the spec's word on it."""
        if flags.dry_run:
            settings = settings._replace(cluster=None)
        if settings.cluster:
            settings = settings._replace(node_variables=tuple(pins(worker_environment()).items()))
        super().__init__(kind.work.script, settings, files)
        self._kind, self._grid, self._named, self._flags = kind, kind.grid, named, flags
        self._is_script = kind.work.entry is None
        self._store_folder = store if isinstance(store, str) and not settings.plain else None
        self._suggests_store = store is None and not (settings.checkpoint or settings.plain)
        salt = os.urandom(_SALT_BYTES) if settings.cluster else b""
        self._work = kind.work._replace(
            salt=salt, is_followed=kind.work.is_followed or flags.follow
        )
        self._parcel = pack({**kind.params, **kind.inputs})
        self._shipment = gather_shipment(self.script, named) if settings.cluster else None
        self._ledger = Ledger(self._grid.size)
        self._showing = Showing(
            self._grid,
            lambda number: self.command_for_point(number),
            echoes=not self._is_script,
            follows=flags.follow,
        )
        self._store: PointStore | None = None
        self._reuse: Reuse | None = None
        self._resumed = 0

    def run(self, coordinator: Coordinator) -> int:
        interrupted = False
        try:
            self._open_store(coordinator)
            if self._flags.dry_run:
                print_lines(
                    what_would_run(self._findings(coordinator), self._grid, self._why_anew())
                )
                return 0
            self._resume(coordinator)
            pool, local = self._pools(coordinator)
            with closing(pool):
                self._spread(pool, local, coordinator)
        except KeyboardInterrupt:
            interrupted = True
            self._showing.show_waiting_failures(self._ledger)
        except RunnerError as error:
            say(str(error))
        finally:
            if self._store:
                self._store.close()
        if self._flags.dry_run:
            return _INTERRUPTED if interrupted else 1
        if not (is_whole := self._ledger.finished == self._grid.size):
            say(f"only {self._ledger.finished:,} of {self._grid.size:,} points finished")
        is_written = self._kind.write(self._ledger)
        return _INTERRUPTED if interrupted else 0 if is_written and is_whole else 1

    def sample(self) -> Job:
        """The first point alone, with nothing written."""
        say(f"running the first of the sweep's {self._grid.size:,} points, and writing no outputs")
        return self._kind.alone(0, self.files)

    def report(self) -> dict[str, object]:
        counts = {
            "points": self._grid.size,
            "finished": self._ledger.finished,
            "resumed": self._resumed,
            "failed": self._ledger.failed,
        }
        params = json.loads(json.dumps(self._kind.params, default=str), parse_constant=str)
        return {"sweep": counts, "params": params}

    def _open_store(self, coordinator: Coordinator) -> None:
        every, writes = self.settings.checkpoint_every, not self._flags.dry_run
        folder = coordinator.checkpoints
        if not folder and (own := self._store_folder) and (writes or os.path.isdir(own)):
            folder = own_folder(own, every)
        if folder:
            self._store = PointStore(folder, every, writes=writes)
            self._work = self._work._replace(salt=self._store.salt)
            self._reuse = Reuse(self._store, self._kind, self._named, self._surroundings)

    def _findings(self, coordinator: Coordinator) -> Iterator[Finding]:
        reuse = None if self._flags.rerun else self._reuse
        old: dict[int, Answer] = {}
        if reuse and (folder := coordinator.checkpoints):
            home = self._surroundings(self.script.folder)
            old = dict(points_of_format_1(folder, self._work, self._grid, self._parcel, home))
        for place, point in enumerate(self._grid):
            found = reuse.find(point) if reuse else frozenset()
            if reuse and place in old and not isinstance(found, Answer):
                reuse.add(point, found := old[place])
            yield place, found

    def _why_anew(self) -> str:
        if self._flags.rerun:
            return "--rerun"
        return "new" if self._store or self._store_folder else "this run has no store"

    def _resume(self, coordinator: Coordinator) -> None:
        if self._reuse:
            take_stored(self._findings(coordinator), self._enter)
        self._resumed = self._ledger.finished
        counts = f"{self._resumed:,} of {self._grid.size:,} points"
        if self._resumed and coordinator.checkpoints:
            say(f"resuming with {counts} finished")
        elif self._resumed:
            say(f"taking {counts} from the store; --rerun runs them again")
        if (first := next(self._ledger.waiting(), None)) is not None:
            self._kind.announce(first)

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
        self, pool: LocalPool | ClusterPool, local: LocalPool, coordinator: Coordinator
    ) -> None:
        ledger, total = self._ledger, self._grid.size
        waiting, running, began = ledger.waiting(), 0, time.monotonic()
        vetting = Vetting(
            self._surroundings(self.script.folder),
            names_variables=self._named.variables is not None,
            needs_written=self._is_script,
        )
        with coordinator.progress.task("sweep", total, "points") as task:
            while self._show_ended() and ledger.finished + ledger.failed < total:
                for place in itertools.islice(waiting, max(0, pool.room() - running)):
                    pool.submit(place, self._kind.given(place))
                    running += 1
                reply = pool.receive(_UPDATE_SECONDS)
                if isinstance(reply, Overheard):
                    self._kind.overhear(reply)
                    self._showing.overhear(reply)
                elif reply and (answer := vetting.accept(reply.answer)):
                    running -= 1
                    self._take_answer(reply.place, answer)
                    add_loops(answer.loops, coordinator)
                    coordinator.count_worker(reply.pid)
                elif reply:
                    local.submit(reply.place, self._kind.given(reply.place))
                if self._store:
                    self._store.save_if_due()
                elif self._suggests_store and time.monotonic() > began + _WORTH_STORING_SECONDS:
                    self._suggest_store()
                task.update(done=ledger.finished + ledger.failed, workers=pool.size())

    def _show_ended(self) -> bool:
        """Returns whether the sweep is to go on. A script's exit status may be a result."""
        while self._showing.show_next(self._ledger):
            may_give_up = not (self._is_script and self._ledger.finished)
            if may_give_up and self._showing.failures_in_a_row == MOST_FAILURES_IN_A_ROW:
                say(f"giving up after {MOST_FAILURES_IN_A_ROW} failed points in a row")
                return False
        return True

    def _take_answer(self, place: int, answer: Answer) -> None:
        if self._reuse:
            self._reuse.add(self._grid.point(place), answer)
        self._enter(place, answer)

    def _enter(self, place: int, answer: Answer) -> None:
        answer = self._kind.ended(place, answer)
        self._ledger.add(place, answer)
        self._showing.ended(place, answer)

    def _suggest_store(self) -> None:
        self._suggests_store = False
        if os.isatty(2):
            say("`store = true` in the spec would keep finished points for later runs")
