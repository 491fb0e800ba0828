"""Changes an object's class in place, for every alias at once. For processes that never clean up.

A retyped object must never be freed.
"""

import ctypes
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

_WORD = ctypes.sizeof(ctypes.c_void_p)
_HEADER = object.__basicsize__

# Places in `PyTypeObject`, in words after the object's header.
_AS_BUFFER, _FLAGS, _TRAVERSE, _NEW, _VECTORCALL = 18, 19, 21, 37, 48
_HAVE_GC = 1 << 14

_Slot = ctypes.PYFUNCTYPE(ctypes.c_ssize_t, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_new_builtin = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 4)(
    ("PyCMethod_New", ctypes.pythonapi)
)
_untrack = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyObject_GC_UnTrack", ctypes.pythonapi))
_kept: list[object] = []


def _field(owner: object, place: int) -> ctypes.c_size_t:
    return ctypes.c_size_t.from_address(id(owner) + _HEADER + place * _WORD)


def _slot(function: Callable[[int, int, int], int]) -> int:
    _kept.append(slot := _Slot(function))
    return ctypes.cast(slot, ctypes.c_void_p).value or 0


class _WrittenInPython:
    pass


def is_from_class_statement(cls: type) -> bool:
    """Flags do not tell, as C makes heap types too."""
    return _field(cls, _TRAVERSE).value == _field(_WrittenInPython, _TRAVERSE).value


def retype(target: object, cls: type) -> None:
    """`cls` must have empty `__slots__`, so that it reads nothing of the object's memory."""
    _kept.append((target, cls))
    # The collector would look for its header in front of an object that may have none.
    _field(cls, _FLAGS).value &= ~_HAVE_GC
    set_class(target, cls)


def set_class(target: object, cls: type) -> None:
    """For an object that has been retyped: give it its own class back, or the other again."""
    _field(target, -1).value = id(cls)


def hide_from_collector(target: object) -> None:
    _untrack(id(target))


def copy_builtin(function: BuiltinFunctionType) -> Any:
    """Another object for a module's C function, which outlasts the retyping of the first."""
    definition, module, name = (_field(function, place).value for place in range(3))
    return _new_builtin(definition, module, name, None)


def refuse_buffers(cls: type, tell: Callable[[int], None]) -> None:
    """Fail when C asks an instance for its buffer, and `tell` the instance's address."""

    def get_buffer(address: int, view: int, flags: int) -> int:
        tell(address)
        return -1

    ctypes.c_size_t.from_address(_field(cls, _AS_BUFFER).value).value = _slot(get_buffer)


def refuse_instances(cls: type, tell: Callable[[], None]) -> None:
    """Fail when the class is called, and `tell`."""

    def new(address: int, arguments: int, keywords: int) -> int:
        tell()
        return 0

    _field(cls, _NEW).value = _slot(new)
    _field(cls, _VECTORCALL).value = 0


def memory_at(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address))


def fields_of(instance: object, native: type) -> memoryview:
    """A live view of the fields that a C class gives to its instance."""
    return memory_at(id(instance) + _HEADER, native.__basicsize__ - _HEADER)
