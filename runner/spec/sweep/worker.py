"""The program that runs points, one at a time. Its arguments: CONNECTION_FD PARCEL_FD."""

import os
import random
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue

import numpy.random

from runner.coordinator.coordinator import Coordinator
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.loader import Script, ScriptModule, scripts_part
from runner.spec.complaints import about
from runner.spec.data.shapes import returned_item, table_of
from runner.spec.sweep.messages import Answer, Point, Work
from runner.spec.sweep.parcel import unpack
from runner.spec.sweep.rows import stream_of

_SEED = 0


def main() -> None:
    connection, parcel = Connection(int(sys.argv[1])), int(sys.argv[2])
    os.set_inheritable(connection.fileno(), False)
    work: Work = connection.recv()
    points = SimpleQueue[Point]()
    threading.Thread(target=_listen, args=[connection, points], daemon=True).start()
    worker = _Worker(work, work.script if work.modules is None else _unpacked(work), parcel)
    while True:
        connection.send(worker.run(points.get()))


def _listen(connection: Connection, points: SimpleQueue[Point]) -> None:
    """End the process when its owner hangs up or dies, in the middle of a point too."""
    with suppress(EOFError, OSError):
        while True:
            points.put(connection.recv())
    os._exit(0)


def _scratch_folder() -> str:
    """Ray kills an actor's children outright, so a child of ours removes it once we are gone."""
    folder = os.path.realpath(tempfile.mkdtemp(prefix="runner-"))
    theirs, _open_until_exit = os.pipe()
    subprocess.Popen(["sh", "-c", 'read line; rm -rf -- "$0"', folder], stdin=theirs)
    os.close(theirs)
    return folder


def _unpacked(work: Work) -> Script:
    folder, name = _scratch_folder(), os.path.basename(work.script.file)
    for relative, source in {**(work.modules or {}), name: work.script.source}.items():
        path = Path(folder, relative)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source)
    return work.script._replace(file=os.path.join(folder, name))


class _Worker:
    def __init__(self, work: Work, script: Script, parcel: int) -> None:
        self._work = work
        self._parcel = parcel
        self._folder = script.folder
        self._coordinator = Coordinator(work.settings)
        self._module = ScriptModule(script, self._coordinator)

    def run(self, point: Point) -> Answer:
        with self._clean_slate():
            return self._answer(point)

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
            return Answer(failure=text.replace(self._folder, self._work.script.folder).rstrip())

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
