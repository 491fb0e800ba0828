"""Lays out Python values as tables: lists of numbers, tuples, dicts or records, and arrays."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard

import numpy as np
import pyarrow as pa

from runner.errors import RunnerError
from runner.spec.complaints import hint
from runner.spec.data.arrow import FAILURES
from runner.spec.data.columns import ABSENT, column_of, join_tables, numbered
from runner.spec.data.frames import Columns, FrameColumns, frame_columns
from runner.spec.data.values import FRAME_IN_A_CELL, SEQUENCES, brief, fields_of, is_frame
from runner.spec.model import OutputFile


def returned_item(returned: object, name: str) -> object:
    """The part of an entry's result that belongs to the output `name`."""
    if (items := fields_of(returned)) is None:
        kind = type(returned).__name__
        raise RunnerError(f"the entry should return a dict with the key {name!r}, not a {kind}")
    if name not in items:
        raise RunnerError(f"the entry returned no {name!r}{hint(name, list(map(str, items)))}")
    return items[name]


def chosen_columns(present: list[str], wanted: list[str] | None) -> list[str]:
    """The wanted columns, or all of them, each of which must be present exactly once."""
    chosen = present if wanted is None else list(dict.fromkeys(wanted))
    for name in chosen:
        if name not in present:
            raise RunnerError(f"it has no column {name!r}{hint(name, present)}")
        if present.count(name) > 1:
            raise RunnerError(f"two columns are named {name!r}; rename one, or set `columns`")
    return chosen


def table_of(value: object, name: str, output: OutputFile, rows_before: int = 0) -> pa.Table:
    """Columns with no name of their own are called after `name`, unless the output renames all."""
    if is_frame(value):
        labels, data, first = _of_frame(value, name, rows_before)
        table = _table(labels + data, output)
        return table if first is None or output.columns else numbered(table, first)
    if isinstance(value, Iterator):  # A point of a sweep sends all its rows at once.
        value = list(value)
    if are_frames(value):
        return _of_frames(value, name, output)
    return _table(_columns(value, name), output)


def are_frames(value: Any) -> TypeGuard[Iterable[object]]:
    """Whether it is a list of frames, whose rows follow one another."""
    is_list = isinstance(value, list | tuple) and fields_of(value) is None
    return is_list and any(map(is_frame, value[:1]))


def _of_frame(frame: object, name: str, rows_before: int = 0) -> FrameColumns:
    try:
        return frame_columns(frame, name, rows_before)
    except FAILURES as error:
        raise RunnerError(f"Arrow cannot take this {type(frame).__name__}: {error}") from None


def _of_frames(frames: Iterable[object], name: str, output: OutputFile) -> pa.Table:
    tables, rows = [], 0
    for frame in frames:
        tables.append(table_of(require_frame(frame), name, output, rows))
        rows += len(tables[-1])
    return join_tables(tables, output)


def require_frame(value: object) -> object:
    if not is_frame(value):
        raise RunnerError("some of its items are frames, and some are not")
    return value


def _table(columns: Columns, output: OutputFile) -> pa.Table:
    if (names := output.columns) is not None:
        if columns and len(names) != len(columns):
            titles = brief([title for title, _ in columns])
            raise RunnerError(
                f"`columns` has {len(names)} names for {len(columns)} columns, which are {titles}"
            )
        columns = list(
            zip(names, [cells for _, cells in columns] or [()] * len(names), strict=True)
        )
    chosen_columns([title for title, _ in columns], None)
    if len(lengths := {len(cells) for _, cells in columns}) > 1:
        raise RunnerError(f"its columns differ in length, from {min(lengths)} to {max(lengths)}")
    return pa.table({title: column_of(title, cells, output) for title, cells in columns})


def _columns(value: object, name: str) -> Columns:
    if (fields := fields_of(value)) is not None:
        if not all(isinstance(key, str) for key in fields):
            return _of_rows(list(fields), "key") + _of_rows(list(fields.values()), name)
        if all(_is_sequence(cells) or is_frame(cells) for cells in fields.values()):
            return _side_by_side(fields)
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


def _side_by_side(fields: Mapping[str, object]) -> Columns:
    """Series are not aligned, so they must have one index."""
    labels: list[Columns] = []
    columns: Columns = []
    for title, cells in fields.items():
        if is_frame(cells):
            index, data, first = _of_frame(cells, title)
            if len(data) != 1:
                raise RunnerError(f"{title!r}: {FRAME_IN_A_CELL}")
            labels += [index] if index or first is not None else []
            [(_, cells)] = data
        columns.append((title, cells))
    if any(index != labels[0] for index in labels):
        raise RunnerError("its series differ in their index; make one DataFrame of them")
    return (labels[0] if labels else []) + columns


def _is_sequence(value: object) -> bool:
    return isinstance(value, SEQUENCES) and getattr(value, "ndim", 1) > 0


def _of_rows(rows: Any, name: str) -> Columns:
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


def _numbered(columns: Iterable[object], name: str) -> Columns:
    return [(f"{name}_{number}", cells) for number, cells in enumerate(columns, start=1)]
