"""Carries a point's rows from its worker into the sweep's table."""

from collections.abc import Iterable

import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.columns import cells_of, column_of, join_tables
from runner.spec.data.values import same
from runner.spec.model import OutputFile
from runner.spec.sweep.messages import Point


def rows_depend_on(output: OutputFile) -> object:
    """What a checkpoint of an output's rows is tied to."""
    return (output.columns, output.types) if output.types else output.columns


def stream_of(table: pa.Table, point: Point, output: OutputFile) -> bytes:
    """The table as an Arrow stream, with the swept values as its first columns."""
    for place, (name, value) in enumerate(point.items()):
        swept = column_of(name, [value], output)
        if name in table.column_names:
            [written] = cells_of(name, swept)
            if not all(same(cell, written) for cell in cells_of(name, table[name])):
                raise RunnerError(f"its column {name!r} differs from the swept value of that name")
            table = table.drop_columns(name)
        table = table.add_column(place, name, swept.take(pa.repeat(0, len(table))))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def join_streams(streams: Iterable[bytes], output: OutputFile) -> pa.Table:
    with about("the points' columns do not fit together"):
        return join_tables([pa.ipc.open_stream(stream).read_all() for stream in streams], output)
