"""The two arenas that imported objects lie in, one of which is for those that can change.

An arena is also the queue of objects whose parts are still to be copied. A shadow of the mutable
one shows later what has changed.
"""

from runner.managed.runtime.capi import Py_DecRef, PyObject
from runner.managed.runtime.control import halt
from runner.managed.runtime.heap import give_back, reserve, space
from runner.managed.runtime.layout import Object
from runner.managed.runtime.libc import calloc, free, memcpy
from runner.managed.runtime.scalars import held, made
from runner.managed.runtime.state import shadow, state
from runner.managed.runtime.subset import WORD, Struct, Value, Words, inline, size_of, static
from runner.managed.runtime.vocabulary import Halt


class Label(Struct):
    """It stands in front of each object in an arena."""

    size: int
    parts: int
    """The tuple that the host described it by, if any."""
    origin: int


class Arenas(Struct):
    mutable_end: int
    fixed_end: int
    mutable_done: int
    fixed_done: int
    seen: Words
    """A hash table of the objects that more than one reference leads to, and their copies."""
    seen_mask: int
    seen_count: int


arenas = static(Arenas)


@inline
def label_of(value: Value) -> Label:
    return Label(value - size_of(Label))


def open_arenas() -> None:
    if not state.arenas:
        state.arenas = reserve(3 * state.region)
    arenas.mutable_end = arenas.mutable_done = state.arenas
    arenas.fixed_end = arenas.fixed_done = state.arenas + state.region
    arenas.seen, arenas.seen_mask, arenas.seen_count = Words(calloc(1024, 2 * WORD)), 1023, 0


def release_arena(start: int, end: int) -> None:
    label = Label(start)
    while label < end:
        Py_DecRef(label.origin)
        Py_DecRef(label.parts)
        label = Label(label + label.size)
    give_back(start, end - start)


def close_arenas() -> None:
    if arenas.seen:
        release_arena(state.arenas, arenas.mutable_end)
        release_arena(state.arenas + state.region, arenas.fixed_end)
        give_back(state.arenas + shadow(), arenas.mutable_end - state.arenas)
        free(arenas.seen)
        Py_DecRef(state.infinity)
        arenas.seen, state.infinity = Words(0), 0


def imported_bytes() -> int:
    return arenas.mutable_end + arenas.fixed_end - 2 * state.arenas - state.region


@inline
def place_in(table: Words, mask: int, object_: int) -> Words:
    # Neighbours in memory stay neighbours here, which the cache likes.
    at = (object_ >> 4) + (object_ >> 24) * 7919 & mask
    while table[2 * at] not in (0, object_):
        at = at * 5 + 1 & mask
    return Words(table + 2 * at * WORD)


def remember(object_: int, value: Value) -> Value:
    if 2 * arenas.seen_count > arenas.seen_mask:
        old, slots = arenas.seen, arenas.seen_mask + 1
        arenas.seen, arenas.seen_mask = Words(made(calloc(4 * slots, 2 * WORD))), 4 * slots - 1
        for at in range(slots):
            if old[2 * at]:
                place = place_in(arenas.seen, arenas.seen_mask, old[2 * at])
                place[0], place[1] = old[2 * at], old[2 * at + 1]
        free(old)
    place = place_in(arenas.seen, arenas.seen_mask, object_)
    place[0], place[1] = object_, value
    arenas.seen_count += 1
    return value


def settle(object_: PyObject, head: int, size: int, is_mutable: bool) -> Value:
    label = Label(arenas.mutable_end if is_mutable else arenas.fixed_end)
    size += size_of(Label)
    if imported_bytes() + size > min(state.most_bytes, state.region):
        halt(Halt.MEMORY, 0)
    if is_mutable:
        arenas.mutable_end += size
    else:
        arenas.fixed_end += size
    value = label + size_of(Label)
    label.size, label.parts, Object(value).head = size, 0, head
    if object_.references > 1:
        remember(object_, value)
    label.origin = held(object_)
    return value


def cast_shadow() -> None:
    memcpy(state.arenas + shadow(), state.arenas, arenas.mutable_end - state.arenas)
    space.roots_end = arenas.mutable_end
