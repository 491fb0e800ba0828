"""Carries a point's rows from its worker into the sweep's table."""

from collections.abc import Iterable

import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.sweep.messages import Point


def stream_of(table: pa.Table, point: Point) -> bytes:
    """The table as an Arrow stream, with the swept values as its first columns."""
    for place, (name, value) in enumerate(point.items()):
        if name in table.column_names:
            if any(cell != value for cell in table[name].to_pylist()):
                raise RunnerError(f"its column {name!r} differs from the swept value of that name")
            table = table.drop_columns(name)
        table = table.add_column(place, name, pa.repeat(value, len(table)))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def join_streams(streams: Iterable[bytes]) -> pa.Table:
    """A column that holds ints at some points and floats at others becomes one of floats."""
    tables = [pa.ipc.open_stream(stream).read_all() for stream in streams]
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise RunnerError(f"the points' columns do not fit together: {error}") from None
