"""Makes the one array that a .npy file holds, where NumPy can do so without changing a value."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from runner.errors import RunnerError
from runner.spec.data.arrow import is_zoned
from runner.spec.data.columns import cells_of
from runner.spec.data.frames import frame_columns, is_series
from runner.spec.data.shapes import chosen_columns
from runner.spec.data.values import as_float, is_frame, plain, same, set_types
from runner.spec.model import OutputFile


def array_of(value: object, name: str, output: OutputFile) -> NDArray[Any]:
    if is_frame(value):
        value = _cells(value, name)
    if chosen_columns([name], list(output.types)):
        return np.array(_floats(plain(value)), np.float64)
    with warnings.catch_warnings(action="ignore"):  # NumPy warns of a mask, which is refused below.
        array = np.asarray(value)
    if array.dtype == object or (array.dtype.kind in "US" and not isinstance(value, np.ndarray)):
        advice = f"write it as .json, or {set_types(name, 'float')} if it holds numbers and None"
        raise RunnerError(f"it is not an array of numbers of 64 bits; {advice}")
    if _holds(array, value):
        return array
    with suppress(OverflowError, TypeError, ValueError):
        if _holds(unsigned := np.array(plain(value), np.uint64), value):
            return unsigned
    raise RunnerError(
        f"it has masked cells, or others that an array of {array.dtype} would change; write it as "
        f".json, or {set_types(name, 'float')} for the nearest floats, with NaN for what is masked"
    )


def _cells(frame: object, name: str) -> object:
    labels, data, _ = frame_columns(frame, name)
    if labels or not is_series(frame):
        what = "index" if is_series(frame) else "columns' names"
        raise RunnerError(
            f"an array would lose its {what}; write it as .parquet, or return .to_numpy() of it"
        )
    [(_, cells)] = data
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    return cells_of(name, cells) if cells.null_count or is_zoned(cells.type) else cells.to_numpy()


def _floats(value: object) -> object:
    if isinstance(value, list):
        return [_floats(item) for item in value]
    return np.nan if value is None else as_float(value)


def _holds(array: Any, value: object) -> bool:
    if isinstance(value, np.ma.MaskedArray) and b"\1" in np.ma.getmaskarray(value).tobytes():
        return False
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype == array.dtype or same(plain(value), plain(array))
    if isinstance(value, Sequence) and not isinstance(value, memoryview):
        alike = (set(map(type, value)), array.dtype.kind) in (({float}, "f"), ({int}, "i"))
        return alike or all(map(_holds, array, value))
    # An object with its own `__array__` or buffer is trusted to convert itself.
    return bool(array.ndim) or same(plain(value), plain(array))
