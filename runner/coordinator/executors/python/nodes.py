"""Python batches on a cluster's nodes, with forks here to check them and to fall back on."""

import os
import pickle
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from runner.coordinator.executors.messages import RoundsAnswer, RoundsRequest
from runner.coordinator.executors.python.comparing import are_alike
from runner.coordinator.executors.python.copies.cargo import Cargo, CargoLabel
from runner.coordinator.executors.python.copies.libraries import numpy_pins
from runner.coordinator.session.session import Session
from runner.coordinator.session.settings import Settings
from runner.cpython.hashing import hash_seed
from runner.isolation import clean_environment
from runner.python_batches import quick
from runner.workers.cluster.calls import Abandoned, Failed, Finished, Outcome, RemoteCall
from runner.workers.cluster.client import Cluster
from runner.workers.forks import ForkPlace
from runner.workers.hosts import HostCall
from runner.workers.remote import batch_seconds_for, deadline_after

_HOST = "runner.coordinator.host"
_ALWAYS_SENT = (
    *("TZ", "LANG", "LC_ALL", "LC_CTYPE", "PYTHONUTF8", "PYTHONOPTIMIZE"),
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS"),
)

Done = Callable[[RoundsRequest, RoundsAnswer | None], None]


class Manifest(NamedTuple):
    label: CargoLabel
    settings: Settings
    reports: bool
    folder: str
    files: dict[str, bytes]


@dataclass(eq=False)
class _NodeErrand:
    batch: RoundsRequest
    done: Done
    ticket: int | None = None
    local: RoundsRequest | None = None
    """What a fork here has been asked in its place."""


