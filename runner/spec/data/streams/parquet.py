"""A streamed Parquet input. A part is a row group, or a slice of one that is too large."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from runner.coordinator.sources.tables import ReadPart, TablePart
from runner.errors import RunnerError
from runner.spec.data.arrays import warn_of_lost_zone
from runner.spec.data.arrow import has_nanoseconds, in_microseconds, in_usual_layout, numpy_times
from runner.spec.data.places import StoredFile
from runner.spec.data.shapes import chosen_columns
from runner.spec.data.streams.columns import ArrowPart, kind_of
from runner.spec.data.streams.rows import FileRows
from runner.spec.data.values import set_types
from runner.spec.model import InputFile

PART_BYTES, _PART_ROWS = 80 * 2**20, 2**20
_BUFFER_BYTES = 2**20
_ASKED = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "text": pa.string()}


class _Slice(NamedTuple):
    file: int
    group: int
    rows_each: int
    number: int
    """Among the slices of its row group."""


class ParquetRows(FileRows):
    def __init__(self, key: str, files: list[StoredFile], source: InputFile) -> None:
        super().__init__(key, files, source)
        self._slices: list[_Slice] = []
        self.weights: list[int] = []
        self.part_bytes = 1
        self._in_nanoseconds: set[str] = set()
        """The columns whose times are NumPy's, since Python's cannot hold their first rows."""
        first: dict[str, Any] = {}
        for number, file in enumerate(files):
            with self.reading(file):
                if file.compression:
                    raise RunnerError("Parquet cannot be streamed from inside a compressed file")
                with _opened(file) as parquet:
                    types = self._types_in(parquet.schema_arrow)
                    _require_alike(types, first := first or types, files[0])
                    self._add_slices(number, parquet.metadata, len(types))
                    self._note_nanoseconds(parquet, types)
        self._names = list(first)
        self.kinds = {name: kind for name, type_ in first.items() if (kind := kind_of(type_))}
        self._file_of = [each.file for each in self._slices]

    def _types_in(self, schema: pa.Schema) -> dict[str, Any]:
        chosen_columns(schema.names, list(self._source.types))  # Refuses a type for no column.
        asked = self._source.types
        return {
            name: _ASKED.get(asked.get(name, ""), schema.field(name).type)
            for name in chosen_columns(schema.names, self._source.columns)
        }

    def _note_nanoseconds(self, parquet: Any, types: dict[str, Any]) -> None:
        names = [name for name, kind in types.items() if getattr(kind, "unit", "") == "ns"]
        if names := [name for name in names if name not in self._in_nanoseconds]:
            for batch in islice(parquet.iter_batches(columns=names, use_threads=False), 1):
                for name in (name for name in names if has_nanoseconds(batch[name])):
                    self._in_nanoseconds.add(name)
                    if name not in self._source.types:
                        warn_of_lost_zone(name, types[name])

    def _add_slices(self, file: int, metadata: Any, width: int) -> None:
        for group in range(metadata.num_row_groups):
            if rows := metadata.row_group(group).num_rows:
                row_bytes = max(8 * width, metadata.row_group(group).total_byte_size // rows, 1)
                each = max(1, min(_PART_ROWS, PART_BYTES // row_bytes))
                self.part_bytes = max(self.part_bytes, row_bytes * min(rows, each))
                for number, start in enumerate(range(0, rows, each)):
                    self._slices.append(_Slice(file, group, each, number))
                    self.weights.append(min(each, rows - start))

    def _reader(self, columns: Collection[str] | None) -> ReadPart:
        names = [name for name in self._names if columns is None or name in columns]
        texts = [name for name in names if self.kinds.get(name) == "text"]
        cursor = _Cursor(self._files, names, [n for n in texts if n not in self._source.types])

        def read(number: int) -> TablePart:
            piece = self._slices[number]
            batch = cursor.read(piece, self.weights[number]) if names else {}
            columns = {name: self._converted(name, batch[name]) for name in names}
            reading = partial(self.reading, self._files[piece.file])
            return ArrowPart(self.weights[number], columns, reading)

        return read

    def _converted(self, name: str, column: Any) -> Any:
        asked = self._source.types.get(name)
        if name in self._in_nanoseconds:
            return [None if np.isnat(time) else time for time in numpy_times(column)]
        try:
            if not pa.types.is_dictionary(column.type):
                column = in_usual_layout(column)
            if asked in _ASKED:
                return column.cast(_ASKED[asked], safe=asked != "float")
            if asked == "utc":
                column = column.cast(pa.timestamp(getattr(column.type, "unit", "us")))
            return in_microseconds(column)
        except pa.ArrowException as error:
            advice = "" if asked else f"; {set_types(name, 'text')}"
            raise RunnerError(f"column {name!r}: {error}{advice}") from None


def _opened(file: StoredFile, **options: Any) -> Any:
    return pq.ParquetFile(
        file.open(),
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        **options,
    )


def _require_alike(types: dict[str, Any], first: dict[str, Any], origin: StoredFile) -> None:
    if odd := sorted(types.keys() ^ first.keys()):
        raise RunnerError(f"only one of it and {origin.name} has {odd[0]!r}; set `columns`")
    for name, type_ in types.items():
        if (kind_of(type_) or type_) != (kind_of(first[name]) or first[name]):
            raise RunnerError(
                f"column {name!r} is {type_}, but {first[name]} in {origin.name}; set `types`"
            )


class _Cursor:
    """A row group can be read only from its start, so this goes on where it has left off."""

    def __init__(self, files: list[StoredFile], names: list[str], texts: list[str]) -> None:
        self._files, self._names, self._texts = files, names, texts
        self._parquet: Any = None
        self._next: _Slice | None = None
        self._batches: Iterator[Any] = iter(())

    def read(self, wanted: _Slice, rows: int) -> Any:
        at, self._next = self._next, None
        if at is None or at.file != wanted.file:
            self._parquet = _opened(self._files[wanted.file], read_dictionary=self._texts)
        if at is None or at[:2] != wanted[:2] or at.number > wanted.number:
            at, self._batches = wanted._replace(number=0), self._slices_of(wanted)
        table = next(islice(self._batches, wanted.number - at.number, None), None)
        if table is None or len(table) != rows:
            raise RunnerError(f"row group {wanted.group} has not the rows that the footer says")
        self._next = wanted._replace(number=wanted.number + 1)
        return table

    def _slices_of(self, group: _Slice) -> Iterator[Any]:
        """Arrow may give shorter batches than it is asked for, where a dictionary changes."""
        left, held = self._parquet.metadata.row_group(group.group).num_rows, []
        size = group.rows_each
        for batch in self._parquet.iter_batches(size, [group.group], self._names, False):
            held.append(batch)
            while left and sum(map(len, held)) >= min(size, left):
                table, left = pa.Table.from_batches(held), left - min(size, left)
                held = table[size:].to_batches() if len(table) > size else []
                yield table[:size]
