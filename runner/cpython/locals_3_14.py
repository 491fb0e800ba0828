"""A function's variables on 3.14, where a reference may be borrowed.

A variable may borrow from the caller's, and the frame's stack from a variable. For the stack's
sake, a write through `f_locals` keeps the old value alive until the function returns. At the head
of a loop the stack borrows nothing, since the compiler lends only within one basic block.
"""

import ctypes
from collections.abc import Collection
from types import FrameType

from runner.cpython.locals_3_13 import read_locals

__all__ = ["own_locals", "read_locals", "write_locals"]

_OVERWRITTEN = 64
"""The offset of `f_overwritten_fast_locals` in a `PyFrameObject`: a tuple, or NULL."""

_release = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("Py_DecRef", ctypes.pythonapi))


def write_locals(frame: FrameType, values: dict[str, object]) -> None:
    """The old values die as they would at an assignment. Those of a debugger's writes are kept."""
    overwritten = ctypes.c_void_p.from_address(id(frame) + _OVERWRITTEN)
    earlier, overwritten.value = overwritten.value, None
    try:
        frame.f_locals.update(values)
    finally:
        ours, overwritten.value = overwritten.value, earlier
        _release(ours)


def own_locals(frame: FrameType, names: Collection[str]) -> None:
    """Have each variable count as a holder of its value. Writing the same value is skipped."""
    values = read_locals(frame, names)
    try:
        write_locals(frame, dict.fromkeys(values))
    finally:
        write_locals(frame, values)
