"""Lays out Python values as tables: lists of numbers, tuples, dicts or records, and arrays."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.complaints import hint
from runner.spec.data.columns import ABSENT, column_of
from runner.spec.data.values import SEQUENCES, fields_of
from runner.spec.model import OutputFile

_Columns = list[tuple[str, Any]]
"""Titles and cells. A dict would lose one of two columns with the same title."""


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


def table_of(value: object, name: str, output: OutputFile) -> pa.Table:
    """Columns with no name of their own are called after `name`, unless the output renames all."""
    columns = _columns(value, name)
    if (names := output.columns) is not None:
        if columns and len(names) != len(columns):
            raise RunnerError(f"`columns` has {len(names)} names for {len(columns)} columns")
        columns = list(
            zip(names, [cells for _, cells in columns] or [()] * len(names), strict=True)
        )
    chosen_columns([title for title, _ in columns], None)
    if len(lengths := {len(cells) for _, cells in columns}) > 1:
        raise RunnerError(f"its columns differ in length, from {min(lengths)} to {max(lengths)}")
    return pa.table({title: column_of(title, cells, output) for title, cells in columns})


def _columns(value: object, name: str) -> _Columns:
    if isinstance(value, Iterator):  # A point of a sweep sends all its rows at once.
        return _of_rows(list(value), name)
    if (fields := fields_of(value)) is not None:
        if not all(isinstance(key, str) for key in fields):
            return _of_rows(list(fields), "key") + _of_rows(list(fields.values()), name)
        if all(map(_is_sequence, fields.values())):
            return list(fields.items())
        return _of_rows([fields], name)
    if isinstance(value, np.ndarray):
        array = np.atleast_1d(value.A if isinstance(value, np.matrix) else value)
        if array.dtype.names:
            return [(field, array[field]) for field in array.dtype.names]
        if array.ndim > 2:
            raise RunnerError(f"an array of {array.ndim} dimensions is no table; write it as .npy")
        return _numbered(array.T, name) if array.ndim == 2 else [(name, array)]
    if isinstance(value, set | frozenset):
        raise RunnerError("a set has no order; return sorted(...) of it")
    return _of_rows(value if _is_sequence(value) else [value], name)


def _is_sequence(value: object) -> bool:
    return isinstance(value, SEQUENCES) and getattr(value, "ndim", 1) > 0


def _of_rows(rows: Any, name: str) -> _Columns:
    if not rows:
        return []
    if fields_of(rows[0]) is not None:
        records = [fields for row in rows if (fields := fields_of(row)) is not None]
        if len(records) < len(rows):
            raise RunnerError("some of its rows are records, and some are not")
        keys = dict.fromkeys(key for record in records for key in record)
        columns = [(str(key), [record.get(key, ABSENT) for record in records]) for key in keys]
    elif _is_sequence(rows[0]):
        if not all(_is_sequence(row) and len(row) == len(rows[0]) for row in rows):
            raise RunnerError("its rows differ in length")
        columns = _numbered(zip(*rows, strict=True), name)
    else:
        columns = [(name, rows)]
    if not columns:
        raise RunnerError("its rows are empty, so a table would lose them; write it as .json")
    return columns


def _numbered(columns: Iterable[object], name: str) -> _Columns:
    return [(f"{name}_{number}", cells) for number, cells in enumerate(columns, start=1)]
