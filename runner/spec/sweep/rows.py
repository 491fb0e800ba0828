"""Carries a point's rows from its worker into the sweep's table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any, cast

import numpy as np
import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.columns import ABSENT, cells_of, column_of, join_tables
from runner.spec.data.formats import encode
from runner.spec.data.shapes import returned_item, table_of
from runner.spec.data.streamed_output import is_streamed
from runner.spec.data.values import fields_of, is_frame, same
from runner.spec.grid import Point
from runner.spec.model import OutputFile
from runner.spec.sweep.plain_rows import row_in

_TABLES_AT_ONCE = 256
_PLAIN = pa.ipc.IpcWriteOptions()
"""Without these, Arrow looks through the environment for each stream."""


def rows_depend_on(output: OutputFile) -> object:
    """What stored rows of an output are tied to."""
    return (output.columns, output.types) if output.types else output.columns


def with_iterators_run(returned: object, outputs: Mapping[str, OutputFile]) -> object:
    """A generator is the point's own code, so what it reads belongs in the point's record."""
    items = fields_of(returned) or {}
    lazy = (name for name in outputs if is_streamed(items.get(name)) and not is_frame(items[name]))
    lists = {name: list(cast(Iterable[object], items[name])) for name in lazy}
    return {**items, **lists} if lists else returned


def streams_of(
    returned: object, point: Point, outputs: Mapping[str, OutputFile]
) -> tuple[bytes, ...]:
    """For each output an Arrow stream, or the whole file if it is an array's."""
    streams = []
    for name, output in outputs.items():
        with about(f"outputs.{name}"):
            value = returned_item(returned, name)
            if output.format == ".npy":
                streams.append(encode(value, name, output))
            else:
                streams.append(stream_of(table_of(value, name, output), point, output))
    return tuple(streams)


def stream_of(table: pa.Table, point: Point, output: OutputFile) -> bytes:
    """The swept values are added later, since the same point may be in other grids."""
    for name in point.keys() & table.schema.names:
        _check_same(name, table[name], column_of(name, [point[name]] * len(table), output))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=_PLAIN) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()  # type: ignore[no-any-return]


def _check_same(name: str, own: pa.ChunkedArray, swept: pa.Array) -> None:
    pairs = zip(cells_of(name, own), cells_of(name, swept), strict=True)
    if not all(cell is None or cell is ABSENT or same(cell, value) for cell, value in pairs):
        raise RunnerError(f"its column {name!r} differs from the swept value of that name")


def join_streams(streams: Iterable[bytes], output: OutputFile) -> tuple[pa.Table, Sequence[int]]:
    """The rows of all, and how many each stream had."""
    counts: list[int] = []

    def read(stream: bytes) -> Any:
        part = rows_of(stream)
        counts.append(1 if isinstance(part, dict) else len(part))
        return part

    with about("the points' columns do not fit together"):
        return join_tables(list(_packed(map(read, streams), output)), output), counts


def rows_of(stream: bytes) -> Any:
    """One row as a dict, or any number as a table."""
    return row_in(stream) or pa.ipc.open_stream(stream).read_all()


def _packed(parts: Iterable[Any], output: OutputFile) -> Iterator[pa.Table]:
    """Joins parts that are alike, since one row alone takes many times the room of its cells."""
    for _, alike in groupby(parts, _columns_of):
        while some := list(islice(alike, _TABLES_AT_ONCE)):
            if isinstance(some[0], dict):
                yield table_of(some, "", output)
            else:
                yield pa.concat_tables(some).combine_chunks()


def _columns_of(part: Any) -> object:
    if isinstance(part, dict):
        return "row", [*part, *map(type, part.values())]
    return "table", part.schema


def with_leading(
    table: pa.Table, swept: Mapping[str, pa.Array], fixed: Mapping[str, pa.Array]
) -> pa.Table:
    """The swept columns come first. Each of `fixed` has one cell, and yields to an own column."""
    own = dict(zip(table.column_names, table.columns, strict=True))
    for name in swept.keys() & own.keys():
        _check_same(name, own.pop(name), swept[name])
    first = np.zeros(len(table), np.int8)
    repeated = {name: cell.take(first) for name, cell in fixed.items() if name not in own}
    return pa.table({**swept, **repeated, **own})
