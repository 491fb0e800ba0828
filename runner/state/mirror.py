"""A loop's state in native memory: made from the script's values, and turned back into them."""

import ctypes
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations
from typing import Any, NamedTuple

from runner.ir.nodes import Var
from runner.ir.plan import Input, Output, Plan
from runner.ir.types import (
    INTEGER,
    MADE_IN_LOOP,
    Array,
    Family,
    Number,
    Static,
    Tuple,
    Type,
    fits_int,
    spaces_in,
)
from runner.state import arrays
from runner.state.decoding import Decoder, Rows
from runner.state.encoding import Encoder, Mismatch, is_same, words_of
from runner.state.heap import Heap
from runner.state.remembered import Remembered


class Leftovers(NamedTuple):
    """The private containers of the last round, and the address at which they were made."""

    address: int
    memory: bytes


class _Placed(NamedTuple):
    array: Any
    space: int
    address: int


def fits_statically(inputs: Sequence[Input], values: Sequence[object]) -> bool:
    """The assumptions that cost nothing to check."""
    for (_, type_, _, bounds), value in zip(inputs, values, strict=True):
        if isinstance(type_, Static) and not is_same(value, type_.value):
            return False
        if bounds and not (type(value) is int and bounds[0] <= value <= bounds[1]):
            return False
    return True


