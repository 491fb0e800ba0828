"""Turns a result into the bytes of an output file. Floats keep every bit in each format."""

import csv
import datetime
import io
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.data.shapes import plain, table_of
from runner.spec.model import Output

_FORMULA = re.compile(r"[\t\r]|\s*(?![-+]?[\d.]+\Z)[-+=@]")
_ROWS_AT_ONCE = 1 << 16


def encode(value: object, name: str, output: Output) -> memoryview:
    file = io.BytesIO()
    try:
        if isinstance(value, pa.Table):
            _write_table(value, output, file)
        elif output.format == ".npy":
            np.save(file, _array(value), allow_pickle=False)
        elif output.format == ".json" and not output.columns:
            file.write(_json(plain(value), indent=2))
        else:
            _write_table(table_of(value, name, output.columns), output, file)
    except (TypeError, ValueError, RecursionError, pa.ArrowException) as error:
        raise RunnerError(f"it cannot be written as {output.format}: {error}") from None
    return file.getbuffer()


def _array(value: object) -> NDArray[Any]:
    array = np.asarray(value)
    if array.dtype == object or (array.dtype.kind in "US" and array is not value):
        raise TypeError("it is not an array of numbers")
    return array


def _write_table(table: pa.Table, output: Output, file: io.BytesIO) -> None:
    if output.format == ".parquet":
        pq.write_table(table.combine_chunks(), file)
    elif output.format == ".json":
        file.write(_json(table.to_pylist(), indent=2))
    elif output.format == ".jsonl":
        for batch in table.to_batches(_ROWS_AT_ONCE):
            file.writelines(map(_json, batch.to_pylist()))
    else:
        # Arrow's own writer prints 1.0 as 1 and -0.0 as -0, which would come back as ints.
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text, delimiter="\t" if output.format == ".tsv" else ",")
        for row in _rows(table):
            writer.writerow(map(_as_no_formula, row) if output.escape_formulas else row)
        text.detach()


def _rows(table: pa.Table) -> Iterator[tuple[object, ...]]:
    for field in table.schema:
        if pa.types.is_nested(field.type):
            raise TypeError(f"column {field.name!r} holds lists or records")
    yield tuple(table.column_names)
    for batch in table.to_batches(_ROWS_AT_ONCE):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _as_no_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _json(value: object, indent: int | None = None) -> bytes:
    return f"{json.dumps(value, indent=indent, ensure_ascii=False, default=_date)}\n".encode()


def _date(value: object) -> str:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    raise TypeError(f"JSON has no form for a {type(value).__name__}")
