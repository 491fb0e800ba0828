"""Where a kernel finds the script's arrays: in place, or as copies in the heap."""

import ctypes
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from runner.ir.types import Array, Space
from runner.marshal import arrays
from runner.marshal.encoding import Mismatch
from runner.runtime.heap import Heap


class _Placed(NamedTuple):
    array: Any
    space: int
    address: int


class Placing:
    def __init__(self, heap: Heap, spaces: Sequence[Space], to_copy: Sequence[Any]) -> None:
        self._heap = heap
        self._spaces = spaces
        self.placed: list[_Placed] = []
        self._written: list[_Placed] = []
        self._shared_at_entry: dict[int, Any] = {}
        self._copies = [(low, high, self._copy(low, high)) for low, high in _joined(to_copy)]

    def _copy(self, low: int, high: int) -> int:
        copy = self._heap.allocate(high - low)
        ctypes.memmove(self._heap.base + copy, low, high - low)
        return copy

    def words(self, array: Any, type_: Array) -> list[int]:
        """Place an array and give its words. Raises Mismatch unless it is as the plan assumes."""
        found = arrays.array_type(array, type_.space)
        if found not in [replace(type_, dense=dense, depth=0) for dense in (type_.dense, True)]:
            raise Mismatch
        self.placed.append(placed := _Placed(array, type_.space, self._address(array)))
        if self._spaces[type_.space].written:
            self._written.append(placed)
        return [len(self.placed) - 1, placed.address, *array.shape, *array.strides]

    def _address(self, array: Any) -> int:
        address = arrays.address(array)
        for low, high, copy in self._copies:
            if low <= address < high:
                return copy + address - low
        return address - self._heap.base

    def transposed(self, table: Any, most_bytes: int) -> int:
        """Make a transposed copy in the heap, and give its address."""
        if table.nbytes > most_bytes:
            raise Mismatch
        address = self._heap.allocate(table.nbytes)
        type(table)(table.T.shape, table.dtype, self._heap.bytes, address)[...] = table.T
        return address

    def settle(self) -> None:
        """Check the arrays together, once all are placed.

        Raises Mismatch if one that is written is read-only, or overlaps one of another space.
        """
        if not all(placed.array.flags.writeable for placed in self._written):
            raise Mismatch
        for one, other in combinations(self.placed, 2):
            either_written = self._spaces[one.space].written or self._spaces[other.space].written
            if either_written and one.space != other.space and arrays.overlap(one[0], other[0]):
                raise Mismatch
        for placed, copy in self._written_copies():
            if arrays.may_be_shared(placed.array):
                self._shared_at_entry[id(placed)] = copy.copy()

    @cached_property
    def writes_shared_memory(self) -> bool:
        return any(arrays.may_be_shared(placed.array) for placed in self._written)

    @cached_property
    def written_memory(self) -> list[tuple[int, int]]:
        """The address and the size of the memory of each array that is written."""
        spans = set()
        for array, _, address in self._written:
            low, high = arrays.extent(array)
            spans.add((self._heap.base + address + low - arrays.address(array), high - low))
        return list(spans)

    def _written_copies(self) -> list[tuple[_Placed, Any]]:
        return [
            (placed, type(a)(a.shape, a.dtype, self._heap.bytes, placed.address, a.strides))
            for placed in (self._written if self._copies else ())
            if (a := placed.array).size
        ]

    def write_back(self) -> None:
        for placed, copy in self._written_copies():
            if (before := self._shared_at_entry.get(id(placed))) is None:
                placed.array[...] = copy
            else:
                arrays.store_changes(placed.array, before, copy)

    def view(self, type_: Array, words: list[int]) -> object:
        """One of the script's arrays, or the row of it that a round took."""
        array, _, address = self.placed[words[0]]
        if array.ndim > type_.dimensions:
            return array[(words[1] - address) // (array.strides[0] or 1)]
        return array


def _joined(found: Sequence[Any]) -> list[tuple[int, int]]:
    """The arrays' extents, with those that overlap made one."""
    spans: list[tuple[int, int]] = []
    for low, high in sorted(map(arrays.extent, found)):
        if spans and low < spans[-1][1]:
            spans[-1] = spans[-1][0], max(high, spans[-1][1])
        else:
            spans.append((low, high))
    return spans