class Mirror:
    def __init__(
        self,
        plan: Plan,
        values: Sequence[object],
        heap: Heap,
        remembered: Remembered,
        *,
        whole: bool,
    ) -> None:
        """Raises Mismatch unless the values are as the plan assumes.

        A `whole` mirror holds copies of the arrays too, so that the heap can be sent elsewhere.
        """
        self.heap = heap
        self.slots = dict.fromkeys(plan.slots, 0)
        """The words of the loop's variables. A sum of Python ints may be of any size."""
        self.leftovers: Leftovers | None = None
        self._plan = plan
        self._encoder = Encoder(heap, plan.spaces, remembered)
        self._arrays: list[_Placed] = []
        self._made: dict[int, object] = {}
        self._copies: list[tuple[int, int, int]] = []
        pairs = list(zip(plan.inputs, values, strict=True))
        if whole:
            self._copy_arrays([part for i, v in pairs for part in _arrays_in(v, i.type)])
        sums = {total.slot for total in plan.batching.totals} if plan.batching else set()
        for (_, type_, slots, _), value in pairs:
            if type_ == INTEGER and type(value) is int and (fits_int(value) or slots[0] in sums):
                self.slots[slots[0]] = value
            else:
                self.slots.update(zip(slots, self._words(value, type_), strict=True))
        self._check_arrays()
        self._shared_at_entry = {
            number: self._in_heap(placed).copy()
            for number, placed in self._copied_and_written()
            if arrays.may_be_shared(placed.array)
        }
        self._at_entry, self._top_at_entry = dict(self.slots), heap.top

    @property
    def items(self) -> int:
        """How many values were copied."""
        return self._encoder.items

    def tables(self) -> list[tuple[int, int]]:
        """The address and the space of each dict and set. Their indexes are still to be made."""
        spaces = {
            n for n, s in enumerate(self._plan.spaces) if s.family in (Family.DICT, Family.SET)
        }
        found = self._encoder.containers.items() if spaces else ()
        return [(address, known.space) for address, known in found if known.space in spaces]

    @cached_property
    def writes_shared_memory(self) -> bool:
        written = (a.array for a in self._arrays if self._plan.spaces[a.space].written)
        return any(map(arrays.may_be_shared, written))

    def written_memory(self) -> list[tuple[int, int]]:
        """The address and the size of each stretch of memory that kernels may have to undo."""
        in_arrays, only_there = self._written_arrays
        if only_there and self.heap.top == self._top_at_entry:
            return in_arrays
        return [*in_arrays, (self.heap.base, self.heap.top)]

    @cached_property
    def _written_arrays(self) -> tuple[list[tuple[int, int]], bool]:
        """Their memory, and whether nothing else that is there on entry is written."""
        spaces, spans = self._plan.spaces, set()
        for value, space, address in self._arrays:
            if spaces[space].written:
                low, high = arrays.extent(value)
                spans.add((self.heap.base + address + low - arrays.address(value), high - low))
        shared = (space for space in spaces if space.written and not space.private)
        return list(spans), all(space.family is Family.ARRAY for space in shared)

    def _words(self, value: Any, type_: Type) -> list[int]:
        if isinstance(type_, Array):
            found = arrays.array_type(value, type_.space)
            if found not in [replace(type_, dense=dense, depth=0) for dense in (type_.dense, True)]:
                raise Mismatch
            self._arrays.append(placed := _Placed(value, type_.space, self._place(value)))
            return [len(self._arrays) - 1, placed.address, *value.shape, *value.strides]
        if isinstance(type_, Tuple) and _arrays_in(value, type_):
            return [w for pair in zip(value, type_.items, strict=True) for w in self._words(*pair)]
        return words_of(self._encoder.columns([value], type_))

    def _copy_arrays(self, found: list[Any]) -> None:
        spans: list[tuple[int, int]] = []
        for low, high in sorted(map(arrays.extent, found)):
            if spans and low < spans[-1][1]:
                spans[-1] = spans[-1][0], max(high, spans[-1][1])
            else:
                spans.append((low, high))
        for low, high in spans:
            self._copies.append((low, high, copy := self.heap.allocate(high - low)))
            ctypes.memmove(self.heap.base + copy, low, high - low)

    def _copied_and_written(self) -> list[tuple[int, _Placed]]:
        copied = enumerate(self._arrays if self._copies else ())
        return [(n, a) for n, a in copied if self._plan.spaces[a.space].written and a.array.size]

    def _in_heap(self, placed: _Placed) -> Any:
        value = placed.array
        return type(value)(value.shape, value.dtype, self.heap.bytes, placed.address, value.strides)

    def _place(self, value: Any) -> int:
        address = arrays.address(value)
        for low, high, copy in self._copies:
            if low <= address < high:
                return copy + address - low
        return address - self.heap.base

    def holds_namespace(self, owners: Iterable[object]) -> bool:
        """Whether a mirrored dict is the `__dict__` of a module, a record or one of the owners."""
        spaces, mirrored = self._plan.spaces, self._encoder.containers.values()
        named = {
            number
            for number, space in enumerate(spaces)
            if space.maker is dict and not isinstance(space.key, (Number, Tuple))
        }
        if not (dicts := named and [c for c, number, _ in mirrored if number in named]):
            return False
        records = (c for c, number, _ in mirrored if spaces[number].family is Family.RECORD)
        owned = {
            id(vars(record)) for record in chain(owners, records) if type(record).__dictoffset__
        }
        return any("__name__" in found or id(found) in owned for found in dicts)

    def _check_arrays(self) -> None:
        spaces = self._plan.spaces
        if any(spaces[a.space].written and not a.array.flags.writeable for a in self._arrays):
            raise Mismatch
        for one, other in combinations(self._arrays, 2):
            either_written = spaces[one.space].written or spaces[other.space].written
            if either_written and one.space != other.space and arrays.overlap(one[0], other[0]):
                raise Mismatch

    def write_back(self, finished_with: Collection[int] = ()) -> dict[str, object]:
        """Bring the script's containers up to date, and give the variables to be assigned.

        `finished_with` has the ids of containers that the script itself can never reach again.
        """
        spaces = self._plan.spaces
        held = [output.type for output in self._plan.outputs] + [space.item for space in spaces]
        reachable = {number for type_ in held for number in spaces_in(type_)}
        decoder = Decoder(self._read, spaces, self._encoder)
        if any(space.written and not space.private for space in spaces):
            for address, (container, number, copied) in self._encoder.containers.items():
                needed = number in reachable or id(container) not in finished_with
                if spaces[number].written and needed:
                    decoder.fill(container, address, spaces[number], copied)
        for number, placed in self._copied_and_written():
            if (before := self._shared_at_entry.get(number)) is None:
                placed.array[...] = self._in_heap(placed)
            else:
                arrays.store_changes(placed.array, before, self._in_heap(placed))
        changed = filter(self._was_assigned, self._plan.outputs)
        variables = {o.name: self._value(decoder, o.type, o.slots) for o in changed}
        decoder.fill_records()
        return variables

    def _was_assigned(self, output: Output) -> bool:
        if output.assigned:
            return bool(self.slots[output.assigned])
        return any(self.slots[slot] != self._at_entry[slot] for slot in output.slots)

    def _value(self, decoder: Decoder, type_: Type, slots: Sequence[Var]) -> object:
        words = [self.slots[slot] for slot in slots]
        if type_ == INTEGER:
            return words[0]
        if isinstance(type_, Array):
            return self._view(type_, words)
        if isinstance(type_, Tuple) and not type_.record:
            rest = iter(slots)
            return tuple(
                self._value(decoder, t, [next(rest) for _ in t.words]) for t in type_.items
            )
        memory = memoryview(array("q", words or [0])).cast("B")
        return decoder.values(Rows(memory, len(words) or 1), type_)[0]

    def _view(self, type_: Array, words: list[int]) -> object:
        """One of the script's arrays, the row of it that a round took, or a new one."""
        if words[0] == MADE_IN_LOOP:
            _, address, length, stride = words
            if address not in self._made:
                self._made[address] = arrays.copied(self._read(address, length * stride), type_)
            return self._made[address]
        value, _, address = self._arrays[words[0]]
        if value.ndim > type_.dimensions:
            return value[(words[1] - address) // (value.strides[0] or 1)]
        return value

    def _read(self, address: int, size: int) -> memoryview:
        if self.leftovers and 0 <= (at := address - self.leftovers.address) < len(
            self.leftovers[1]
        ):
            return memoryview(self.leftovers.memory)[at : at + size]
        return self.heap.bytes[address : address + size]


def _arrays_in(value: Any, type_: Type) -> list[Any]:
    if isinstance(type_, Tuple) and type(value) is tuple and len(value) == len(type_.items):
        return [part for pair in zip(value, type_.items, strict=True) for part in _arrays_in(*pair)]
    return [value] if isinstance(type_, Array) and arrays.array_type(value, 0) else []
