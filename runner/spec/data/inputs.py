"""Reads an input file into what the entry is given: for a table, a dict of NumPy columns."""

import io
import json
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import ValidationError

from runner.errors import RunnerError
from runner.spec.complaints import about
from runner.spec.data.arrays import Column, to_numpy, values_of
from runner.spec.data.arrow import FAILURES
from runner.spec.data.delimited import read_delimited
from runner.spec.data.jsontext import fault_in, read_json, read_json_lines
from runner.spec.data.places import StoredFile, input_files, shown_path
from runner.spec.data.shapes import chosen_columns
from runner.spec.data.streams import open_stream
from runner.spec.data.values import set_types
from runner.spec.model import DELIMITED, InputFile, format_of


def find_input(key: str, folder: str, source: InputFile) -> list[StoredFile]:
    with about(f"{key}: {shown_path(folder, source.path)}"):
        return input_files(folder, source.path)


def load_input(key: str, files: list[StoredFile], source: InputFile) -> object:
    """`key` is the input's in the spec."""
    if source.format != format_of(files[0].name):
        try:
            source = source.of_file(files[0].name)
        except ValidationError as error:
            raise RunnerError(f"{key}: {error.errors()[0]['ctx']['error']}") from None
    return open_stream(key, files, source) if source.stream else _read_all(key, files, source)


class _Table(NamedTuple):
    stored: dict[str, Column]
    arrays: dict[str, NDArray[Any]]


def _read_all(key: str, files: list[StoredFile], source: InputFile) -> object:
    """The tables or records of several files are joined."""
    values: list[Any] = []
    for file in files:
        with about(f"{key}: {file.name}"):
            values.append(_read_file(file, source))
            if len(files) > 1 and source.form != "records":
                _require_like(values[0], values[-1], files[0].name)
            if file.size:  # A pipe has none, and changes as it is read.
                file.check_unchanged()
    if len(values) == 1:
        return values[0].arrays if isinstance(values[0], _Table) else values[0]
    if source.form == "records":
        return [row for value in values for row in (value if type(value) is list else [value])]
    with about(key):
        return {name: _joined(name, values, source) for name in values[0].arrays}


def _require_like(first: _Table, table: object, origin: str) -> None:
    if not isinstance(table, _Table):
        raise RunnerError("it holds no table, so it cannot be joined with other files")
    if odd := sorted(table.arrays.keys() ^ first.arrays.keys()):
        raise RunnerError(f"only one of it and {origin} has {odd[0]!r}; set `columns`")


def _joined(name: str, tables: list[_Table], source: InputFile) -> NDArray[Any]:
    """The column is what it would be if one file held all the rows."""
    tables = [table for table in tables if len(table.arrays[name])] or tables[:1]
    parts, stored = [t.arrays[name] for t in tables], [t.stored[name] for t in tables]
    types = {part.dtype for part in parts}
    ints = [part for part in parts if part.dtype == np.int64 and len(part)]
    is_exact = all(part.min() >= -(2**53) and part.max() <= 2**53 for part in ints)
    if types == {np.dtype(object)}:
        kinds = {getattr(column, "type", None) for column in stored}
        is_alike = name in source.types or (len(kinds) == 1 and None not in kinds)
    else:
        is_alike = len(types) == 1 or (types == {np.dtype(int), np.dtype(float)} and is_exact)
    if is_alike:
        return np.concatenate(parts)
    try:
        cells = [cell for column in stored for cell in values_of(column)]
        return to_numpy(name, cells, source.types.get(name))
    except (RunnerError, *FAILURES):
        names = " and ".join(sorted(map(str, types))) if len(types) > 1 else "of several types"
        raise RunnerError(
            f"column {name!r} is {names} in its files; {set_types(name, 'text')}"
        ) from None


def _read_file(file: StoredFile, source: InputFile) -> object:
    pa.enable_signal_handlers(False)  # Their pipe would stay open, among the script's descriptors.
    try:
        return _read(file, source)
    except UnicodeError as error:
        raise RunnerError(
            f'{error}; save it as UTF-8, or set `encoding`, as in "cp1252" or "utf-16"'
        ) from None
    except json.JSONDecodeError as error:
        fault = f"line {error.lineno}, {fault_in(error)}" if error.doc.strip() else "it is empty"
        raise RunnerError(f"not a valid .json file: {fault}") from None
    except (ValueError, RecursionError, pa.ArrowException) as error:
        raise RunnerError(f"not a valid {source.format} file: {error}") from None
    finally:
        pa.enable_signal_handlers(True)


def _opened(file: StoredFile) -> BinaryIO:
    if isinstance(file.place, str) and not file.compression:
        return open(file.place, "rb")
    return io.BytesIO(file.content())


def _read(stored: StoredFile, source: InputFile) -> object:
    if source.format == ".parquet":
        with _opened(stored) as file:
            return _table(_parquet(file, source), source)
    if source.format == ".npy":
        with _opened(stored) as file:
            array = np.lib.format.read_array(file, allow_pickle=False)
            if file.read(len(np.lib.format.MAGIC_PREFIX)) == np.lib.format.MAGIC_PREFIX:
                raise RunnerError("it holds more than one array; save each in a file of its own")
        if not array.dtype.names:
            return _no_table(_widened(array), source)
        names = _wanted(list(array.dtype.names), source)
        return _table({name: np.atleast_1d(array)[name] for name in names}, source)
    text = stored.content().decode(source.encoding)
    if source.format in DELIMITED:
        return _table(read_delimited(text, source), source)
    value = read_json(text) if source.format == ".json" else read_json_lines(text)
    if not (isinstance(value, list) and all(isinstance(row, dict) for row in value) and value):
        return _no_table(value, source)
    names = _wanted(list(dict.fromkeys(key for row in value for key in row)), source)
    if source.form == "records":
        if source.columns is None:
            return value
        return [{name: row[name] for name in names if name in row} for row in value]
    try:
        return _table({name: [row.get(name) for row in value] for name in names}, source)
    except RunnerError as error:
        raise RunnerError(f'{error}; or set `form` to "records" for plain dicts') from None


def _wanted(present: list[str], source: InputFile) -> list[str]:
    chosen_columns(present, list(source.types))  # Refuses a type for no column.
    return chosen_columns(present, source.columns)


def _table(columns: dict[str, Column], source: InputFile) -> _Table:
    arrays = {}
    for name, column in columns.items():
        with about(f"column {name!r}"):
            arrays[name] = to_numpy(name, column, source.types.get(name))
    return _Table(columns, arrays)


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
