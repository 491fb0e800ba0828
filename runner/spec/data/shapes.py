"""Lays out Python values as tables: lists of numbers, tuples, dicts or records, and arrays."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.complaints import hint

_Columns = Mapping[str, Any]
_SEQUENCES = (list, tuple, range, np.ndarray)


def returned_item(returned: object, name: str) -> object:
    """The part of an entry's result that belongs to the output `name`."""
    if not isinstance(returned, Mapping):
        kind = type(returned).__name__
        raise RunnerError(f"the entry should return a dict with the key {name!r}, not a {kind}")
    if name not in returned:
        raise RunnerError(f"the entry returned no {name!r}{hint(name, list(map(str, returned)))}")
    return returned[name]


def chosen_columns(present: list[str], wanted: list[str] | None) -> list[str]:
    """The wanted columns, or all of them, each of which must be present exactly once."""
    chosen = present if wanted is None else list(dict.fromkeys(wanted))
    for name in chosen:
        if name not in present:
            raise RunnerError(f"it has no column {name!r}{hint(name, present)}")
        if present.count(name) > 1:
            raise RunnerError(f"two columns are named {name!r}; rename one, or set `columns`")
    return chosen


def table_of(value: object, name: str, names: Sequence[str] | None = None) -> pa.Table:
    """Columns with no name of their own are called after `name`, unless `names` renames all."""
    columns = _columns(value, name)
    if names is not None:
        if columns and len(names) != len(columns):
            raise RunnerError(f"`columns` has {len(names)} names for {len(columns)} columns")
        columns = dict(zip(names, columns.values() or [()] * len(names), strict=True))
    if len(lengths := {len(cells) for cells in columns.values()}) > 1:
        raise RunnerError(f"its columns differ in length, from {min(lengths)} to {max(lengths)}")
    return pa.table({title: _column(title, cells) for title, cells in columns.items()})


def plain(value: object) -> object:
    """The value in the types of JSON, as far as it has a form in them."""
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if (fields := _fields(value)) is not None:
        return {
            plain(key) if np.isscalar(key) else key: plain(cell) for key, cell in fields.items()
        }
    return [plain(item) for item in value] if isinstance(value, _SEQUENCES) else value


def _fields(value: Any) -> Mapping[Any, object] | None:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _columns(value: object, name: str) -> _Columns:
    if (fields := _fields(value)) is not None:
        if not all(isinstance(key, str) for key in fields):
            return {**_of_rows(list(fields), "key"), **_of_rows(list(fields.values()), name)}
        if all(isinstance(cells, _SEQUENCES) for cells in fields.values()):
            return fields
        return _of_rows([fields], name)
    if isinstance(value, np.ndarray):
        if value.dtype.names:
            return {field: value[field] for field in value.dtype.names}
        if value.ndim > 2:
            raise RunnerError(f"an array of {value.ndim} dimensions is no table; write it as .npy")
        return _numbered(value.T, name) if value.ndim == 2 else {name: np.atleast_1d(value)}
    if isinstance(value, set | frozenset):
        raise RunnerError("a set has no order; return sorted(...) of it")
    return _of_rows(value if isinstance(value, _SEQUENCES) else [value], name)


def _of_rows(rows: Any, name: str) -> _Columns:
    if not rows:
        return {}
    if _fields(rows[0]) is not None:
        records = [fields for row in rows if (fields := _fields(row)) is not None]
        if len(records) < len(rows):
            raise RunnerError("some of its rows are records, and some are not")
        keys = dict.fromkeys(key for record in records for key in record)
        return {str(key): [record.get(key) for record in records] for key in keys}
    if isinstance(rows[0], _SEQUENCES):
        if not all(isinstance(row, _SEQUENCES) and len(row) == len(rows[0]) for row in rows):
            raise RunnerError("its rows differ in length")
        return _numbered(zip(*rows, strict=True), name)
    return {name: rows}


def _numbered(columns: Iterable[object], name: str) -> _Columns:
    return {f"{name}_{number}": cells for number, cells in enumerate(columns, start=1)}


def _column(title: str, cells: Any) -> pa.Array:
    try:
        if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype != object:
            return pa.array(cells.astype(cells.dtype.newbyteorder("="), copy=False))
        items = [plain(cell) for cell in cells]
        kinds = set(map(type, items)) - {type(None)}
        if bool in kinds and len(kinds) > 1:
            raise TypeError("it mixes booleans with other values")
        return pa.array(items)
    except OverflowError:
        raise RunnerError(f"column {title!r} holds an int of over 64 bits; make it a str") from None
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise RunnerError(f"column {title!r} has no one type that fits: {error}") from None
