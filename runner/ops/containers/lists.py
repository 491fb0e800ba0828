"""Lists and deques, and their methods beyond `append`."""

from collections import deque
from dataclasses import replace
from functools import partial

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.nodes import WORD
from runner.ir.types import Family
from runner.ops.comparisons import same_item
from runner.ops.containers.sequences import (
    EntriesOps,
    admitted,
    append,
    by_position,
    entry_address,
    is_list,
    is_list_like,
    load,
    put,
    search,
)
from runner.ops.containers.slices import items_between
from runner.ops.containers.streams import collected, drained, stream_of
from runner.ops.numbers.classes import as_index
from runner.ops.protocols import implements, item_at, length, position
from runner.ops.spaces import Unsupported
from runner.ops.table import method
from runner.ops.values import Context, Value, Walk, integer, space_of
from runner.reasons import Why


@implements(Family.LIST)
class ListOps(EntriesOps):
    """Also for deques, bytearrays and long tuples."""

    def item_at(self, b: Context, value: Value, at: Term) -> Value:
        space = b.contents(space_of(value))
        if space.item is None:
            raise Unsupported(Why.EMPTY(space.name))
        return load(b, space_of(value), entry_address(b, value, at), space.item)

    def set_item(self, b: Context, value: Value, index: Value, item: Value) -> None:
        put(b, value, position(b, index, self.length(b, value)), item)

    def delete_item(self, b: Context, value: Value, index: Value) -> None:
        if is_list(b, value):
            pop(b, value, index)
        else:
            super().delete_item(b, value, index)

    def contains(self, b: Context, value: Value, item: Value) -> Term:
        if not is_list_like(b, value):
            return super().contains(b, value, item)
        return search(b, value, item)

    def slice(self, b: Context, value: Value, *bounds: Value) -> Value:
        if not is_list(b, value):
            return super().slice(b, value)
        return collected(b, stream_of(b, items_between(b, value, *bounds)))

    def is_sliced_in_place(self, b: Context, value: Value) -> bool:
        space = b.spaces[space_of(value)]
        return space.maker in (list, tuple) and not space.changed

    def walk(self, b: Context, value: Value) -> Walk:
        if (space := b.spaces[space_of(value)]).maker is deque and space.resized:
            raise Unsupported(Why.ITERATED(space.name, "changes that deque"))
        return replace(by_position(b, value), spaces=frozenset({space_of(value)}))

    def drain(self, b: Context, value: Value, *, any_order: bool) -> Walk:
        return by_position(b, value)


method(deque, "append")(append)


def _add_to_header(b: Context, sequence: Value, field: int, by: Term | int) -> None:
    b.spaces.note(space_of(sequence), written=True, changed=True, resized=True)
    region, address = layout.header(space_of(sequence)), sequence.term + field
    b.store(region, address, b.load(region, address) + by)


@method(deque, "pop")
def pop_last(b: Context, sequence: Value) -> Value:
    b.check((count := length(b, sequence)).eq(0))
    last = item_at(b, sequence, count - 1)
    _add_to_header(b, sequence, layout.LENGTH, -1)
    return last


@method(deque, "popleft")
def _pop_first(b: Context, sequence: Value) -> Value:
    b.check(length(b, sequence).eq(0))
    first = item_at(b, sequence, b.term(0))
    _add_to_header(b, sequence, layout.DATA, WORD * len(first.words))
    for field, by in ((layout.LENGTH, -1), (layout.CAPACITY, -1), (layout.ROOM_BEFORE, 1)):
        _add_to_header(b, sequence, field, by)
    return first


@method(list, "pop")
def pop(b: Context, sequence: Value, index: Value | None = None, /) -> Value:
    if index is None:
        return pop_last(b, sequence)
    if as_index(b, index).constant == 0:
        return _pop_first(b, sequence)
    return _take_out(b, sequence, position(b, index, length(b, sequence)))


def _take_out(b: Context, sequence: Value, at: Term) -> Value:
    taken = item_at(b, sequence, at)
    with b.count(length(b, sequence) - 1 - at) as step:
        put(b, sequence, at + step, item_at(b, sequence, at + step + 1))
    _add_to_header(b, sequence, layout.LENGTH, -1)
    return taken


@method(deque, "appendleft")
def _append_left(b: Context, sequence: Value, value: Value, /) -> Value:
    b.contents(space := space_of(sequence))
    b.spaces.note(space, resized=True, changed=True)
    words = admitted(b, space, "item", value).words
    b.access("prepend", space, (sequence.term, *words), writes=True)
    return b.constant(None)


@method(list, "insert")
def _insert(b: Context, sequence: Value, index: Value, value: Value, /) -> Value:
    count, at = length(b, sequence), as_index(b, index)
    at = (at < 0).choose(at + count, at).op("max", 0).op("min", count)
    append(b, sequence, value)
    with b.count(count - at) as step:
        put(b, sequence, count - step, item_at(b, sequence, count - step - 1))
    put(b, sequence, at, value)
    return b.constant(None)


@method(list, "extend")
@method(deque, "extend")
def extend(b: Context, sequence: Value, iterable: Value, /) -> Value:
    drained(b, iterable).run(partial(append, b, sequence))
    return b.constant(None)


@method(list, "clear")
@method(deque, "clear")
def clear(b: Context, sequence: Value) -> Value:
    _add_to_header(b, sequence, layout.LENGTH, -length(b, sequence))
    return b.constant(None)


@method(list, "copy")
def copy(b: Context, sequence: Value) -> Value:
    return collected(b, drained(b, sequence))


@method(list, "reverse")
def _reverse(b: Context, sequence: Value) -> Value:
    count = length(b, sequence)
    with b.count(count >> 1) as at:
        one, other = item_at(b, sequence, at), item_at(b, sequence, count - 1 - at)
        put(b, sequence, at, other)
        put(b, sequence, count - 1 - at, one)
    return b.constant(None)


@method(list, "count")
@method(deque, "count")
def _count(b: Context, sequence: Value, wanted: Value, /) -> Value:
    found = b.variable(0)
    with b.count(length(b, sequence)) as at:
        found.set(found + same_item(b, item_at(b, sequence, at), wanted).as_word())
    return integer(found)


@method(list, "index")
def _index(b: Context, sequence: Value, wanted: Value, /) -> Value:
    at = b.variable(0)
    with b.loop() as found:
        b.check(at >= length(b, sequence))
        b.leave(found, same_item(b, item_at(b, sequence, at), wanted))
        at.set(at + 1)
    return integer(at)


@method(list, "remove")
def _remove(b: Context, sequence: Value, wanted: Value, /) -> Value:
    _take_out(b, sequence, _index(b, sequence, wanted).term)
    return b.constant(None)
