"""Writes an output that is an iterator, as its rows come."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from runner.coordinator.sources.tables import StreamedTable
from runner.errors import RunnerError
from runner.isolation import unseen
from runner.spec.complaints import about
from runner.spec.data.formats import TextWriter, check_names, refusing
from runner.spec.data.shapes import table_of
from runner.spec.data.values import set_types
from runner.spec.model import DELIMITED, OutputFile

ROWS_AT_ONCE = 2**16
FORMATS = (*DELIMITED, ".jsonl", ".parquet")
_ASKED = {"text": pa.string(), "float": pa.float64()}


def is_streamed(value: object) -> bool:
    return isinstance(value, Iterator | StreamedTable)


def write_rows(rows: Iterable[object], name: str, output: OutputFile, file: IO[bytes]) -> None:
    """The iterator is the script's own code, so it runs as that does, and may raise anything."""
    rest, writer = iter(rows), _RowWriter(name, output, file)
    try:
        while True:
            some = list(islice(rest, ROWS_AT_ONCE))
            with unseen(), refusing(output), about("cannot write it"):
                writer.add(some)
            if len(some) < ROWS_AT_ONCE:
                break
    finally:
        with unseen(), about("cannot write it"):
            writer.close()


class _RowWriter:
    """The first rows settle the columns, and in Parquet their types."""

    def __init__(self, name: str, output: OutputFile, file: IO[bytes]) -> None:
        self._name, self._output, self._file = name, output, file
        self._schema: pa.Schema | None = None
        self._writer: pq.ParquetWriter | TextWriter | None = None

    def add(self, rows: list[object]) -> None:
        if self._writer and not rows:
            return
        table, output = table_of(rows, self._name, self._output), self._output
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
    if column.type in (field.type, pa.null()) or (column.type, field.type) == _WIDENING:
        return column.cast(field.type)
    kind = "float" if pa.types.is_integer(column.type) or column.type == pa.float64() else "text"
    raise RunnerError(
        f"column {field.name!r} is {field.type} in its first {ROWS_AT_ONCE:,} rows, and "
        f"{column.type} later; {set_types(field.name, kind)}"
    )


_WIDENING = pa.int64(), pa.float64()
