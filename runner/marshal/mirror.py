"""A loop's state in native memory: made from the script's values, and turned back into them."""

from array import array
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from runner.ir import layout
from runner.ir.nodes import WORD, Var
from runner.ir.plan import Input, Output, Plan
from runner.ir.types import (
    INTEGER,
    MADE_IN_LOOP,
    Array,
    Static,
    Text,
    Tuple,
    Type,
    fits_int,
    spaces_in,
)
from runner.isolation import uncollected
from runner.marshal import arrays
from runner.marshal.codecs import codec_of
from runner.marshal.decoding import Decoder, Rows
from runner.marshal.encoding import Encoder, is_same, words_of
from runner.marshal.placing import Placing
from runner.marshal.remembered import Remembered
from runner.runtime.heap import Heap


class ScratchCopy(NamedTuple):
    """The private containers of the last round, and the address at which they were made."""

    address: int
    memory: bytes


def fits_statically(inputs: Sequence[Input], values: Sequence[object]) -> bool:
    """Whether the values meet those of the plan's assumptions that need no mirror to check."""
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
        self.scratch_copy: ScratchCopy | None = None
        self._plan = plan
        self._encoder = Encoder(heap, plan.spaces, remembered, codec_of)
        self.members, self.has = self._encoder.members, self._encoder.has
        self._made: dict[int, object] = {}
        pairs = list(zip(plan.inputs, values, strict=True))
        to_copy = [part for i, v in pairs for part in _arrays_in(v, i.type)] if whole else []
        self.arrays = Placing(heap, plan.spaces, to_copy)
        sums = {total.slot for total in plan.batching.totals} if plan.batching else set()
        for (_, type_, slots, _), value in pairs:
            if type_ == INTEGER and type(value) is int and (fits_int(value) or slots[0] in sums):
                self.slots[slots[0]] = value
            else:
                self.slots.update(zip(slots, self._words(value, type_), strict=True))
        self.arrays.settle()
        for number, slot, most_bytes in plan.transposed:
            self.slots[slot] = self.arrays.transposed(values[number], most_bytes)
        self._at_entry, self._top_at_entry = dict(self.slots), heap.top

    def tables(self) -> list[tuple[int, int]]:
        """The address and the space of each dict and set. Their indexes are still to be made."""
        groups = (g for g in self._encoder.groups if self._plan.spaces[g.space].is_table)
        return [(address, group.space) for group in groups for address in group.addresses]

    @property
    def text_count(self) -> int:
        return len(self._encoder.texts)

    def words_for(self, texts: list[str]) -> "array[int]":
        """Add texts to the mirror, between two kernels. Raises OutOfRoom."""
        words: array[int] = self._encoder.columns(texts, Text())[0]
        return words

    def written_memory(self) -> list[tuple[int, int]]:
        """The address and the size of each stretch of memory that kernels may have to undo."""
        in_arrays = self.arrays.written_memory
        if self._writes_only_arrays and self.heap.top == self._top_at_entry:
            return in_arrays
        return [*in_arrays, (self.heap.base, self.heap.top)]

    @cached_property
    def _writes_only_arrays(self) -> bool:
        shared = (space for space in self._plan.spaces if space.written and not space.private)
        return all(space.is_array for space in shared)

    def _words(self, value: Any, type_: Type) -> list[int]:
        if isinstance(type_, Array):
            return self.arrays.words(value, type_)
        if isinstance(type_, Tuple) and _arrays_in(value, type_):
            return [w for pair in zip(value, type_.items, strict=True) for w in self._words(*pair)]
        return words_of(self._encoder.columns([value], type_))

    def write_back(
        self, finished_with: Collection[int], measured: Mapping[str, int]
    ) -> dict[str, object]:
        """Bring the script's containers up to date, and give the variables to be assigned.

        `finished_with` has the ids of containers that the script itself can never reach again.
        The variables in `measured` have others, of which it can ask only the length. Each may get a
        range in place of its container.
        """
        spaces = self._plan.spaces
        held = [output.type for output in self._plan.outputs] + [space.item for space in spaces]
        reachable = {number for type_ in held for number in spaces_in(type_)}
        decoder = Decoder(self._read, spaces, self._encoder, codec_of)
        lengths = self._lengths(measured, reachable)
        finished_with = {*finished_with, *(measured[name] for name in lengths)}
        with uncollected():
            for group in self._encoder.groups:
                if (space := spaces[group.space]).written:
                    wanted: Sequence[int] = range(len(group.containers))
                    if finished_with and group.space not in reachable:
                        wanted = [n for n in wanted if id(group.containers[n]) not in finished_with]
                    codec_of(space).write_back(decoder, group, wanted, space)
            self.arrays.write_back()
            changed = filter(self._was_assigned, self._plan.outputs)
            variables = {o.name: self._value(decoder, o.type, o.slots) for o in changed}
            decoder.finish()
        return variables | {name: range(length) for name, length in lengths.items()}

    def _lengths(self, measured: Mapping[str, int], reachable: Collection[int]) -> dict[str, int]:
        """Of those containers that have grown, and that hold nothing whose end could be seen."""
        names = {number: name for name, number in measured.items()}
        assigned, found = {output.name for output in self._plan.outputs}, {}
        for group in self._encoder.groups if names else ():
            space, container = self._plan.spaces[group.space], group.containers[0]
            name = names.get(id(container))
            if not (name and space.resized) or name in assigned or group.space in reachable:
                continue
            is_plain = not (spaces_in(space.item) or spaces_in(space.key))
            if (
                is_plain
                and space.maker in (list, set, dict, deque)
                and (space.read or not container)
            ):
                found[name] = self.heap.words[(group.addresses[0] + layout.LENGTH) // WORD]
        return found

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
        return self.arrays.view(type_, words)

    def _read(self, address: int, size: int) -> memoryview:
        if (copy := self.scratch_copy) and 0 <= (at := address - copy.address) < len(copy.memory):
            return memoryview(copy.memory)[at : at + size]
        return self.heap.bytes[address : address + size]


def _arrays_in(value: Any, type_: Type) -> list[Any]:
    if isinstance(type_, Tuple) and type(value) is tuple and len(value) == len(type_.items):
        return [part for pair in zip(value, type_.items, strict=True) for part in _arrays_in(*pair)]
    return [value] if isinstance(type_, Array) and arrays.array_type(value, 0) else []
