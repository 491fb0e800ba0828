"""Owns one worker: starts it, hands it points, collects what it prints, and replaces it."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import Pipe
from typing import IO

from runner.hidden.status import FROZEN_SECONDS, FreezeWatch
from runner.hidden.threads import signals_blocked
from runner.isolation import clean_environment
from runner.spec.sweep.messages import Answer, Given, Work
from runner.spec.sweep.reads import Record

_ATTEMPTS = 2
_POLL_SECONDS = 0.1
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
        self, point: Given, stopped: Callable[[], bool], overhear: Overhear | None = None
    ) -> Answer:
        """A worker may die or freeze by no fault of its point, so the point is tried again."""
        for _ in range(_ATTEMPTS):
            child = self._child = self._child or _Child(self._work, self._parcel)
            self.pid = child.pid
            if answer := child.ask(point, stopped, overhear):
                return child.with_output(answer)
            self._child = None
            death = child.with_output(Answer(failure=child.end()))
            child.close()
            if stopped():
                break
        return death

    def close(self) -> None:
        if self._child:
            self._child.end()
            self._child.close()


class _Child:
    def __init__(self, work: Work, parcel: IO[bytes]) -> None:
        self._outputs = [tempfile.TemporaryFile(buffering=0) for _ in range(2)]  # noqa: SIM115
        self._connection, theirs = Pipe()
        with theirs, signals_blocked():  # for the threads that the worker's imports start
            descriptors = [theirs.fileno(), parcel.fileno()]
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
        self._answers = select.poll()
        self._answers.register(self._connection, select.POLLIN)
        self._record: Record | None = None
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
        self, point: Given, stopped: Callable[[], bool], overhear: Overhear | None
    ) -> Answer | None:
        heard = [0, 0]
        with suppress(EOFError, OSError):
            self._connection.send(point)
            while not self._answers.poll(1000 * _POLL_SECONDS):
                if stopped() or self._process.poll() is not None:
                    return None
                if overhear:
                    self._pass_on(heard, overhear)
            reply: tuple[Answer, bool] = self._connection.recv()
            answer, has_last_record = reply
            self._record = self._record if has_last_record else answer.record
            return answer._replace(record=self._record)
        return None

    def _pass_on(self, heard: list[int], overhear: Overhear) -> None:
        for n, file in enumerate(self._outputs):
            if news := os.pread(file.fileno(), max(0, file.tell() - heard[n]), heard[n]):
                overhear(n + 1, heard[n], news)
                heard[n] += len(news)

    def with_output(self, answer: Answer) -> Answer:
        stdout, stderr = map(_drain, self._outputs)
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


def _drain(file: IO[bytes]) -> bytes:
    if not os.fstat(file.fileno()).st_size:
        return b""
    file.seek(0)
    content = file.read()
    file.seek(0)  # the worker shares this offset
    file.truncate()
    return content
