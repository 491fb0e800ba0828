"""One row of plain values travels as JSON, since Arrow would take a fifth of a millisecond."""

import json
from collections.abc import Mapping

import numpy as np

from runner.spec.data.values import same
from runner.spec.grid import Point
from runner.spec.model import OutputFile

_encode = json.JSONEncoder().encode


def plain_rows(
    returned: object, point: Point, outputs: Mapping[str, OutputFile]
) -> tuple[bytes, ...] | None:
    """None unless each output is such a row, in which nothing can be amiss."""
    rows = []
    for name, output in outputs.items():
        if type(returned) is not dict or output.columns or output.types or output.format == ".npy":
            return None
        value = returned.get(name)
        value = value[0] if type(value) is list and len(value) == 1 else value
        row = {}
        for key, cell in value.items() if type(value) is dict else [(name, value)]:
            cell = cell.item() if isinstance(cell, np.float64 | np.int64) else cell
            if not (type(key) is str and _is_plain(key) and _is_plain(cell)):
                return None
            if key in point and not same(cell, point[key]):
                return None
            row[key] = cell
        if not row:
            return None
        rows.append(_encode(row).encode())
    return tuple(rows)


def _is_plain(cell: object) -> bool:
    """JSON would lose the bits of a NaN, and pass a text that is not Unicode."""
    if type(cell) is str:
        return cell.isprintable()
    if type(cell) is int:
        return -(2**63) <= cell < 2**63
    return type(cell) in (float, bool) and cell == cell


def row_in(stream: bytes) -> dict[str, object] | None:
    """None for an Arrow stream."""
    return json.loads(stream) if stream.startswith(b"{") else None
