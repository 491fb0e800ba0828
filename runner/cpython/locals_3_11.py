"""A function's variables on 3.11 and 3.12.

`f_locals` copies every variable into a dict that the frame keeps, and that `locals()` also
returns. Left full, it would keep alive whatever the function drops later.
"""

import ctypes
from collections.abc import Collection
from types import FrameType

from runner.cpython.references import other_holders

_locals_to_fast = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_int)(
    ("PyFrame_LocalsToFast", ctypes.pythonapi)
)


def read_locals(frame: FrameType, names: Collection[str]) -> dict[str, object]:
    snapshot, is_users = _snapshot(frame)
    values = {name: snapshot[name] for name in names if name in snapshot}
    if not is_users:
        _take_variables(frame, snapshot)
    return values


def write_locals(frame: FrameType, values: dict[str, object]) -> None:
    snapshot, is_users = _snapshot(frame)
    # Names that are absent are not written, so a cell that another thread has set since the
    # snapshot keeps its value.
    before = _take_variables(frame, snapshot)
    snapshot.update(values)
    _locals_to_fast(frame, 0)
    _take_variables(frame, snapshot)
    if is_users:
        snapshot.update(before)


def own_locals(frame: FrameType, names: Collection[str]) -> None:
    """Every variable owns its reference already."""


def _snapshot(frame: FrameType) -> tuple[dict[str, object], bool]:
    """The dict, and whether the script holds it as well as the frame."""
    held = [frame.f_locals]
    is_users = other_holders(held) != [1]
    return held[0], is_users


def _take_variables(frame: FrameType, snapshot: dict[str, object]) -> dict[str, object]:
    """Remove the function's variables. Other keys, such as `exec` leaves, are the user's."""
    code = frame.f_code
    names = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
    return {name: snapshot.pop(name) for name in names if name in snapshot}
