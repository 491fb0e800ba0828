"""Reads an input file into what the entry is given: for a table, a dict of NumPy columns."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.delimited import read_delimited
from runner.spec.data.shapes import chosen_columns, table_of
from runner.spec.model import DELIMITED, Input


def read_input(path: str, source: Input) -> object:
    try:
        content = _read(Path(path), source)
    except UnicodeError as error:
        raise RunnerError(
            f'{error}; save it as UTF-8, or set `encoding`, as in "cp1252" or "utf-16"'
        ) from None
    except (ValueError, RecursionError, pa.ArrowException) as error:
        raise RunnerError(f"not a valid {source.format} file: {error}") from None
    if not isinstance(content, pa.Table):
        if source.columns is not None:
            raise RunnerError("`columns` is set, but the file does not hold a table")
        return content
    columns = {}
    for name in chosen_columns(content.column_names, source.columns):
        with about(f"column {name!r}"):
            columns[name] = _to_numpy(content[name])
    return columns


def _read(path: Path, source: Input) -> object:
    if source.format == ".parquet":
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            return parquet.read(chosen_columns(parquet.schema_arrow.names, source.columns))
    if source.format == ".npy":
        with path.open("rb") as file:
            return _from_array(np.lib.format.read_array(file, allow_pickle=False))
    text = path.read_bytes().decode(source.encoding)
    if source.format in DELIMITED:
        return read_delimited(text, source)
    value = json.loads(text) if source.format == ".json" else _json_lines(text)
    is_table = value and isinstance(value, list) and all(isinstance(row, dict) for row in value)
    return table_of(value, "") if is_table else value


def _json_lines(text: str) -> list[object]:
    values = []
    for number, line in enumerate(text.split("\n"), start=1):
        try:
            if line.strip():
                values.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise RunnerError(f"line {number}, column {error.colno}: {error.msg}") from None
    return values


def _from_array(array: NDArray[Any]) -> object:
    if array.dtype.names:
        return table_of(array, "")
    wide = {"i": np.int64, "u": np.int64, "f": np.float64}.get(array.dtype.kind)
    fits = wide and np.can_cast(array.dtype, wide)
    return np.require(array, wide if fits else None, ["C", "W"])


def _to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    """Numbers become int64 or float64, in which a gap is NaN. In text a gap is ""."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _to_numpy(column.cast(kind.value_type))
    if pa.types.is_nested(kind):
        return np.fromiter(column.to_pylist(), object, len(column))
    try:
        if pa.types.is_decimal(kind):
            # Arrow's own cast can miss the nearest float, which its parser always finds.
            column = column.cast(pa.string()).cast(pa.float64())
        elif pa.types.is_integer(kind) and not column.null_count:
            column = column.cast(pa.int64())
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind):
            column = column.cast(pa.float64())
        elif pa.types.is_string(kind) or pa.types.is_large_string(kind):
            column = column.fill_null("")
    except pa.ArrowInvalid as error:
        raise RunnerError(f"its numbers cannot be held exactly: {error}") from None
    if pa.types.is_boolean(kind) and column.null_count:
        raise RunnerError("it holds true and false, and some cells are empty")
    return np.array(column.to_numpy())
