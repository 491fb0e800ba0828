"""Carries cells into an Arrow array and out again. Arrow's own conversions change many of them."""

import datetime
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.data.values import FRAME_IN_A_CELL, brief, is_frame_class, plain, same

_ARROW_UNITS = ("s", "ms", "us", "ns")
_UNCHANGED = ({bool}, {str}, {int}, {float}, {int, float})
"""Arrow either keeps these or raises an error, so they need no second look."""
_WITHOUT_VIEWS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
FAILURES = (pa.ArrowException, TypeError, ValueError, OverflowError)


class MisfitError(RunnerError):
    """No type of Arrow's holds all the cells as they are."""


def exact_array(cells: Any) -> pa.Array:
    if isinstance(cells, np.ndarray) and _is_native(cells):
        return pa.array(cells.astype(cells.dtype.newbyteorder("="), copy=False))
    items = [plain(cell) for cell in cells]
    kinds = set(map(type, items)) - {type(None)}
    if any(map(is_frame_class, kinds)):
        raise RunnerError(FRAME_IN_A_CELL)
    try:
        array = _ints(items) if kinds == {int} else pa.array(items)
        if kinds in _UNCHANGED:
            return array
        from_numpy = kinds in ({np.datetime64}, {np.timedelta64})
        copies = plain(array.to_numpy(zero_copy_only=False)) if from_numpy else python_values(array)
    except FAILURES as error:
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        examples = {type(item): item for item in reversed(items) if item is not None}.values()
        cause = f"such as {' and '.join(map(brief, examples))}" if len(kinds) > 1 else error
        raise MisfitError(f"has no one type that fits its {names} cells ({cause})") from None
    for item, copy in zip(items, copies, strict=True):
        if not same(item, copy):
            raise MisfitError(f"has no one type that fits: {brief(item)} would be {brief(copy)}")
    return array


def _is_native(cells: NDArray[Any]) -> bool:
    """Arrow cuts NumPy's strings at a NUL, wraps far dates, and takes a unit of 10 s for 1 s."""
    if cells.ndim != 1:
        return False
    if cells.dtype.kind in "US":
        return not len(cells)  # With no cells, only the array can tell the column's type.
    if cells.dtype.kind not in "mM":
        return cells.dtype.kind in "biuf" and cells.dtype.type is not np.longdouble
    unit, step = np.datetime_data(cells.dtype)
    if cells.dtype.kind == "M" and (unit, step) == ("D", 1):
        days = np.asarray(cells)
        return bool(np.all(np.isnat(days) | (abs(days.astype(np.int64)) < 2**31)))
    return unit in _ARROW_UNITS and step == 1


def _ints(items: list[int | None]) -> pa.Array:
    for kind in pa.int64(), pa.uint64():
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(items, kind)
    raise MisfitError("holds ints that need over 64 bits")


def python_values(array: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The cells as plain values. A time that Python's types cannot hold is one of NumPy's."""
    kind = array.type
    try:
        values: list[Any] = in_microseconds(array).to_pylist()
    except (ValueError, OverflowError):
        if not pa.types.is_temporal(kind) or pa.types.is_time(kind) or is_zoned(kind):
            raise
        return [None if np.isnat(time) else time for time in array.to_numpy(zero_copy_only=False)]
    return values


def in_microseconds(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Raises ValueError if that is not exact. Arrow gives nanoseconds to pandas, if it has that."""
    return array.cast(_coarser(array.type)) if "[ns" in str(array.type) else array


def _coarser(kind: pa.DataType) -> pa.DataType:
    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(_coarser(field.type))

    match kind:
        case pa.TimestampType(unit="ns"):
            return pa.timestamp("us", kind.tz)
        case pa.DurationType(unit="ns"):
            return pa.duration("us")
        case pa.Time64Type():
            return pa.time64("us")
        case pa.StructType():
            return pa.struct(map(inner, kind))
        case pa.MapType():
            return pa.map_(inner(kind.key_field), inner(kind.item_field))
        case pa.ListType() | pa.LargeListType() | pa.FixedSizeListType():
            return pa.large_list(inner(kind.value_field))
    return kind


def in_usual_layout(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The same cells without views, runs or a dictionary, which few of Arrow's functions take."""
    kind = array.type
    if pa.types.is_run_end_encoded(kind):
        return in_usual_layout(pc.run_end_decode(array))
    if pa.types.is_dictionary(kind):
        values = _WITHOUT_VIEWS.get(kind.value_type.id, kind.value_type)
        return array.cast(pa.dictionary(kind.index_type, values)).cast(values)
    return array.cast(_WITHOUT_VIEWS[kind.id]) if kind.id in _WITHOUT_VIEWS else array


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def has_nanoseconds(array: pa.Array | pa.ChunkedArray) -> bool:
    """Whether it holds times that are finer than Python's."""
    try:
        if pa.types.is_temporal(array.type):
            in_microseconds(array)
    except pa.ArrowInvalid:
        return True
    return False


def numpy_times(array: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """Of nanoseconds. A time with a zone is in UTC, and a time of day counts from midnight."""
    counts = array.cast(pa.int64()).fill_null(np.iinfo(np.int64).min)  # That is NaT.
    dtype = "M8[ns]" if pa.types.is_timestamp(array.type) else "m8[ns]"
    return np.array(counts.to_numpy(zero_copy_only=False)).view(dtype)


def is_zoned(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.tz)


def is_time(value: object) -> bool:
    return isinstance(value, datetime.date | datetime.time | np.datetime64)
