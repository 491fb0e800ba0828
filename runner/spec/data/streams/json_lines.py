"""A streamed JSON Lines input. Each line is an object, and its row is just that."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import compress, count
from typing import Any

import numpy as np

from runner.coordinator.sources.tables import ColumnKind, ReadPart, Row, TablePart, TypedColumn
from runner.errors import RunnerError
from runner.spec.data.jsontext import fault_in, read_json
from runner.spec.data.places import StoredFile
from runner.spec.data.shapes import chosen_columns
from runner.spec.data.streams.text import FileBytes, RangeReader, TextRows
from runner.spec.model import InputFile

_KINDS: dict[type, ColumnKind] = {int: "int", float: "float", bool: "bool", str: "text"}
_ABSENT = object()


class _Lines(TablePart):
    def __init__(
        self, data: bytes, parse: Callable[[bytes, int], Row], kinds: dict[str, ColumnKind]
    ) -> None:
        """`parse` is given a line, and the number of those before it in the data."""
        lines = data.split(b"\n")
        filled = list(map(bytes.strip, lines))
        self._lines, self._numbers = list(compress(lines, filled)), list(compress(count(), filled))
        self.count, self._parse, self._kinds = len(self._lines), parse, kinds

    def rows(self, start: int, stop: int) -> Iterator[Row]:
        return map(self._parse, self._lines[start:stop], self._numbers[start:stop])

    @cached_property
    def all_rows(self) -> list[Row]:
        return list(self.rows(0, self.count))

    def column(self, name: str) -> TypedColumn | None:
        cells: list[Any] = [row.get(name, _ABSENT) for row in self.all_rows]
        if _kind_of(cells) not in (kind := self._kinds[name], "empty"):
            return None
        present = np.array([cell is not None for cell in cells]) if None in cells else None
        if kind == "text":
            places = {text: at for at, text in enumerate(dict.fromkeys(c or "" for c in cells))}
            codes = np.array([places[cell or ""] for cell in cells], np.int32)
            return TypedColumn(codes, present, list(places))
        with suppress(OverflowError):
            return TypedColumn(np.array([0 if c is None else c for c in cells], kind), present, [])
        return None


def _kind_of(cells: list[Any]) -> Any:
    classes = set(map(type, cells)) - {type(None)}
    return _KINDS.get(classes.pop()) if len(classes) == 1 else None if classes else "empty"


class JsonRows(TextRows):
    is_parsed_in_python = True

    def __init__(self, key: str, files: list[StoredFile], source: InputFile) -> None:
        super().__init__(key, files, source)
        if source.types:
            raise RunnerError(f"{key}: streamed JSON Lines keep their own types; drop `types`")
        self.kinds: dict[str, ColumnKind] = {}
        sample: list[Row] = []
        for number, file in enumerate(files):
            with self.reading(file):
                skipped, head, _ = self._head(file)
                self._add_file(number, skipped, None)
            if not sample:
                lines = _Lines(head, partial(self._parse, file, 0), {})
                sample = list(lines.rows(0, 200))
        names = list(dict.fromkeys(name for row in sample for name in row))
        if sample:
            with self.reading(files[0]):
                chosen_columns(names, source.columns)
        for name in names:
            if (kind := _kind_of([row.get(name, _ABSENT) for row in sample])) in _KINDS.values():
                self.kinds[name] = kind

    def _reader(self, columns: Collection[str] | None) -> ReadPart:
        reader = RangeReader()

        def read(number: int) -> TablePart:
            start, data, _ = reader.read(wanted := self._ranges[number])
            return _Lines(data, partial(self._parse, wanted.file.stored, start), self.kinds)

        return read

    def _parse(self, file: StoredFile, offset: int, line: bytes, lines_since: int) -> Row:
        try:
            row = read_json(line.decode(self._encoding))
            if type(row) is not dict:
                raise RunnerError("it is not an object")
        except (RunnerError, ValueError, RecursionError) as error:
            with self.reading(file):
                number = FileBytes(file).lines_before(offset) + lines_since + 1
                self._decoded(line, number)
                if isinstance(error, json.JSONDecodeError):
                    raise RunnerError(f"line {number}, {fault_in(error)}") from None
                raise RunnerError(f"line {number}: {error}") from None
        names = self._source.columns
        return row if names is None else {name: row[name] for name in names if name in row}
