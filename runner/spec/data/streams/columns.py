"""A part of a streamed table that Arrow has read: its rows for Python, its columns for kernels."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa

from runner.coordinator.sources.tables import ColumnKind, Row, TablePart, TypedColumn
from runner.isolation import unseen
from runner.spec.data.arrow import is_text

_CELLS = {"int": np.int64, "float": np.float64, "text": np.int32}


def kind_of(type_: pa.DataType) -> ColumnKind | None:
    if pa.types.is_dictionary(type_):
        return "text" if kind_of(type_.value_type) == "text" else None
    if pa.types.is_integer(type_) and type_ != pa.uint64():
        return "int"
    if type_ in (pa.float32(), pa.float64()):
        return "float"
    if is_text(type_):
        return "text"
    return "bool" if type_ == pa.bool_() else None


class ArrowPart(TablePart):
    def __init__(
        self,
        count: int,
        columns: dict[str, Any],
        reading: Callable[[], AbstractContextManager[None]],
    ) -> None:
        """A column is Arrow's, or a list. `reading` names the file in a refusal."""
        self.count, self._columns, self._reading = count, columns, reading
        self.gappy = [name for name, each in columns.items() if getattr(each, "null_count", 0)]

    def rows(self, start: int, stop: int) -> Iterator[Row]:
        if not self._columns:
            return map(dict, repeat((), stop - start))
        with self._reading():
            values = [_values(column[start:stop]) for column in self._columns.values()]
        return map(dict, map(zip, repeat(tuple(self._columns)), zip(*values, strict=True)))

    def column(self, name: str) -> TypedColumn:
        array, texts = self._columns[name], list[str]()
        if isinstance(array, pa.ChunkedArray):
            array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        kind = kind_of(array.type)
        present = _bits(array, 0) if array.null_count else None
        if kind == "bool":
            return TypedColumn(_bits(array, 1), present, texts)
        if kind == "text":
            coded = array.dictionary_encode()
            array, texts = coded.indices, _values(coded.dictionary) or [""]
        array = array.cast(pa.from_numpy_dtype(dtype := np.dtype(_CELLS[str(kind)])))
        cells = np.frombuffer(array.buffers()[1] or b"", dtype)[array.offset :][: len(array)]
        if texts and present is not None:  # What lies under a gap may be anything.
            cells = cells * present
        return TypedColumn(cells, present, texts)


def _bits(array: pa.Array, buffer: int) -> Any:
    """Arrow's own way to NumPy imports pandas, which takes longer than many a job."""
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)
    return np.unpackbits(packed, bitorder="little")[array.offset :]


def _values(column: Any) -> Any:
    if isinstance(column, list):
        return column
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    # Arrow imports what it needs for zones and decimals.
    with nullcontext() if kind_of(column.type) else unseen():
        return column.to_pylist()
