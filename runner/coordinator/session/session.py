"""One run: its settings, its counts, and the services that its loops share."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar

from runner.coordinator.policy import thresholds
from runner.coordinator.policy.choices import Rules
from runner.coordinator.policy.events import LoopRecord, Verdict
from runner.coordinator.policy.pace import Forecast
from runner.coordinator.session import observers
from runner.coordinator.session.budget import Budget
from runner.coordinator.session.history import History
from runner.coordinator.session.progress import Notices, Progress, say
from runner.coordinator.session.settings import Settings
from runner.coordinator.session.tallies import LoopTally
from runner.isolation import unseen
from runner.reasons import Reason
from runner.source import LoopSource, Sources
from runner.workers.cores import usable_cores

if TYPE_CHECKING:
    from runner.coordinator.session.checkpoints import Checkpoints
    from runner.workers.cluster.client import Cluster

T = TypeVar("T")

_ON_OTHER_THREAD = (
    "on any thread but the main one, since other threads could use its variables meanwhile; "
    "call it from the main thread, where its loops get every core, or from a process pool"
)
_SENT_BY_VALUE = (
    "in a process that is sent its code; define it at the top of a module that the process "
    "can import"
)
_OCCASIONS = {"threads": count(), "copy": count()}
"""For the whole process, which may have several sessions. Counting is atomic among threads."""


class Resting(Protocol):
    def watch_again(self) -> None: ...


class Session:
    """The state that a run's loops share. It imports nothing heavy until that is needed."""

    is_any_forking: ClassVar[bool] = False
    """Whether any session of the process is making a worker. It stays true in that worker."""

    def __init__(
        self, settings: Settings, *, reports: bool = True, clock: Callable[[], float] = perf_counter
    ) -> None:
        """`reports` says whether a report will be read. If not, Python's rounds go uncounted."""
        self.settings, self.reports, self.clock = settings, reports, clock
        self.workers = settings.workers or usable_cores()
        # A checkpoint saves only the rounds that executors run, so it needs an eager run.
        eager = settings.eager or settings.checkpoint is not None
        has_workers = self.workers > 1 or settings.cluster is not None or eager
        self.rules = Rules(
            eager,
            may_fork=settings.python_batches and has_workers,
            workers=max(2, self.workers),
            only_to_save=not settings.eager,
            # Managed code neither counts its rounds for a budget nor saves them.
            may_manage=settings.managed
            and "managed" not in settings.passes_off
            and settings.checkpoint is None
            and settings.max_rounds is None,
            may_use_kernels=settings.kernels,
            has_cluster=settings.cluster not in (None, "embedded"),
        )
        self.is_forking = False
        """Whether a fork that is made just now is a worker of ours, and not the script's."""
        self.is_in_worker = False
        """Whether this process is a fork that runs Python batches."""
        self.compiles_from = float("-inf")
        """The time before which managed code is made only for an order that insists."""
        self.sources = Sources()
        self.budget = None if settings.max_rounds is None else Budget(settings.max_rounds)
        self.progress, self.notices = Progress(), Notices()
        self.forecast = Forecast(clock())
        self._history = History(repr((sys.argv, sys.flags.optimize, settings, self.workers)))
        self.tallies: dict[tuple[str, int], LoopTally] = {}
        self.preparing: dict[object, Callable[[], bool]] = {}
        """For each loop that awaits a plan or kernels, a function that says if they have come."""
        self.compiling: dict[object, Callable[[], bool]] = {}
        """The same for managed code."""
        self.recipes: dict[int, tuple[LoopSource, Callable[..., object]]] = {}
        """What each hook was made from, by its id, so that a node can make the same hook."""
        self.resting: list[Resting] = []
        self.on_lull: Callable[..., None] | None = None
        self.cancels: dict[object, Callable[[], None]] = {}
        """For each loop that has asked for a program, in that order, what ends its making."""
        self.own_threads = set(threading.enumerate())
        self.serves_decorator = False
        """If so, a fork of the script gets executors of its own, and there is no report to read."""
        self.cleanups: list[Callable[[], None]] = []
        self._services: dict[object, Any] = {}
        self._woken = 0.0
        with unseen():
            self.checkpoints, self.cluster = _checkpoints(settings), _cluster(settings)

    @property
    def local_workers(self) -> int:
        """The workers to use on this machine. The number given for a cluster may be too many."""
        return min(self.workers, usable_cores()) if self.cluster else self.workers

    def service(self, make: Callable[[Self], T]) -> T:
        """The run's one such object, which is made when it is first asked for."""
        if make not in self._services:
            self._services[make] = make(self)
        return self._services[make]  # type: ignore[no-any-return]

    def tally(self, file: str, line: int) -> LoopTally:
        if (file, line) not in self.tallies:
            self.tallies[file, line] = LoopTally(file, line)
        return self.tallies[file, line]

    def recall(self, loop: LoopSource, statement: int | None = None) -> LoopRecord | None:
        """A run that reports tries again what has lost, so that it can say why."""
        if self.rules.eager or not (record := self._history.recall(loop, statement)):
            return None
        if self.reports:
            hopeful = (Verdict.UNTRIED if v is Verdict.LOST else v for v in record.verdicts)
            return record._replace(verdicts=tuple(hopeful))
        return record

    def has_inner_kernels(self, loop: LoopSource) -> bool:
        return not self.rules.eager and Verdict.WON in self._history.inner_verdicts(loop)

    def remember(self, loop: LoopSource, record: LoopRecord, statement: int | None = None) -> None:
        if not self.rules.eager:
            self._history.note(loop, record, statement)

    def obstacle(self) -> Reason | None:
        """What keeps any loop from leaving Python just now."""
        if reason := observers.obstacle():
            return reason
        if reason := observers.other_threads(self.own_threads):
            self._tell_once("threads", f"while {reason}; {reason.advice}")
        return reason

    def is_on_other_thread(self) -> bool:
        """Such a thread's loops are left to Python, since a session belongs to one thread."""
        if is_on_other := observers.is_on_other_thread(self.own_threads):
            self._tell_once("threads", _ON_OTHER_THREAD)
        return is_on_other

    def tell_of_copy(self) -> None:
        """A hook is being pickled with its function's code. With a cluster, that may be by us."""
        if not (self.cluster or self.is_in_worker):
            self._tell_once("copy", _SENT_BY_VALUE)

    def _tell_once(self, topic: str, cause: str) -> None:
        if self.serves_decorator and next(_OCCASIONS[topic]) == 0:
            say(f"a batched function stays in Python {cause}")

    def planning(self) -> tuple[object, ...]:
        """The loops whose plans or kernels are on their way."""
        if self.preparing:
            self.preparing = {loop: ask for loop, ask in self.preparing.items() if not ask()}
        return tuple(self.preparing)

    def being_compiled(self) -> tuple[object, ...]:
        if self.compiling:
            self.compiling = {loop: ask for loop, ask in self.compiling.items() if not ask()}
        return tuple(self.compiling)

    def look_around(self, now: float) -> None:
        """Called now and then while Python runs a watched loop."""
        if now > self._woken + thresholds.REST:
            self._woken = now
            while self.resting:
                self.resting.pop().watch_again()
            self.lull()

    def lull(self) -> None:
        """The script will use one core for a while, so another may compile its main block."""
        if self.on_lull and self.forecast.wants_managed_code:
            self.on_lull(has_free_core=not (self.planning() or self.being_compiled()))

    def live_cluster(self) -> "Cluster | None":
        cluster = self.cluster
        if cluster and cluster.lost:
            self.notices.say(f"the cluster is lost: {cluster.lost}; finishing on this machine")
            return None
        return cluster

    def tell_of(self, trouble: str) -> None:
        """Say why a batch came back from the cluster, which may be that all of it is lost."""
        if self.live_cluster():
            self.notices.say(f"the cluster could not run a batch, so it runs here: {trouble}")

    @contextmanager
    def forking(self) -> Iterator[None]:
        self.is_forking = Session.is_any_forking = True
        try:
            yield
        finally:
            self.is_forking = Session.is_any_forking = False

    def become_worker(self) -> None:
        """Set up a fork that runs Python batches. It uses one core, and saves and shows nothing."""
        self.is_in_worker, self.workers = True, 1
        self.compiles_from = self.clock() + thresholds.LASTING_WORKER
        self.forget_parent()
        for tally in self.tallies.values():
            tally.take()

    def forget_parent(self) -> None:
        """A fork has none of its parent's threads and helper processes."""
        self.checkpoints = self.cluster = None
        self.progress, self.preparing, self._services = Progress(visible=False), {}, {}
        self.compiling, self.cancels, self.on_lull = {}, {}, None

    def close(self) -> None:
        """Stop every thread and process of the run."""
        self._history.save(self.clock() - self.forecast.began)
        while self.cleanups:
            self.cleanups.pop()()
        if self.cluster:
            for message in [*self.cluster.refused, *self.cluster.complaints]:
                say(message)
            self.cluster.close()


def _checkpoints(settings: Settings) -> "Checkpoints | None":
    if settings.checkpoint is None:
        return None
    from runner.coordinator.session.checkpoints import Checkpoints
    from runner.hidden.threads import library_threads_hidden
    from runner.urls import Url, is_url

    if is_url(settings.checkpoint):
        with library_threads_hidden(), unseen():
            from runner.coordinator.session.remote_checkpoints import RemoteCheckpoints

            return RemoteCheckpoints(Url.parse(settings.checkpoint), settings.checkpoint_every)
    return Checkpoints(settings.checkpoint, settings.checkpoint_every)


def _cluster(settings: Settings) -> "Cluster | None":
    if settings.cluster is None:
        return None
    from runner.workers.cluster.client import Cluster

    return Cluster(settings.cluster, settings.workers, variables=settings.node_variables)
