"""What lists, bytearrays and iterators hold, and tell by no method. 3.11 to 3.14 agree on it."""

import ctypes
import gc
from itertools import combinations
from typing import Any

_WORD = ctypes.sizeof(ctypes.c_void_p)


def item_pointers(items: list[Any]) -> bytes:
    """The addresses of a list's items. The pointer to them is its last field but one."""
    row = ctypes.c_void_p.from_address(id(items) + list.__basicsize__ - 2 * _WORD)
    return ctypes.string_at(row, _WORD * len(items))


def has_views(buffer: Any) -> bool:
    """Such as an array made from it. CPython counts them in the object's last field."""
    return bool(
        ctypes.c_ssize_t.from_address(id(buffer) + type(buffer).__basicsize__ - _WORD).value
    )


def table_behind(iterator: object) -> Any:
    """The dict or set that an iterator goes through, unless it has ended."""
    return next(iter(gc.get_referents(iterator)), None)


def tuples_inside(iterator: object) -> list[Any]:
    """The tuples inside an iterator of `itertools`. Its last result is one, once it has begun."""
    return [part for part in gc.get_referents(iterator) if type(part) is tuple]


def combination_size(iterator: object) -> int:
    """`combinations` keeps an index for each item of a combination."""
    return (iterator.__sizeof__() - combinations.__basicsize__) // _WORD


# Where the contents of some objects begin.
TUPLE_ITEMS = tuple.__basicsize__
BYTES_DATA = bytes.__basicsize__ - 1
ASCII_DATA = ("a" * _WORD).__sizeof__() - _WORD - 1
WIDE_DATA = ("\xe9" * _WORD).__sizeof__() - _WORD - 1


def slot_offset(descriptor: object) -> int:
    """Where an instance keeps one of its `__slots__`. The descriptor ends with its definition."""
    definition = ctypes.c_size_t.from_address(id(descriptor) + descriptor.__sizeof__() - _WORD)
    return ctypes.c_ssize_t.from_address(definition.value + 2 * _WORD).value
