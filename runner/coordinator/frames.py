"""Reading and writing the variables of the user's frame while it waits at the head of a loop."""

import ctypes
import sys
from collections.abc import Collection, Iterable, Mapping
from types import FrameType

from runner.planner.source import LoopSource


def read(frame: FrameType, loop: LoopSource, names: Iterable[str]) -> dict[str, object]:
    """The values that the loop would find under these names. Unbound names are absent."""
    wanted = list(names)
    local = [name for name in wanted if name in loop.local_names]
    values = _read_locals(frame, local) if local else {}
    for name in wanted:
        if name in loop.local_names:
            continue
        if name in frame.f_globals:
            values[name] = frame.f_globals[name]
        elif name in frame.f_builtins:
            values[name] = frame.f_builtins[name]
    return values


def write(frame: FrameType, loop: LoopSource, values: Mapping[str, object]) -> None:
    """Assign as the loop's own statements would, and touch no other variable."""
    local = {}
    for name, value in values.items():
        if name in loop.local_names:
            local[name] = value
        else:
            frame.f_globals[name] = value
    if local:
        _write_locals(frame, local)


if sys.version_info >= (3, 13):

    def _read_locals(frame: FrameType, names: Collection[str]) -> dict[str, object]:
        variables = frame.f_locals
        return {name: variables[name] for name in names if name in variables}

    def _write_locals(frame: FrameType, values: dict[str, object]) -> None:
        frame.f_locals.update(values)

else:
    # Here `f_locals` copies every variable into a dict that the frame keeps, and that `locals()`
    # also returns. Left full, it would keep alive whatever the function drops later.

    _locals_to_fast = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.c_int)(
        ("PyFrame_LocalsToFast", ctypes.pythonapi)
    )
    _OWN_REFERENCES = 3  # the frame's, one variable of ours, and the argument of `getrefcount`

    def _read_locals(frame: FrameType, names: Collection[str]) -> dict[str, object]:
        snapshot = frame.f_locals
        values = {name: snapshot[name] for name in names if name in snapshot}
        if sys.getrefcount(snapshot) == _OWN_REFERENCES:
            _take_variables(frame, snapshot)
        return values

    def _write_locals(frame: FrameType, values: dict[str, object]) -> None:
        snapshot = frame.f_locals
        # Names that are absent are not written, so a cell that another thread has set since the
        # snapshot keeps its value.
        before = _take_variables(frame, snapshot)
        snapshot.update(values)
        _locals_to_fast(frame, 0)
        _take_variables(frame, snapshot)
        if sys.getrefcount(snapshot) > _OWN_REFERENCES:
            snapshot.update(before)

    def _take_variables(frame: FrameType, snapshot: dict[str, object]) -> dict[str, object]:
        """Remove the function's variables. Other keys, such as `exec` leaves, are the user's."""
        code = frame.f_code
        names = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
        return {name: snapshot.pop(name) for name in names if name in snapshot}
