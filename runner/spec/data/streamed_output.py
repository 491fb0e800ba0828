"""Writes an output that is an iterator, as its rows or frames come."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from runner.coordinator.sources.tables import StreamedTable
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.spec.complaints import about
from runner.spec.data.arrow import is_text
from runner.spec.data.columns import INDEX, join_tables, with_index
from runner.spec.data.formats import TextWriter, check_names, refusing
from runner.spec.data.shapes import require_frame, table_of
from runner.spec.data.values import is_frame, set_types
from runner.spec.model import DELIMITED, OutputFile

ROWS_AT_ONCE = 2**16
FORMATS = (*DELIMITED, ".jsonl", ".parquet")
_ASKED = {"text": pa.string(), "float": pa.float64()}


def is_streamed(value: object) -> bool:
    return isinstance(value, Iterator | StreamedTable)


class UnwrittenRows(RunnerError):
    """Some of an iterator's items were refused. Those before them are in the file."""

    def __init__(self, cause: str, items: list[object], rows_written: int) -> None:
        super().__init__(cause)
        self.items, self.rows_written = items, rows_written


def write_rows(rows: Iterable[object], name: str, output: OutputFile, file: IO[bytes]) -> None:
    """The iterator is the script's own code, so it runs as that does, and may raise anything."""
    rest, writer = iter(rows), _RowWriter(name, output, file)
    try:
        first = list(islice(rest, 1))
        if any(map(is_frame, first)):
            for frame in chain(first, rest):
                writer.add_frame(frame)
            writer.flush_frames()
        else:
            rest = chain(first, rest)
            while writer.add_rows(list(islice(rest, ROWS_AT_ONCE))) == ROWS_AT_ONCE:
                pass
    finally:
        with unseen(), about("cannot write it"):
            writer.close()


class _RowWriter:
    """The first rows settle the columns, and in Parquet their types."""

    def __init__(self, name: str, output: OutputFile, file: IO[bytes]) -> None:
        self._name, self._output, self._file = name, output, file
        self._schema: pa.Schema | None = None
        self._writer: pq.ParquetWriter | TextWriter | None = None
        self._waiting: list[object] = []
        """The items that have been taken and not written."""
        self._tables: list[pa.Table] = []
        """Those of them that are frames, laid out."""
        self._taken = self._written = 0

    def add_rows(self, rows: list[object]) -> int:
        self._waiting = rows
        if rows or not self._writer:
            with self._writing():
                self._write(table_of(rows, self._name, self._output))
        return len(rows)

    def add_frame(self, frame: object) -> None:
        self._waiting.append(frame)
        with self._writing():
            table = table_of(require_frame(frame), self._name, self._output, self._taken)
        self._tables.append(table)
        self._taken += len(table)
        if self._taken - self._written >= ROWS_AT_ONCE:
            self.flush_frames()

    def flush_frames(self) -> None:
        if tables := self._tables:
            with self._writing():
                if self._schema and INDEX in self._schema.names:
                    tables = list(map(with_index, tables))
                self._write(join_tables(tables, self._output))
            self._waiting, self._tables = [], []

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with unseen(), about("cannot write it"):
            try:
                with refusing(self._output):
                    yield
                return
            except RunnerError as error:
                cause = f"cannot write it: {error}"
        raise UnwrittenRows(cause, self._waiting, self._written)

    def _write(self, table: pa.Table) -> None:
        output = self._output
        if self._schema is None or self._writer is None:
            check_names(table, output)
            self._schema = pa.schema(
                (field.name, _ASKED.get(output.types.get(field.name, ""), field.type))
                for field in table.schema
            )
            self._writer = (
                pq.ParquetWriter(self._file, self._schema)
                if output.format == ".parquet"
                else TextWriter(self._name, output, self._file)
            )
        self._writer.write_table(table if output.format == ".jsonl" else self._like_first(table))
        self._written += len(table)

    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _like_first(self, table: pa.Table) -> pa.Table:
        assert self._schema is not None
        if new := [title for title in table.column_names if title not in self._schema.names]:
            raise RunnerError(
                f"none of its first {ROWS_AT_ONCE:,} rows has {new[0]!r}; give that to every row"
            )
        columns = {}
        for field in self._schema:
            column = table[field.name] if field.name in table.column_names else pa.nulls(len(table))
            is_typed = self._output.format == ".parquet"
            columns[field.name] = _as_type(column, field) if is_typed else column
        return pa.table(columns)


def _as_type(column: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    if column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    kinds = column.type, field.type
    if column.type == field.type or kinds == _WIDENING or all(map(is_text, kinds)):
        return column.cast(field.type)
    kind = "float" if pa.types.is_integer(column.type) or column.type == pa.float64() else "text"
    raise RunnerError(
        f"column {field.name!r} is {field.type} in its first {ROWS_AT_ONCE:,} rows, and "
        f"{column.type} later; {set_types(field.name, kind)}"
    )


_WIDENING = pa.int64(), pa.float64()