class ClusterPlace:
    """A node's answers count once one of them has agreed with a fork's.

    A batch that stops on a node runs in a fork too, since the copy may be what stopped it.
    """

    def __init__(
        self,
        session: Session,
        cluster: Cluster,
        cargo: Cargo,
        forks: ForkPlace[RoundsRequest, RoundsAnswer],
        on_leaving: Callable[[str], None],
    ) -> None:
        """`on_leaving` is told why, if the other batches have to run here."""
        self.bytes_returned = 0
        self._session, self._cluster, self._cargo, self._forks = session, cluster, cargo, forks
        self._on_leaving = on_leaving
        self._variables = _variables(session.settings)
        self._load = (
            cluster.share(pickle.dumps(_manifest(session, cargo))),
            cluster.share(cargo.data),
        )
        self._lock = threading.Lock()
        self._errands: dict[int, _NodeErrand] = {}
        self._chores = deque[Callable[[], None]]()
        """For the script's thread."""
        self._proven: set[str] = set()
        self._has_left, self._longest = False, 0.0

    @property
    def trouble(self) -> str | None:
        return self._forks.trouble

    @property
    def count(self) -> int:
        return self._forks.count if self._has_left else max(1, self._cluster.size())

    @property
    def batch_seconds(self) -> float:
        return batch_seconds_for(self.count)

    def submit(self, batch: RoundsRequest, done: Done) -> None:
        errand = self._errands[id(batch)] = _NodeErrand(batch, done)
        if self._has_left:
            self._run_here(errand)
            return
        payload = HostCall(_HOST, self._variables, self._load, batch)
        call = RemoteCall(
            "runner.workers.hosts:run", payload, self._load, deadline_after(self._longest)
        )
        errand.ticket = self._cluster.submit(call, partial(self._hear, errand))

    def tend(self) -> None:
        while self._chores:
            self._chores.popleft()()
        self._forks.tend()

    def leave(self, reason: str) -> None:
        if not self._has_left:
            self._has_left = True
            self._on_leaving(reason)

    def cancel(self, batch: RoundsRequest) -> None:
        if errand := self._errands.get(id(batch)):
            self._finish(errand, None)
            if errand.ticket is not None:
                self._cluster.cancel(errand.ticket)
            if errand.local:
                self._forks.cancel(errand.local)

    def close(self) -> None:
        errands, self._errands, self._has_left = list(self._errands.values()), {}, True
        for errand in errands:
            if errand.ticket is not None:
                self._cluster.cancel(errand.ticket)
        for handle in self._load:
            self._cluster.release(handle)
        self._forks.close()

    def _hear(self, errand: _NodeErrand, outcome: Outcome) -> None:
        match outcome:
            case Finished((RoundsAnswer() as answer, float(seconds)), pid, node):
                self._longest = max(self._longest, seconds)
                self.bytes_returned += len(answer.recording)
                starting = seconds - answer.seconds - answer.check_seconds
                answer = answer._replace(pid=pid, set_up_seconds=starting, is_foreign=True)
                if node in self._proven and answer.obstacle is None:
                    self._finish(errand, answer)
                else:
                    self._chores.append(partial(self._prove, errand, answer, node))
            case Finished():
                self._chores.append(partial(self._take_back, errand, "its process ended"))
            case Abandoned(reason) | Failed(reason):
                cause = reason.strip().rpartition("\n")[2]
                self._chores.append(partial(self._take_back, errand, cause))

    def _take_back(self, errand: _NodeErrand, cause: str) -> None:
        self._session.tell_of(cause)
        self._has_left |= self._cluster.lost is not None
        self._run_here(errand)

    def _run_here(self, errand: _NodeErrand) -> None:
        self._ask_fork(errand, errand.batch, partial(self._finish, errand))

    def _ask_fork(
        self,
        errand: _NodeErrand,
        request: RoundsRequest,
        then: Callable[[RoundsAnswer | None], None],
    ) -> None:
        if self._errands.get(id(errand.batch)) is errand:
            errand.local = request
            self._forks.submit(request, lambda _, answer: then(answer))

    def _prove(self, errand: _NodeErrand, theirs: RoundsAnswer, node: str) -> None:
        request = errand.batch
        if theirs.obstacle is None:
            request = request._replace(stop=request.start + theirs.positions)
        self._ask_fork(
            errand,
            request._replace(most_seconds=float("inf")),
            lambda ours: self._chores.append(partial(self._judge, errand, theirs, ours, node)),
        )

    def _judge(
        self, errand: _NodeErrand, theirs: RoundsAnswer, ours: RoundsAnswer | None, node: str
    ) -> None:
        if ours is None or ours.obstacle or ours.needs_care:
            self._finish(errand, ours)
        elif theirs.obstacle is None and self._agree(theirs, ours):
            self._proven.add(node)
            self._finish(errand, theirs)
        else:
            self.leave(str(theirs.obstacle or "a node's first results differ from this machine's"))
            self._finish(errand, ours._replace(set_up_seconds=theirs.set_up_seconds))

    def _agree(self, theirs: RoundsAnswer, ours: RoundsAnswer) -> bool:
        loads: Callable[[bytes], object] = self._cargo.identities.loads
        if ours.is_quick:
            loads = partial(quick.unpacked, loads=loads)
        try:
            return are_alike(loads(theirs.recording), loads(ours.recording))
        except Exception:
            return False

    def _finish(self, errand: _NodeErrand, answer: RoundsAnswer | None) -> None:
        with self._lock:
            if self._errands.get(id(errand.batch)) is not errand:
                return
            del self._errands[id(errand.batch)]
        errand.done(errand.batch, answer)


def _manifest(session: Session, cargo: Cargo) -> Manifest:
    settings = session.settings
    alone = settings._replace(workers=1, cluster=None, checkpoint=None, eager=session.rules.eager)
    files = {name: Path(name).read_bytes() for name in settings.sent_files if os.path.isfile(name)}
    return Manifest(cargo.label, alone, session.reports, os.getcwd(), files)


def _variables(settings: Settings) -> dict[str, str | None]:
    """Those that the spec names, that the script has set, and that decide how libraries work."""
    before = clean_environment()
    changed = [name for name, value in os.environ.items() if before.get(name) != value]
    names = {*settings.sent_variables, *changed, *_ALWAYS_SENT} - {"PYTHONPATH"}
    variables = {name: os.environ.get(name) for name in sorted(names)}
    return {**variables, **numpy_pins(), "PYTHONHASHSEED": hash_seed()}
