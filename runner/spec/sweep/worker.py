"""The program that runs points, one at a time. Its arguments: CONNECTION_FD PARCEL_FD."""

import os
import random
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

import numpy.random

from runner.coordinator.coordinator import Coordinator
from runner.errors import RunnerError
from runner.hidden.threads import HiddenThread, resume_threads
from runner.isolation import unseen
from runner.loader.module import ScriptModule, scripts_part
from runner.spec.complaints import about
from runner.spec.data.shapes import returned_item, table_of
from runner.spec.sweep.loops import LoopLog
from runner.spec.sweep.messages import Answer, Point, Work
from runner.spec.sweep.parcel import unpack
from runner.spec.sweep.reads import Surroundings
from runner.spec.sweep.recorder import ReadRecorder
from runner.spec.sweep.rows import stream_of
from runner.spec.sweep.shipment import unpack_shipment

_SEED = 0
_POLL_SECONDS = 0.05


def main() -> None:
    connection, parcel = Connection(int(sys.argv[1])), int(sys.argv[2])
    os.set_inheritable(connection.fileno(), False)
    work: Work = connection.recv()
    points = SimpleQueue[Point]()
    _listen(connection, points)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    worker = _PointRunner(work, parcel)
    while True:
        connection.send(worker.run(points.get()))


def _listen(connection: Connection, points: SimpleQueue[Point]) -> None:
    """End the process when its owner hangs up or dies, in the middle of a point too."""
    worker = os.getpid()

    def receive() -> bool:
        if os.getpid() != worker:  # a point's fork
            return False
        with suppress(EOFError, OSError):
            if connection.poll(_POLL_SECONDS):
                points.put(connection.recv())
            return True
        os._exit(0)

    HiddenThread(receive)
    os.register_at_fork(after_in_parent=resume_threads)


class _PointRunner:
    def __init__(self, work: Work, parcel: int) -> None:
        self._work = work
        self._parcel = parcel
        self._root = ""
        """On a node, the folder that holds the copies of the submitter's files."""
        script = work.script
        if work.shipment:
            self._root = unpack_shipment(work.shipment)
            script = script._replace(file=self._root + work.shipment.script)
        self._coordinator = Coordinator(work.settings)
        self._module = ScriptModule(script, self._coordinator)
        self._loops = LoopLog(self._coordinator, self._at_home)
        self._recorder: ReadRecorder | None = None
        if work.salt:
            surroundings = Surroundings(script.folder, list(sys.path), os.environ, work.salt)
            self._recorder = ReadRecorder(surroundings, self._at_home)

    def run(self, point: Point) -> Answer:
        with self._clean_slate(), self._recorder.recording() if self._recorder else nullcontext():
            answer = self._answer(point)
        return answer._replace(
            record=self._recorder.record() if self._recorder else frozenset(),
            loops=tuple(self._loops.news()),
            from_node=bool(self._root),
        )

    def _at_home(self, text: str) -> str:
        """With the submitter's paths in place of those of their copies."""
        return text.replace(self._root, "")

    def _answer(self, point: Point) -> Answer:
        try:
            with unseen():
                keywords = unpack(self._parcel) | point
            returned = self._module.call(self._work.entry, keywords)
            with unseen():
                return Answer(tuple(self._streams(returned, point)))
        except RunnerError as error:
            return Answer(failure=str(error))
        except BaseException as error:
            with unseen():
                frames = scripts_part(error.__traceback__)
                text = "".join(traceback.format_exception(type(error), error, frames))
            return Answer(failure=self._at_home(text).rstrip())

    def _streams(self, returned: object, point: Point) -> Iterator[bytes]:
        for name, output in self._work.outputs.items():
            with about(f"outputs.{name}"):
                table = table_of(returned_item(returned, name), name, output)
                yield stream_of(table, point, output)

    @contextmanager
    def _clean_slate(self) -> Iterator[None]:
        """Keep a point from learning which points this process ran before it."""
        random.seed(_SEED)
        numpy.random.seed(_SEED)
        if budget := self._coordinator.budget:
            budget.left = self._work.settings.max_rounds or 0
        folder, environment = os.getcwd(), dict(os.environ)
        path, streams = list(sys.path), (sys.stdout, sys.stderr)
        try:
            yield
        finally:
            sys.path[:], (sys.stdout, sys.stderr) = path, streams
            self._module.forget()
            os.chdir(folder)
            if os.environ != environment:
                os.environ.clear()
                os.environ.update(environment)
            for stream in streams:
                stream.flush()


if __name__ == "__main__":
    main()
