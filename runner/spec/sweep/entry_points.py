"""Calls an entry for one point after another, each on a clean slate, in the same process."""

import os
import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy.random

from runner.coordinator.coordinator import Coordinator
from runner.errors import RunnerError
from runner.isolation import environment_kept, unseen
from runner.loader.module import ScriptModule, scripts_part
from runner.spec.axes import Swept
from runner.spec.data.keeping import PICKLE_PROTOCOL
from runner.spec.grid import Point
from runner.spec.sweep.loops import LoopLog
from runner.spec.sweep.messages import Answer, Work
from runner.spec.sweep.parcel import unpack
from runner.spec.sweep.plain_rows import plain_rows
from runner.spec.sweep.reads import Surroundings
from runner.spec.sweep.recorder import ReadRecorder
from runner.spec.sweep.rows import streams_of, with_iterators_run
from runner.spec.sweep.shipment import unpack_shipment

_SEED = 0


def seed_generators() -> None:
    random.seed(_SEED)
    numpy.random.seed(_SEED)


def _refused(returned: object, cause: str) -> Answer:
    import cloudpickle

    try:
        pickled = b"" if returned is None else cloudpickle.dumps(returned, PICKLE_PROTOCOL)
    except Exception as error:  # The value's own classes take part in pickling.
        return Answer(failure=f"{cause}\nwhat it returned could not be kept: {error}")
    return Answer(failure=cause, unwritten=pickled)


class EntryPoints:
    def __init__(self, work: Work, parcel: int) -> None:
        self._work = work
        self._parcel = parcel
        self._constants: dict[str, object] | None = None
        self._copy = copy = unpack_shipment(work.script, work.shipment)
        self._coordinator = Coordinator(work.settings)
        self._module = ScriptModule(copy.script, self._coordinator)
        self._loops = LoopLog(self._coordinator, copy.at_home)
        self._around = Surroundings(copy.script.folder, list(sys.path), os.environ, work.salt)
        self._recorder = ReadRecorder(self._around) if work.salt else None

    def run(self, point: Point) -> Answer:
        recorder, record = self._recorder, None
        with self._clean_slate(), recorder.recording() if recorder else nullcontext():
            answer = self._outcome(point)
        if recorder:
            record = recorder.record()
            if recorder.written:
                record |= self._around.left_behind(recorder.written)
            record = self._copy.record_at_home(record)
        loops = tuple(self._loops.news())
        return answer._replace(record=record, loops=loops, from_node=bool(self._copy.root))

    def _outcome(self, point: Point) -> Answer:
        """The point's tables, or why it failed."""
        assert self._work.entry is not None
        try:
            returned = self._module.call(self._work.entry, self._keywords() | point)
            return self._tables(returned, point)
        except RunnerError as error:
            return Answer(failure=str(error))
        except BaseException as error:
            with unseen():
                frames = scripts_part(error.__traceback__)
                text = "".join(traceback.format_exception(type(error), error, frames))
            return Answer(failure=self._copy.at_home(text).rstrip())

    def _tables(self, returned: object, point: Point) -> Answer:
        outputs = self._work.outputs
        if (rows := plain_rows(returned, point, outputs)) is not None:
            return Answer(rows)
        returned = with_iterators_run(returned, outputs)
        with unseen():
            try:
                return Answer(streams_of(returned, point, outputs))
            except RunnerError as error:
                return _refused(returned, str(error))

    def _keywords(self) -> dict[str, object]:
        """A private copy, unless no point can change them."""
        if self._constants is not None:
            return self._constants
        with unseen():
            keywords: dict[str, object] = unpack(self._parcel)
        if all(isinstance(value, Swept) for value in keywords.values()):
            self._constants = keywords
        return keywords

    @contextmanager
    def _clean_slate(self) -> Iterator[None]:
        """Keep a point from learning which points this process ran before it."""
        seed_generators()
        if budget := self._coordinator.budget:
            budget.left = self._work.settings.max_rounds or 0
        folder, path, streams = os.getcwd(), list(sys.path), (sys.stdout, sys.stderr)
        try:
            with environment_kept():
                yield
        finally:
            sys.path[:], (sys.stdout, sys.stderr) = path, streams
            self._module.forget()
            os.chdir(folder)
            for stream in streams:
                stream.flush()
