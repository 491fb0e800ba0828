"""Shows a streamed table to kernels, one part at a time, while threads read the next ones.

Each column that a plan reads is an address among its inputs. It is set so that a round finds its
cell by its own number, and so one mirror serves for all the parts.
"""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from runner.coordinator.sources.table_rounds import TableSource
from runner.coordinator.sources.tables import ReadPart, StreamedTable, TypedColumn
from runner.hidden.threads import resume_threads
from runner.ir.nodes import Var
from runner.ir.plan import Plan
from runner.ir.stops import Stop
from runner.marshal import arrays
from runner.marshal.mirror import Mirror
from runner.runtime.heap import OutOfRoom
from runner.source import ITERABLE, ColumnShown
from runner.workers.threads import Pool

_BYTES_AHEAD = 2**28
_LOOK_UP_SECONDS = 0.02
_MOST_NEW_TEXTS = 2**18
"""Each text that a part holds stays in the mirror, so a stay ends once there are so many."""
_FIELD_STEP = 4
"""The length of the path to a column: the iterable, its parts, the columns, and the name."""


class _Window(NamedTuple):
    rows: int
    columns: dict[str, TypedColumn | None]


class _Reading:
    def __init__(self) -> None:
        self.is_over = threading.Event()
        self.window: _Window | None = None
        """None if it cannot be read. Python finds out why."""

    def wait(self) -> bool:
        resume_threads()  # The fork that compiles a kernel pauses them.
        return self.is_over.wait(_LOOK_UP_SECONDS)


class _Prefetcher:
    def __init__(self, pool: Pool, table: StreamedTable, names: list[str]) -> None:
        self.names = names
        self._pool, self._table = pool, table
        self._depth = max(2, min(pool.size + 2, _BYTES_AHEAD // table.part_bytes))
        self._readings: dict[int, _Reading] = {}
        self._idle: list[ReadPart] = []

    def reading(self, number: int) -> _Reading:
        readings, self._readings = self._readings, {}
        for each in range(number, min(number + self._depth, len(self._table.weights))):
            self._readings[each] = readings.pop(each) if each in readings else self._start(each)
        _wait_for(readings.values())
        return self._readings[number]

    def rest(self) -> None:
        """No thread may open a file while the script runs."""
        _wait_for(self._readings.values())

    def _start(self, number: int) -> _Reading:
        self._pool.run(partial(self._read, number, reading := _Reading()))
        return reading

    def _read(self, number: int, reading: _Reading) -> None:
        try:
            read = self._idle.pop() if self._idle else self._table.reader(self.names)
            part = read(number)
            reading.window = _Window(part.count, {name: part.column(name) for name in self.names})
            self._idle.append(read)
        except Exception:
            pass
        finally:
            reading.is_over.set()


def _wait_for(readings: Iterable[_Reading]) -> None:
    for reading in readings:
        while not reading.wait():
            pass


class Windows:
    def __init__(self, pool: Pool, source: TableSource, plan: Plan, mirror: Mirror) -> None:
        self.unfit: str | None = None
        """The column that has ended the stay, by cells of another kind than its first."""
        self._source, self._mirror = source, mirror
        self._slots: dict[str, dict[str, Var]] = {}
        for path, _, slots, _ in plan.inputs:
            if path[0].key == ITERABLE and len(path) == _FIELD_STEP + 1:
                fields = self._slots.setdefault(str(path[-2].key), {})
                if slots:
                    fields[ColumnShown._fields[int(str(path[-1].key))]] = slots[0]
        names = sorted(self._slots.keys() & source.table.kinds.keys())
        if source.read_ahead is None or source.read_ahead.names != names:
            source.read_ahead = _Prefetcher(pool, source.table, names)
        self._prefetcher: _Prefetcher = source.read_ahead
        self._most_texts = 2 * mirror.text_count + _MOST_NEW_TEXTS

    def run(
        self,
        run: Callable[[int, int, Callable[[int], bool]], tuple[int, Stop]],
        position: int,
        end: int,
        go_on: Callable[[int], bool],
    ) -> tuple[int, Stop]:
        """`run` takes the rounds of one part. Gives the first that did not happen, and why."""
        source, why = self._source, Stop.DONE
        try:
            while why is Stop.DONE and position < min(end, source.count()):
                reading = self._prefetcher.reading(source.part)
                while not reading.wait():
                    if not go_on(position):
                        return position, Stop.CANCELLED
                if (window := reading.window) is None:
                    return position, Stop.FAULT
                if position < (stop := source.first + window.rows):
                    words = dict[str, object]()  # They must live while kernels read them.
                    if (why := self._show(window, words)) is Stop.DONE:
                        position, why = run(position, min(end, stop), go_on)
                if position >= stop:
                    source.leave_part(window.rows)
                if why is Stop.DONE and position < min(end, source.count()):
                    if self._mirror.text_count > self._most_texts:
                        why = Stop.MEMORY
                    elif not go_on(position):
                        why = Stop.CANCELLED
            return position, why
        finally:
            self._prefetcher.rest()
            source.move_to(position)

    def _show(self, window: _Window, kept: dict[str, object]) -> Stop:
        source, mirror = self._source, self._mirror
        for name, column in window.columns.items():
            if column is None:
                self.unfit = name
                return Stop.FAULT
            if column.present is not None and name not in source.gappy:
                source.gappy.add(name)  # The next plan allows for them.
                return Stop.FAULT
            present = column.present
            if present is None and name in source.gappy:
                present = kept[f"present {name}"] = arrays.all_true(window.rows)
            addresses = {
                "cells": arrays.address(column.cells) - source.first * column.cells.itemsize
            }
            if present is not None:
                addresses["present"] = arrays.address(present) - source.first
            if column.texts:
                try:
                    words = kept[name] = mirror.words_for(column.texts)
                except OutOfRoom:
                    return Stop.MEMORY
                addresses["words"] = words.buffer_info()[0]
            for field, slot in self._slots[name].items():
                if slot in mirror.slots:
                    mirror.slots[slot] = addresses[field] - mirror.heap.base
        return Stop.DONE
