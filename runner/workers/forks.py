"""Workers that are forks of the script's process, and so have all its values at no cost."""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Generic, Protocol, TypeVar

from runner.hidden.channel import Channel
from runner.hidden.processes import ForkedProcess
from runner.hidden.status import FROZEN_SECONDS, FreezeWatch
from runner.hidden.threads import HiddenThread


class ForkAnswer(Protocol):
    @property
    def is_last(self) -> bool:
        """Whether its worker is unfit for another batch."""


B = TypeVar("B")
R = TypeVar("R", bound=ForkAnswer)

_ATTEMPTS = 2
"""A batch that kills two workers is left to the script's own process."""
_LAST_SECONDS = 10


class _ForkJob(Generic[B, R]):
    def __init__(self, batch: B, done: Callable[[B, R | None], None]) -> None:
        self.batch, self.done, self.attempts = batch, done, 0


class _Fork(Generic[B, R]):
    def __init__(self, process: ForkedProcess[B, R]) -> None:
        self.process, self.watch = process, FreezeWatch(process.pid)
        self.job: _ForkJob[B, R] | None = None

    def end(self) -> None:
        self.process.send_signal(signal.SIGKILL)
        self.process.channel.hang_up()


class ForkPlace(Generic[B, R]):
    """Each fork calls `start` once, and what that gives for each batch."""

    batch_seconds = 0.04
    bytes_returned = 0

    def __init__(
        self,
        count: int,
        start: Callable[[], Callable[[B], R]],
        forking: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self.count = count
        self.trouble: str | None = None
        self._start, self._forking = start, forking
        self._lock = threading.Lock()
        self._forks: list[_Fork[B, R]] = []
        self._waiting: deque[_ForkJob[B, R]] = deque()

    def submit(self, batch: B, done: Callable[[B, R | None], None]) -> None:
        with self._lock:
            self._waiting.append(_ForkJob(batch, done))
            self._hand_out()

    def tend(self) -> None:
        """Call it often on the script's thread, which is the only one that may fork."""
        for fork in list(self._forks):
            if fork.process.channel.silence > FROZEN_SECONDS:
                fork.process.channel.silence = 0
                if fork.watch.is_frozen():
                    fork.end()
        while self._waiting and len(self._forks) < self.count:
            self._add_fork()

    def cancel(self, batch: B) -> None:
        """Its worker is killed, since a round that Python would not reach may never end."""
        with self._lock:
            jobs = [job for job in self._waiting if job.batch is batch]
            self._waiting = deque(job for job in self._waiting if job.batch is not batch)
            for fork in list(self._forks):
                if fork.job and fork.job.batch is batch:
                    jobs.append(fork.job)
                    self._forks.remove(fork)
                    fork.end()
        for job in jobs:
            job.done(batch, None)

    def close(self) -> None:
        with self._lock:
            forks, self._forks = self._forks, []
            self._waiting.clear()
        del self._start  # It holds the script's objects, and a listener may hold this place on.
        for fork in forks:
            fork.end()

    def _add_fork(self) -> None:
        try:
            with self._forking():
                fork = _Fork[B, R](ForkedProcess(partial(_serve, self._start)))
        except OSError as error:
            self.count = max(1, len(self._forks))
            while self._waiting and not self._forks:
                self.trouble, job = str(error), self._waiting.popleft()
                job.done(job.batch, None)
            return
        with self._lock:
            self._forks.append(fork)
            self._hand_out()
        HiddenThread(partial(self._listen, fork))

    def _hand_out(self) -> None:
        for fork in self._forks:
            if self._waiting and fork.job is None:
                fork.job = self._waiting.popleft()
                fork.job.attempts += 1
                fork.process.channel.send(fork.job.batch)

    def _listen(self, fork: _Fork[B, R]) -> bool:
        answer: R | None
        try:
            if not (answers := fork.process.channel.receive()):
                return True
            (answer,) = answers
        except EOFError:
            answer = None
        is_fit = answer is not None and not answer.is_last
        with self._lock:
            if fork not in self._forks:
                return False
            job, fork.job = fork.job, None
            if not is_fit:
                self._forks.remove(fork)
                fork.process.channel.hang_up()
            if job and answer is None and job.attempts < _ATTEMPTS:
                self._waiting.appendleft(job)
                job = None
            self._hand_out()
        if job:
            self.trouble = self.trouble if answer else "its process ended"
            job.done(job.batch, answer)
        return is_fit


def _serve(start: Callable[[], Callable[[B], R]], channel: Channel[R, B]) -> None:
    # If memory runs out, the system should end a worker and not the script.
    with suppress(OSError), open(f"/proc/{os.getpid()}/oom_score_adj", "w") as score:
        score.write("1000")
    run = start()
    for batch in channel:
        channel.send(answer := run(batch))
        if answer.is_last:
            channel.flush(_LAST_SECONDS)
            return
