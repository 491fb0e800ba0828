"""Carries cells into an Arrow array and out again. Arrow's own conversions change many of them."""

import datetime
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.data.values import brief, plain, same

_ARROW_UNITS = ("s", "ms", "us", "ns")
_UNCHANGED = ({bool}, {str}, {int}, {float}, {int, float})
"""Arrow either keeps these or raises an error, so they need no second look."""
FAILURES = (pa.ArrowException, TypeError, ValueError, OverflowError)


class MisfitError(RunnerError):
    """No type of Arrow's holds all the cells as they are."""


def exact_array(cells: Any) -> pa.Array:
    if isinstance(cells, np.ndarray) and _is_native(cells):
        return pa.array(cells.astype(cells.dtype.newbyteorder("="), copy=False))
    items = [plain(cell) for cell in cells]
    kinds = set(map(type, items)) - {type(None)}
    try:
        array = _ints(items) if kinds == {int} else pa.array(items)
        if kinds in _UNCHANGED:
            return array
        from_numpy = kinds in ({np.datetime64}, {np.timedelta64})
        copies = plain(array.to_numpy(zero_copy_only=False)) if from_numpy else python_values(array)
    except FAILURES as error:
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise MisfitError(f"has no one type that fits its {names} cells ({error})") from None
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


def is_zoned(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) and kind.tz)


def is_time(value: object) -> bool:
    return isinstance(value, datetime.date | datetime.time | np.datetime64)
