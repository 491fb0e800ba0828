"""The sweep of a script that takes its own flags. Its results are a table of what it printed."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa

from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.axes import Swept, as_word, number_of
from runner.spec.data.columns import column_of
from runner.spec.destinations import Destinations
from runner.spec.grid import Grid
from runner.spec.job import Job
from runner.spec.sweep.arguments import ScriptArguments
from runner.spec.sweep.ledger import Ledger
from runner.spec.sweep.logs import PointLogs
from runner.spec.sweep.messages import Answer, Work
from runner.spec.sweep.pools import Overheard
from runner.spec.sweep.printed import results_in, typed_cells
from runner.spec.sweep.reads import Subject
from runner.spec.sweep.showing import print_lines

_STATUS, _COMMAND = "exit_status", "command"
_SHOWN_ROWS, _WIDEST_CELL = 40, 48


class ScriptSweep:
    def __init__(
        self,
        work: Work,
        grid: Grid,
        params: Mapping[str, object],
        destinations: Destinations,
        logs: str,
        *,
        param_columns: bool,
    ) -> None:
        """`logs` is the folder for what the points print."""
        self.work = work._replace(outputs={}, is_followed=True)
        self.grid, self.params = grid, params
        self.inputs: Mapping[str, object] = {}
        self._destinations = destinations
        self._logs = PointLogs(logs, grid)
        self._writers: dict[str, int] | None = {}
        """The first point to write each file, until one has been written twice."""
        self._fixed: dict[str, Swept] = {}
        for name, value in params.items():
            if not isinstance(value, Swept):
                raise RunnerError(f"params.{name}: a flag takes a number, a text or a boolean")
            self._fixed[name] = value
        self._leading = [*grid.values, *(params if param_columns else ())]
        if taken := {_STATUS, _COMMAND}.intersection(self._leading):
            raise RunnerError(f"the table has a column {min(taken)!r}; sweep it as --{min(taken)}")
        self._arguments = ScriptArguments(work.script, [*params, *grid.values])
        first = self._fixed | grid.point(0)
        for name, values in grid.values.items():
            for value in values:
                if "\0" in "".join(self._arguments.of(first | {name: value})):
                    raise RunnerError(f"sweep.{name}: {value!r} cannot be an argument")

    def given(self, place: int) -> list[str]:
        return self._arguments.of(self._fixed | self.grid.point(place))

    def _command(self, place: int) -> str:
        return shlex.join([self.work.script.argv[0], *self.given(place)])

    def alone(self, place: int, files: dict[str, str]) -> Job:
        script = self.work.script
        script = script._replace(argv=[script.argv[0], *self.given(place)])
        return Job(script, self.work.settings, files)

    def announce(self, place: int) -> None:
        say(f"starting with {self._command(place)}")

    def overhear(self, news: Overheard) -> None:
        self._logs.extend(news)

    def ended(self, place: int, answer: Answer) -> Answer:
        self._logs.complete(place, answer)
        written = (r.name for r, _ in answer.record or () if r.subject is Subject.WRITTEN)
        # Hidden folders hold the caches of libraries, which are meant to be shared.
        for name in sorted(name for name in written if f"{os.sep}." not in name):
            if self._writers is not None and self._writers.setdefault(name, place) != place:
                self._warn_of_sharing(name, self._writers[name], place)
                self._writers = None
        return answer

    def _warn_of_sharing(self, file: str, *places: int) -> None:
        one, other = map(self.grid.point, places)
        keys = " and ".join(f"{{{key}}}" for key in one if one[key] != other[key])
        advice = f"; to give each its own, pass a path with {keys} after `--`" if keys else ""
        say(f"warning: several points write {file!r}{advice}")

    def write(self, ledger: Ledger) -> bool:
        """A point that has failed is a row too."""
        is_written = self._destinations.write(partial(self._table, ledger), ledger.has_ended)
        if ended := list(filter(ledger.has_ended, range(self.grid.size))):
            columns = self._columns(ledger, ended[:_SHOWN_ROWS])
            del columns[_COMMAND]
            print_lines(_aligned(columns))
            if len(ended) > _SHOWN_ROWS:
                print_lines([f"and {len(ended) - _SHOWN_ROWS:,} more"])
        if ledger.failed and not ledger.finished and (names := self._arguments.guessed):
            say(
                f"{names[0]} was passed as a flag; if the script takes it in another form, "
                f"show where it goes, as in: -- '{{{names[0]}}}'"
            )
        if is_written:
            tables = ", ".join(self._destinations.shown())
            say(f"the table is in {tables}, and each point's output in {self._logs.folder}{os.sep}")
        return is_written

    def _table(self, ledger: Ledger, places: list[int], name: str) -> pa.Table:
        output, columns = self._destinations.by_name[name], self._columns(ledger, places)
        for title, texts in columns.items():
            cells = typed_cells(texts)
            # Versions such as 1.1 and 1.10 are different points.
            is_kept = title in self.grid.values and len(set(cells)) < len(set(texts))
            columns[title] = column_of(title, texts if is_kept else cells, output)
        return pa.table(columns)

    def _columns(self, ledger: Ledger, places: list[int]) -> dict[str, list[str | None]]:
        columns: dict[str, list[str | None]] = {}
        for row, place in enumerate(places):
            for title, text in self._row(place, ledger.answer(place)).items():
                if title not in columns:
                    columns[title] = [None] * len(places)
                columns[title][row] = text and text.encode(errors="backslashreplace").decode()
        columns[_COMMAND] = columns.pop(_COMMAND)
        return columns

    def _row(self, place: int, answer: Answer) -> dict[str, str | None]:
        values = self._fixed | self.grid.point(place)
        status = answer.status if answer.failure else 0
        row: dict[str, str | None] = {name: as_word(values[name]) for name in self._leading}
        row |= {_STATUS: None if status is None else str(status), _COMMAND: self._command(place)}
        # What a failed point had printed so far would pass for its result.
        for name, text in {} if answer.failure else results_in(answer.stdout).items():
            if name not in row:
                row[name] = text
            elif not _is_same(text, row[name] or ""):
                row[f"printed {name}"] = text
        return row


def _is_same(printed: str, given: str) -> bool:
    number = number_of(printed)
    return printed.lower() == given.lower() or (number is not None and number == number_of(given))


def _aligned(columns: Mapping[str, Sequence[str | None]]) -> Iterator[str]:
    shown = [[_brief(text or "") for text in (title, *texts)] for title, texts in columns.items()]
    widths = [max(map(len, column)) for column in shown]
    for row in zip(*shown, strict=True):
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _brief(text: str) -> str:
    text = text if text.isprintable() else ascii(text)[1:-1]
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."
