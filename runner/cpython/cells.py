"""The cells of a running function, which it shares with its closures. No method gives them."""

import ctypes
import sys
from functools import cache
from types import CellType, FrameType

_WORD = ctypes.sizeof(ctypes.c_void_p)
_INNER_FRAME = 24
"""The offset of `f_frame` in a `PyFrameObject`."""
_TAG_BITS = 3
"""From 3.14 these say how a variable holds its reference."""


def cells_of(frame: FrameType) -> dict[str, CellType]:
    code = frame.f_code
    names = (*dict.fromkeys(code.co_varnames + code.co_cellvars), *code.co_freevars)
    cells = {}
    for name in code.co_cellvars + code.co_freevars:
        address = _word(frame, _first_variable() + names.index(name))
        if address and type(cell := ctypes.cast(address, ctypes.py_object).value) is CellType:
            cells[name] = cell
    return cells


def _word(frame: FrameType, index: int) -> int:
    inner = ctypes.c_size_t.from_address(id(frame) + _INNER_FRAME).value
    return ctypes.c_size_t.from_address(inner + index * _WORD).value & ~_TAG_BITS


@cache
def _first_variable(marker: object = cells_of) -> int:
    frame, index = sys._getframe(), 0
    while _word(frame, index) != id(marker):
        index += 1
    del frame
    return index
