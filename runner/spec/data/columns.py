"""Gives an output's cells the column that keeps them in its format, or names the option."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.arrow import (
    FAILURES,
    MisfitError,
    exact_array,
    has_nanoseconds,
    is_text,
    is_time,
    is_zoned,
    python_values,
)
from runner.spec.data.jsontext import has_other_keys, json_of
from runner.spec.data.values import as_float, as_text, plain, set_types
from runner.spec.model import DELIMITED, JSON, OutputFile

ABSENT = object()
"""The cell of a record that lacks the key. JSON leaves it out, and elsewhere it is a gap."""
AS_JSON = pa.json_(pa.large_string())
"""For cells of any shape, on their way to a JSON file. Here a null is an absent cell."""
INDEX = "index"
"""The title of a pandas index that has no name."""
_FIRST_NUMBER, _WIDTH = b"first number", b"width"


def column_of(title: str, cells: Any, output: OutputFile) -> pa.Array:
    if isinstance(cells, pa.ChunkedArray):
        cells = _printable(cells) if output.format != ".parquet" or title in output.types else cells
        is_for_json = output.format in JSON and pa.types.is_nested(cells.type)
        if not (is_for_json or title in output.types):
            return cells
        cells = cells_of(title, cells)
    if kind := output.types.get(title):
        convert = as_text if kind == "text" else as_float
        with about(f"column {title!r}"):
            cells = [x if x is None or x is ABSENT else convert(x) for x in map(plain, cells)]
    has_absent = not isinstance(cells, np.ndarray) and any(cell is ABSENT for cell in cells)
    if output.format in JSON:
        if not has_absent:
            with suppress(MisfitError):
                if not pa.types.is_nested((array := exact_array(cells)).type):
                    return array
        return _as_json(title, cells)
    if has_absent:
        cells = [None if cell is ABSENT else cell for cell in cells]
    try:
        return exact_array(cells)
    except MisfitError as error:
        items = [plain(cell) for cell in cells]
        if output.format in DELIMITED and all(item is None or is_time(item) for item in items):
            return pa.array([None if item is None else as_text(item) for item in items])
        # pandas and NumPy mark a missing text with NaN.
        texts = [None if type(item) is float and item != item else item for item in items]
        if all(text is None or isinstance(text, str) for text in texts):
            with suppress(MisfitError):
                return exact_array(texts)
        raise refusal(title, str(error)) from None


def _printable(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Neither Python nor NumPy has a type for nanoseconds with a zone, or in a time of day."""
    has_no_type = is_zoned(column.type) or pa.types.is_time(column.type)
    return column.cast(pa.string()) if has_no_type and has_nanoseconds(column) else column


def refusal(title: str, cause: str) -> RunnerError:
    return RunnerError(f"column {title!r} {cause}; {set_types(title, 'text')} to write it as text")


def _as_json(title: str, cells: Any) -> pa.Array:
    items = [plain(cell) for cell in cells]
    try:
        if has_other_keys(items):
            raise TypeError("JSON's keys are strings")
        texts = [None if item is ABSENT else json_of(item) for item in items]
        return pa.array(texts, AS_JSON.storage_type).cast(AS_JSON)
    except FAILURES as error:
        raise refusal(title, f"cannot be written: {error}") from None


def cells_of(title: str, column: pa.Array | pa.ChunkedArray) -> list[Any]:
    if column.type == AS_JSON:
        return [ABSENT if text is None else json.loads(text) for text in column.to_pylist()]
    try:
        return python_values(column)
    except FAILURES as error:
        raise RunnerError(f"column {title!r} cannot be written: {error}") from None


def numbered(table: pa.Table, first: int) -> pa.Table:
    """Note the index that a frame was spared, in case its rows join some that have one."""
    return table.replace_schema_metadata(
        {_FIRST_NUMBER: str(first), _WIDTH: str(table.num_columns)}
    )


def with_index(table: pa.Table) -> pa.Table:
    first = (table.schema.metadata or {}).get(_FIRST_NUMBER)
    if first is None or INDEX in table.column_names:
        return table
    place = table.num_columns - int(table.schema.metadata[_WIDTH])
    return table.add_column(place, INDEX, pa.array(np.arange(len(table)) + int(first)))


def join_tables(tables: Sequence[pa.Table], output: OutputFile) -> pa.Table:
    """The rows of all. A column that holds ints in some and floats in others becomes floats."""
    if any(INDEX in table.column_names for table in tables):
        tables = list(map(with_index, tables))
    if all(table.schema == tables[0].schema for table in tables):
        return pa.concat_tables(tables)
    titles = dict.fromkeys(title for table in tables for title in table.column_names)
    return pa.table({title: _joined(title, tables, output) for title in titles})


def _joined(title: str, tables: Sequence[pa.Table], output: OutputFile) -> pa.ChunkedArray:
    parts = [table.select([title] if title in table.column_names else []) for table in tables]
    kinds = {part.field(0).type for part in parts if part.num_columns}
    has_absent = any(len(part) and not part.num_columns for part in parts)
    if _widen_safely(kinds - {pa.null()}) and not (has_absent and output.format in JSON):
        with suppress(pa.ArrowException):
            return pa.concat_tables(parts, promote_options="permissive")[title]
    cells: list[Any] = []
    for part in parts:
        cells += cells_of(title, part[title]) if part.num_columns else [ABSENT] * len(part)
    return column_of(title, cells, output)


def _widen_safely(kinds: set[pa.DataType]) -> bool:
    """Arrow checks these promotions. Others round a decimal, or give a record another's keys."""
    if AS_JSON in kinds:
        return False
    return (
        len(kinds) < 2
        or all(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds)
        or all(map(is_text, kinds))
        or all(map(pa.types.is_timestamp, kinds))
        or all(map(pa.types.is_duration, kinds))
    )
