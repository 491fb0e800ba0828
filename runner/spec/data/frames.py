"""Takes the columns of a data frame or a series, from any library with Arrow's PyCapsule interface.

No such library is imported. pandas and Polars are asked for more where Arrow would lose something.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.data.arrow import FAILURES, in_usual_layout
from runner.spec.data.columns import INDEX
from runner.spec.data.values import library_of

Columns = list[tuple[str, Any]]
"""Titles and cells. A dict would lose one of two columns with the same title."""


class FrameColumns(NamedTuple):
    labels: Columns
    """The levels of a pandas index."""
    data: Columns
    first_number: int | None = None
    """Of an index that only numbers the rows, and is left out."""


def frame_columns(frame: Any, name: str, rows_before: int = 0) -> FrameColumns:
    """A series with no name is called `name`. An index may go on counting from earlier frames."""
    match library_of(frame):
        case "pandas":
            return _of_pandas(frame, name, rows_before)
        case "polars" if hasattr(frame, "get_columns"):
            return FrameColumns([], [(s.name, _polars_cells(s)) for s in frame.get_columns()])
        case "polars" if hasattr(frame, "collect"):
            raise RunnerError("a lazy frame has no rows yet; return .collect() of it")
        case "polars":
            return FrameColumns([], [(frame.name or name, _polars_cells(frame))])
    array = _arrow_cells(frame)
    if not pa.types.is_struct(array.type):
        return FrameColumns([], [(name, array)])
    return FrameColumns([], list(zip(array.type.names, array.flatten(), strict=True)))


def is_series(frame: object) -> bool:
    if isinstance(frame, pa.Array | pa.ChunkedArray):
        return not pa.types.is_struct(frame.type)
    return len(getattr(frame, "shape", ())) == 1


def _arrow_cells(value: Any) -> pa.ChunkedArray:
    is_stream = hasattr(value, "__arrow_c_stream__")
    return in_usual_layout(pa.chunked_array(value if is_stream else [pa.array(value)]))


def _polars_cells(series: Any) -> Any:
    """Polars gives Arrow the addresses of Python's objects, and ints of a width that it lacks."""
    if not series.dtype.is_object():
        try:
            return _arrow_cells(series)
        except pa.ArrowInvalid:
            pass
    return series.to_list()


def _of_pandas(frame: Any, name: str, rows_before: int) -> FrameColumns:
    if not hasattr(frame, "index"):  # It is an index itself, or one of pandas' arrays.
        return FrameColumns([], _levels(frame, name))
    if frame.ndim == 1:
        data = [(name if frame.name is None else _title(frame.name), _pandas_cells(frame))]
    else:
        data = [(_title(label), _pandas_cells(series)) for label, series in frame.items()]
    if _only_numbers_rows(index := frame.index, rows_before):
        return FrameColumns([], data, int(index[0]) if len(index) else 0)
    # `set_index(drop=False)` leaves a level among the columns too.
    return FrameColumns([level for level in _levels(index, INDEX) if level not in data], data)


def _only_numbers_rows(index: Any, rows_before: int) -> bool:
    if list(index.names) != [None]:
        return False
    if index.dtype.kind not in "iu":
        return not len(index)
    places = np.arange(len(index))
    return not index.hasnans and any((index == places + first).all() for first in (0, rows_before))


def _levels(index: Any, unnamed: str) -> Columns:
    if getattr(index, "nlevels", 1) == 1:
        label = getattr(index, "name", None)
        return [(unnamed if label is None else _title(label), _pandas_cells(index))]
    return [
        column
        for level in range(index.nlevels)
        for column in _levels(index.get_level_values(level), f"level_{level}")
    ]


def _title(label: object) -> str:
    parts = label if isinstance(label, tuple) else [label]
    return "_".join(filter(None, map(str, parts)))


def _pandas_cells(cells: Any) -> Any:
    """Arrow would guess a type for objects, and gives periods and intervals as bare numbers."""
    kind = getattr(cells.dtype, "categories", cells).dtype
    is_text = kind.name.startswith(("period", "interval"))
    if not (is_text or kind == np.dtype(object)):
        try:
            # A generator may change the same frame before its rows are written.
            array = pa.array(cells.copy(), from_pandas=True)
            return in_usual_layout(pa.chunked_array(array if hasattr(array, "chunks") else [array]))
        except FAILURES:
            pass
    return [
        None if is_gap else str(cell) if is_text else cell
        for cell, is_gap in zip(cells.astype(object), cells.isna(), strict=True)
    ]
