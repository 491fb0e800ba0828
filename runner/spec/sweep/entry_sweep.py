"""The sweep of an entry, whose points return the rows of its outputs."""

import io
import pickle
import reprlib
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from runner.coordinator.coordinator import Coordinator
from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.loader.module import ScriptModule, reported_from_script
from runner.spec.axes import Swept
from runner.spec.complaints import about
from runner.spec.data.columns import column_of
from runner.spec.data.values import as_text
from runner.spec.destinations import Destinations
from runner.spec.grid import Grid, Point
from runner.spec.job import Job
from runner.spec.sweep.entry_points import seed_generators
from runner.spec.sweep.ledger import Ledger
from runner.spec.sweep.messages import Answer, Work
from runner.spec.sweep.pools import Overheard
from runner.spec.sweep.rows import (
    join_streams,
    rows_of,
    streams_of,
    with_iterators_run,
    with_leading,
)


class EntrySweep:
    def __init__(
        self,
        work: Work,
        grid: Grid,
        params: Mapping[str, object],
        inputs: Mapping[str, object],
        destinations: Destinations,
        *,
        param_columns: bool,
    ) -> None:
        self.work, self.grid, self.params, self.inputs = work, grid, params, inputs
        self._destinations = destinations
        fixed = {
            name: [value if isinstance(value, Swept) else as_text(value)]
            for name, value in params.items()
            if param_columns
        }
        self._columns = {}
        """For each table, the columns of all the swept values and of the params."""
        for name, output in work.outputs.items():
            if output.format != ".npy":
                with about(f"outputs.{name}"):
                    self._columns[name] = [
                        {key: column_of(key, cells, output) for key, cells in values.items()}
                        for values in (grid.values, fixed)
                    ]

    def given(self, place: int) -> Point:
        return self.grid.point(place)

    def alone(self, place: int, files: dict[str, str]) -> Job:
        return _LonePoint(self.work, files, {**self.params, **self.inputs}, self.given(place))

    def announce(self, place: int) -> None:
        """The spec says all that an entry is given."""

    def overhear(self, news: Overheard) -> None:
        """An entry's output is only shown."""

    def ended(self, place: int, answer: Answer) -> Answer:
        if not answer.unwritten:
            return answer
        where = self._destinations.keep(
            next(iter(self.work.outputs)), place, _AlreadyPickled(answer.unwritten)
        )
        return answer._replace(failure=f"{answer.failure}\nwhat it returned {where}", unwritten=b"")

    def write(self, ledger: Ledger) -> bool:
        return self._destinations.write(partial(self._value_of, ledger), ledger.is_finished)

    def _value_of(self, ledger: Ledger, places: list[int], name: str) -> object:
        if name not in self._columns:
            return np.load(io.BytesIO(next(self._streams(ledger, places, name))))
        try:
            return self._table(ledger, places, name)
        except RunnerError as error:
            parts = map(rows_of, self._streams(ledger, places, name))
            pairs = list(zip(map(self.grid.point, places), parts, strict=True))
            where = self._destinations.keep(name, places[0], pairs)
            raise RunnerError(f"{error}; a list of the points with their rows {where}") from None

    def _streams(self, ledger: Ledger, places: list[int], name: str) -> Iterator[bytes]:
        number = list(self.work.outputs).index(name)
        return (answer.tables[number] for answer in ledger.answers(places))

    def _table(self, ledger: Ledger, places: list[int], name: str) -> object:
        table, counts = join_streams(self._streams(ledger, places, name), self.work.outputs[name])
        axes, fixed = self._columns[name]
        rows = np.repeat(places, counts)
        swept = {key: axis.take(self.grid.position(key, rows)) for key, axis in axes.items()}
        return with_leading(table, swept, fixed)


class _AlreadyPickled:
    """Is saved as the value that it holds, whose classes this process need not have."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def __reduce__(self) -> tuple[object, tuple[bytes]]:
        return pickle.loads, (self._content,)


class _LonePoint(Job):
    """One point in the foreground, with the start and the checks that a worker gives it."""

    def __init__(
        self, work: Work, files: dict[str, str], keywords: dict[str, object], point: Point
    ) -> None:
        super().__init__(work.script, work.settings, files)
        self._work, self._keywords, self._point = work, keywords, point

    def run(self, coordinator: Coordinator) -> int:
        assert self._work.entry is not None
        module = ScriptModule(self.script, coordinator)
        seed_generators()
        try:
            returned = module.call(self._work.entry, self._keywords | self._point)
            returned = with_iterators_run(returned, self._work.outputs)
            with unseen():
                streams_of(returned, self._point, self._work.outputs)
        except RunnerError as error:
            say(str(error))
            return 1
        except BaseException as error:
            reported_from_script(error)
            raise
        say(f"it returned {reprlib.repr(returned)}")
        return 0
