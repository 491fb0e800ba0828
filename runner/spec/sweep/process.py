"""Owns one worker: starts it, hands it points, collects what it prints, and replaces it."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from typing import IO

from runner.hidden.status import FROZEN_SECONDS, FreezeWatch
from runner.hidden.threads import signals_blocked
from runner.isolation import clean_environment
from runner.spec.sweep.messages import Answer, Given, Work
from runner.spec.sweep.outbox import Outbox, drain, read_at

_ATTEMPTS = 2
BATCH_SECONDS = 0.05
_POLL_SECONDS = 2 * BATCH_SECONDS
_EXIT_SECONDS = 0.5
# The order of a set of strings, and a sum that BLAS splits, must not depend on the worker.
SAME_EVERYWHERE = {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8"}

Overhear = Callable[[int, int, bytes], None]
"""Takes what a running point has printed: the stream, 1 or 2, the offset in it, and the bytes."""


def ending_of(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def worker_environment(sent: Mapping[str, str | None] | None = None) -> dict[str, str]:
    """`sent` are the submitter's variables, with None for one that it does not have."""
    own = clean_environment()
    variables = {**own, **(sent or {}), "PYTHONPATH": own["PYTHONPATH"], **SAME_EVERYWHERE}
    return {name: value for name, value in variables.items() if value is not None}


def parcel_file(parcel: bytearray | memoryview) -> IO[bytes]:
    """A file with no name, which is gone with its last reader however that ends."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(parcel)
    file.flush()
    return file


class WorkerProcess:
    """Only one thread may use it. The process is started for the first point."""

    def __init__(self, work: Work, parcel: IO[bytes]) -> None:
        self._work = work
        self._parcel = parcel
        self._child: _Child | None = None
        self.pid = 0

    def run(
        self,
        points: list[Given],
        stopped: Callable[[], bool],
        overhear: Overhear | None = None,
        give_back: Callable[[int], None] = lambda count: None,
    ) -> Iterator[Answer]:
        """Answers the first point, and as many more as can be started within `BATCH_SECONDS`.

        If one takes long, `give_back` is told how many will be answered at most. A worker may die
        or freeze by no fault of its point, so that point is tried again.
        """
        for _ in range(_ATTEMPTS):
            child = self._child = self._child or _Child(self._work, self._parcel)
            self.pid = child.pid
            if (count := (yield from child.ask(points, stopped, overhear, give_back))) is None:
                return
            self._child = None
            death = child.with_output(Answer(failure=child.end()))
            child.close()
            give_back(count + 1)
            points, give_back = points[count : count + 1], lambda count: None
            if not points:
                return
            if stopped():
                break
        yield death

    def close(self) -> None:
        if self._child:
            self._child.end()
            self._child.close()


class _Child:
    def __init__(self, work: Work, parcel: IO[bytes]) -> None:
        self._outputs = [tempfile.TemporaryFile(buffering=0) for _ in range(2)]  # noqa: SIM115
        self._outbox = Outbox(os.memfd_create("answers"))
        self._connection, theirs = Pipe()
        with theirs, signals_blocked():  # for the threads that the worker's imports start
            descriptors = [theirs.fileno(), parcel.fileno(), self._outbox.descriptor]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "runner.spec.sweep.worker", *map(str, descriptors)],
                env=worker_environment(work.shipment.variables if work.shipment else None),
                pass_fds=descriptors,
                stdin=subprocess.DEVNULL,
                stdout=self._outputs[0],
                stderr=self._outputs[1],
                # Its own session keeps signals from it, so it can clean up when the owner is gone.
                start_new_session=True,
            )
        self.pid = self._process.pid
        self._news = select.poll()
        self._news.register(self._connection, select.POLLIN)
        self._is_followed = work.is_followed
        self._was_frozen = False
        self._is_over = threading.Event()
        threading.Thread(target=self._kill_if_frozen, daemon=True).start()
        with suppress(OSError):  # `ask` finds out that it has died
            self._connection.send(work)

    def _kill_if_frozen(self) -> None:
        """On a thread of its own, since the owner may be stuck in the middle of a message."""
        watch = FreezeWatch(self.pid)
        while not self._is_over.wait(FROZEN_SECONDS):
            if watch.is_frozen():
                self._was_frozen = True
                self._process.kill()

    def ask(
        self,
        points: list[Given],
        stopped: Callable[[], bool],
        overhear: Overhear | None,
        give_back: Callable[[int], None],
    ) -> Generator[Answer, None, int | None]:
        """If the worker is lost, this returns how many points it had answered."""
        heard, count, is_done = [0, 0], 0, False
        with suppress(EOFError, OSError):
            self._connection.send((points, time.monotonic() + BATCH_SECONDS))
            while not self._news.poll(1000 * _POLL_SECONDS):
                if stopped() or self._process.poll() is not None:
                    break
                count += yield from self._answers()
                # The deadline had passed before we looked, so only one more point can have begun.
                del points[count + 1 :]
                give_back(count + 1)
                if overhear and not count:
                    self._pass_on(heard, overhear)
            else:
                is_done = not self._connection.recv_bytes()
        count += yield from self._answers()
        if not is_done:
            return count
        self._outbox.empty()
        return None

    def _answers(self) -> Generator[Answer, None, int]:
        answers = list(self._outbox.take())
        yield from map(self.with_output, answers) if self._is_followed else answers
        return len(answers)

    def _pass_on(self, heard: list[int], overhear: Overhear) -> None:
        for n, file in enumerate(self._outputs):
            if news := read_at(file.fileno(), heard[n], file.tell()):
                overhear(n + 1, heard[n], news)
                heard[n] += len(news)

    def with_output(self, answer: Answer) -> Answer:
        stdout, stderr = (drain(file.fileno()) for file in self._outputs)
        return answer._replace(stdout=stdout, stderr=stderr)

    def end(self) -> str:
        """See that the process is gone, and say how it went."""
        self._is_over.set()
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        status = self._process.wait()
        if self._was_frozen:
            return f"its process was frozen: it stayed stopped for {FROZEN_SECONDS:g} seconds"
        return f"its process {ending_of(status)}"

    def close(self) -> None:
        for file in self._outputs:
            file.close()
        os.close(self._outbox.descriptor)
