"""A function's variables on 3.11 and 3.12.

`f_locals` copies every variable into a dict that the frame keeps, and that `locals()` also
returns. Left full, it would keep alive whatever the function drops later.
"""

import ctypes
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_IS_FUNCTION = 1
"""`inspect.CO_OPTIMIZED`. Any other frame's variables live in the dict itself."""
_INNER_FRAME = 24
"""The offset of `f_frame` in a `PyFrameObject`."""
_SNAPSHOT = 40 if sys.version_info >= (3, 12) else 24
"""And of `f_locals` in the `_PyInterpreterFrame` that it points to."""

_locals_to_fast = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_int)(
    ("PyFrame_LocalsToFast", ctypes.pythonapi)
)


def read_locals(frame: FrameType, names: Collection[str]) -> dict[str, object]:
    with _snapshot(frame) as snapshot:
        return {name: snapshot[name] for name in names if name in snapshot}


def write_locals(frame: FrameType, values: dict[str, object]) -> None:
    with _snapshot(frame) as snapshot:
        # Names that are absent are not written, so a cell that another thread has set since the
        # snapshot keeps its value.
        _take_variables(frame, snapshot)
        snapshot.update(values)
        _locals_to_fast(frame, 0)


def own_locals(frame: FrameType, names: Collection[str]) -> None:
    """Every variable owns its reference already."""


@contextmanager
def _snapshot(frame: FrameType) -> Iterator[dict[str, object]]:
    """Afterwards the dict holds what it did before, which the script may have from `locals()`."""
    before = _copy_of_snapshot(frame)
    snapshot = frame.f_locals
    try:
        yield snapshot
    finally:
        if frame.f_code.co_flags & _IS_FUNCTION:
            snapshot.clear()
            snapshot.update(before)


def _copy_of_snapshot(frame: FrameType) -> dict[str, object]:
    """Without bringing it up to date, as `f_locals` would."""
    inner = ctypes.c_size_t.from_address(id(frame) + _INNER_FRAME).value
    if not ctypes.c_size_t.from_address(inner + _SNAPSHOT).value:
        return {}
    snapshot: Any = ctypes.py_object.from_address(inner + _SNAPSHOT).value
    return dict(snapshot)


def _take_variables(frame: FrameType, snapshot: dict[str, object]) -> None:
    """Remove the function's variables. Other keys, such as `exec` leaves, are the user's."""
    code = frame.f_code
    for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
        snapshot.pop(name, None)
