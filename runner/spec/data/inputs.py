"""Reads an input file into what the entry is given: for a table, a dict of NumPy columns."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.arrays import Column, to_numpy
from runner.spec.data.delimited import read_delimited
from runner.spec.data.jsontext import read_json, read_json_lines
from runner.spec.data.shapes import chosen_columns
from runner.spec.model import DELIMITED, InputFile


def read_input(path: str, source: InputFile) -> object:
    pa.enable_signal_handlers(False)  # Their pipe would stay open, among the script's descriptors.
    try:
        return _read(Path(path), source)
    except UnicodeError as error:
        raise RunnerError(
            f'{error}; save it as UTF-8, or set `encoding`, as in "cp1252" or "utf-16"'
        ) from None
    except (ValueError, RecursionError, pa.ArrowException) as error:
        raise RunnerError(f"not a valid {source.format} file: {error}") from None
    finally:
        pa.enable_signal_handlers(True)


def _read(path: Path, source: InputFile) -> object:
    if source.format == ".parquet":
        with path.open("rb") as file:
            return _table(_parquet(file, source), source)
    if source.format == ".npy":
        with path.open("rb") as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
            if file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX:
                raise RunnerError("it holds more than one array; save each in a file of its own")
        if not array.dtype.names:
            return _no_table(_widened(array), source)
        names = _wanted(list(array.dtype.names), source)
        return _table({name: np.atleast_1d(array)[name] for name in names}, source)
    text = path.read_bytes().decode(source.encoding)
    if source.format in DELIMITED:
        return _table(read_delimited(text, source), source)
    value = read_json(text) if source.format == ".json" else read_json_lines(text)
    if not (isinstance(value, list) and all(isinstance(row, dict) for row in value) and value):
        return _no_table(value, source)
    names = _wanted(list(dict.fromkeys(key for row in value for key in row)), source)
    return _table({name: [row.get(name) for row in value] for name in names}, source)


def _wanted(present: list[str], source: InputFile) -> list[str]:
    chosen_columns(present, list(source.types))  # Refuses a type for no column.
    return chosen_columns(present, source.columns)


def _table(columns: dict[str, Column], source: InputFile) -> dict[str, NDArray[Any]]:
    arrays = {}
    for name, column in columns.items():
        with about(f"column {name!r}"):
            arrays[name] = to_numpy(name, column, source.types.get(name))
    return arrays


def _no_table(value: object, source: InputFile) -> object:
    if source.columns is not None or source.types:
        option = "types" if source.types else "columns"
        raise RunnerError(f"`{option}` is set, but the file does not hold a table")
    return value


def _parquet(file: BinaryIO, source: InputFile) -> dict[str, Column]:
    parquet = pq.ParquetFile(file)
    names = _wanted(parquet.schema_arrow.names, source)
    table = parquet.read(names)
    columns = {name: table[name] for name in names}
    # Spark's timestamps are read as nanoseconds, which wrap around outside the years 1677 to 2262.
    wide = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
    for name, column in columns.items():
        if wide.schema_arrow.field(name).type != column.type:
            coarse = wide.read([name])[name]
            try:
                coarse.cast(column.type)
            except pa.ArrowInvalid:
                if coarse.cast(column.type, safe=False) != column:
                    cause = "has both nanoseconds and far dates; leave it out with `columns`"
                    raise RunnerError(f"column {name!r} {cause}") from None
                columns[name] = coarse
    return columns


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    wide = {"i": np.int64, "u": np.int64, "f": np.float64}.get(array.dtype.kind)
    fits = wide and np.can_cast(array.dtype, wide)
    return np.require(array, wide if fits else None, ["C", "W"])
