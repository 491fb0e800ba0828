"""The columns of a list of numbers, kept from one entry of a loop to the next.

A list is unchanged if it holds the very same objects, which its row of pointers shows some thirty
times faster than the objects can be read again. A shallow copy keeps those objects alive, so no
other can take their addresses.
"""

from collections.abc import Callable
from typing import Any

from runner.cpython.layouts import item_pointers
from runner.ir.types import Number, Tuple, Type

_LEAST_ITEMS = 256


def _is_numbers(type_: Type) -> bool:
    if isinstance(type_, Tuple):
        return type_.record is None and all(map(_is_numbers, type_.items))
    return isinstance(type_, Number)


class Remembered:
    """Keeps the columns of one list for each space, once two entries in a row have met it."""

    def __init__(self) -> None:
        self._met: dict[int, int] = {}
        self._kept: dict[int, tuple[list[Any], list[Any]]] = {}

    def columns(
        self,
        space: int,
        items: list[Any],
        type_: Type,
        encode: Callable[[], tuple[list[Any], bool]],
    ) -> list[Any]:
        """`encode` gives the columns, and whether they may be used again."""
        if kept := self._kept.pop(space, None):
            copy, columns = kept
            if len(copy) == len(items) and item_pointers(copy) == item_pointers(items):
                self._kept[space] = kept
                return columns
        columns, lasting = encode()
        again, self._met[space] = self._met.get(space) == id(items), id(items)
        if lasting and again and len(items) >= _LEAST_ITEMS and _is_numbers(type_):
            self._kept[space] = items.copy(), columns
        return columns
