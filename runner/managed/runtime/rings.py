"""Deques."""

from runner.managed.runtime.layout import LIST_HEAD, NONE, List, Ring, Sequence, tag, untag
from runner.managed.runtime.libc import memcpy
from runner.managed.runtime.numbers import small_remainder
from runner.managed.runtime.sequences import expect_item, list_of, position_in, sized
from runner.managed.runtime.subset import WORD, Value, Words, each, inline, rare


@inline
def place_at(ring: Ring, position: int) -> Words:
    return Words(ring.places.items + (untag(ring.first) + position & ring.places.size - 1) * WORD)


def ring_items(ring: Ring, head: int, room: int) -> Sequence:
    """A list or a tuple of that size, which begins with the items."""
    result, count, first = sized(head, room), untag(ring.count), untag(ring.first)
    before_end = min(count, ring.places.size - first)
    memcpy(result.items, ring.places.items + first * WORD, before_end * WORD)
    memcpy(result.items + before_end * WORD, ring.places.items, (count - before_end) * WORD)
    return result


@rare
def widen_ring(ring: Ring) -> None:
    places = List(ring_items(ring, LIST_HEAD, 2 * ring.places.size))
    for at in range(ring.places.size, places.size):
        places.items[at] = NONE
    ring.places, ring.first = places, tag(0)


@inline
def note_count(ring: Ring, change: int) -> None:
    ring.count += 2 * change
    ring.changes += 2


def push_right(ring: Ring, item: Value, /) -> None:
    if untag(ring.count) == ring.places.size:
        widen_ring(ring)
    place_at(ring, untag(ring.count))[0] = item
    note_count(ring, 1)
    if ring.count - 2 == ring.most:
        pop_left(ring)


def push_left(ring: Ring, item: Value, /) -> None:
    if untag(ring.count) == ring.places.size:
        widen_ring(ring)
    ring.first = tag(untag(ring.first) - 1 & ring.places.size - 1)
    place_at(ring, 0)[0] = item
    note_count(ring, 1)
    if ring.count - 2 == ring.most:
        pop_right(ring)


@inline
def taken_from(ring: Ring, position: int) -> Value:
    expect_item(ring.count != tag(0))
    place = place_at(ring, position)
    item, place[0] = place[0], NONE
    note_count(ring, -1)
    return item


def pop_left(ring: Ring, /) -> Value:
    item = taken_from(ring, 0)
    ring.first = tag(untag(ring.first) + 1 & ring.places.size - 1)
    return item


def pop_right(ring: Ring, /) -> Value:
    return taken_from(ring, untag(ring.count) - 1)


def extend_ring(ring: Ring, iterable: Value, /) -> None:
    for item in each(list_of(ring) if iterable == ring else iterable):
        push_right(ring, item)


def rotate_ring(ring: Ring, steps: int = 1, /) -> None:
    count = untag(ring.count)
    if count > 1:
        note_count(ring, 0)
        steps = small_remainder(steps, count)
        for _ in range(steps if 2 * steps <= count else 0):
            push_left(ring, pop_right(ring))
        for _ in range(count - steps if 2 * steps > count else 0):
            push_right(ring, pop_left(ring))


def ring_length(ring: Ring, /) -> Value:
    return ring.count


def ring_item(ring: Ring, index: int, /) -> Value:
    return place_at(ring, position_in(index, untag(ring.count)))[0]


def set_ring_item(ring: Ring, index: int, item: Value, /) -> None:
    place_at(ring, position_in(index, untag(ring.count)))[0] = item
