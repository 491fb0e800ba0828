"""Gives an input's cells the NumPy array that keeps them, or names the option that settles it."""

from contextlib import suppress
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from runner.coordinator.session.progress import say
from runner.errors import RunnerError
from runner.spec.data.arrow import (
    FAILURES,
    MisfitError,
    exact_array,
    has_nanoseconds,
    in_usual_layout,
    is_text,
    is_zoned,
    numpy_times,
    python_values,
)
from runner.spec.data.values import as_float, as_text, brief, is_number, plain, set_types
from runner.spec.model import ColumnType

Column: TypeAlias = pa.Array | pa.ChunkedArray | NDArray[Any] | list[Any]
_SURE_DIGITS = 15
"""A float prints every number of so many digits as it was."""


def to_numpy(name: str, column: Column, kind: ColumnType | None) -> NDArray[Any]:
    """Numbers become int64 or float64, in which a gap is NaN. In text a gap is "".

    What neither holds exactly becomes uint64, or Python's own values with None for a gap.
    """
    if isinstance(column, pa.ChunkedArray):
        column = in_usual_layout(column)
    try:
        return _asked(column, kind) if kind else _found(name, column)
    except MisfitError as error:
        advice = f'{set_types(name, "object")} for Python\'s values, or to "float" or "text"'
        raise RunnerError(f"it {error}; {advice}") from None
    except FAILURES as error:
        advice = f'{set_types(name, "text")}, or to "utc" for times with a zone'
        raise RunnerError(f"Python has no type for its values; {advice} ({error})") from None


def _found(name: str, column: Column) -> NDArray[Any]:
    if isinstance(column, list | np.ndarray):
        filled = [cell for cell in column if cell is not None] if isinstance(column, list) else []
        if filled and all(isinstance(cell, list | dict) for cell in filled):
            return _objects(values_of(column))
        if set(map(type, filled)) == {int} and not (
            min(filled) >= -(2**63) and max(filled) < 2**63
        ):
            is_unsigned = len(filled) == len(column) and min(filled) >= 0 and max(filled) < 2**64
            return np.array(filled, np.uint64) if is_unsigned else _objects(values_of(column))
        column = exact_array(column)
    kind = column.type
    if has_nanoseconds(column):
        warn_of_lost_zone(name, kind)
        return numpy_times(column)
    if pa.types.is_nested(kind) or is_zoned(kind):
        return _objects(values_of(column))
    if pa.types.is_decimal(kind):
        try:
            column = _from_decimals(column)
        except MisfitError:
            if kind.scale > 0:
                raise
            return _found(name, [None if x is None else int(x) for x in column.to_pylist()])
    elif pa.types.is_integer(kind):
        try:
            column = column.cast(pa.float64() if column.null_count else pa.int64())
        except pa.ArrowInvalid:
            if column.null_count:
                return _objects(values_of(column))
    elif pa.types.is_floating(kind) or pa.types.is_null(kind):
        column = column.cast(pa.float64())
        if column.null_count and pc.any(pc.is_nan(column)).as_py():
            _warn_of_gaps(name, "NaN", "float")
    elif is_text(kind):
        if column.null_count and pc.any(pc.equal(column, "")).as_py():
            _warn_of_gaps(name, '""', "text")
        column = column.fill_null("")
    elif pa.types.is_boolean(kind) and column.null_count:
        return _objects(values_of(column))
    return _array(column)


def warn_of_lost_zone(name: str, kind: pa.DataType) -> None:
    if is_zoned(kind) and kind.tz not in ("UTC", "Etc/UTC", "+00:00"):
        say(
            f"column {name!r} has nanoseconds, which no time with a zone holds, so it is read in "
            f"UTC and not in {kind.tz}; {set_types(name, 'text')} for the offsets, "
            'or to "utc" to agree'
        )


def _warn_of_gaps(name: str, filler: str, kind: ColumnType) -> None:
    """Each cell is read as it would be in any other file, so this is no reason for refusal."""
    say(
        f"column {name!r} holds both {filler} and gaps, which are read as {filler} too; "
        f'{set_types(name, "object")} to tell them apart, or to "{kind}" to agree'
    )


def _from_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Floats that print as the decimals do, or else ints."""
    texts = column.cast(pa.string())
    digits = pc.utf8_length(pc.utf8_trim(texts, "-0."))
    large = pc.match_substring_regex(texts, rf"^-?\d{{{_SURE_DIGITS + 1}}}")
    for text in texts.filter(pc.or_(pc.greater(digits, _SURE_DIGITS), large)).to_pylist():
        exact, nearest = Decimal(text), float(text)
        whole = exact == exact.to_integral_value()
        if exact != Decimal(nearest) and (whole or exact != Decimal(repr(nearest))):
            if not column.null_count:
                with suppress(pa.ArrowInvalid):
                    return column.cast(pa.int64())
            raise MisfitError(f"holds {text}, which a float would change")
    # Arrow's own cast can miss the nearest float, which its parser always finds.
    return texts.cast(pa.float64())


def _asked(column: Column, kind: ColumnType) -> NDArray[Any]:
    held = None if isinstance(column, list | np.ndarray) else column
    if kind == "utc":
        if held is None or not pa.types.is_timestamp(held.type):
            raise RunnerError('it holds no timestamps, so `types` cannot make it "utc"')
        return _array(held)
    if held is not None:
        if kind == "text" and (is_text(held.type) or pa.types.is_temporal(held.type)):
            if not pa.types.is_duration(held.type):
                return _array(held.cast(pa.large_string()).fill_null(""))
        elif (kind, str(held.type)) in (("int", "int64"), ("bool", "bool")) and not held.null_count:
            return _array(held)
        elif kind == "float" and pa.types.is_floating(held.type):
            return _array(held.cast(pa.float64()))
    values = values_of(column)
    match kind:
        case "text":
            return _objects(["" if value is None else as_text(value) for value in values])
        case "float":
            return np.array([np.nan if x is None else as_float(x) for x in values], np.float64)
        case "int":
            return np.array([_int(value) for value in values], np.int64)
        case "bool":
            return np.array([_bool(value) for value in values], np.bool_)
    return _objects(values)


def _int(value: Any) -> int:
    if not (is_number(value) and -(2**63) <= value < 2**63 and value == int(value)):
        raise MisfitError(f"holds {brief(value)}, which is not a whole number of 64 bits")
    return int(value)


def _bool(value: object) -> bool:
    if not isinstance(value, bool):
        raise MisfitError(f"holds {brief(value)}, which is neither true nor false")
    return value


def values_of(column: Column) -> list[Any]:
    if isinstance(column, np.ndarray):
        return list(plain(column))
    return column if isinstance(column, list) else python_values(column)


def _objects(values: list[Any]) -> NDArray[Any]:
    return np.fromiter(values, object, len(values))


def _array(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    return np.array(column.to_numpy(zero_copy_only=False))
