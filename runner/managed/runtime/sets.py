"""Sets and frozensets. Each operation probes and grows as CPython's does, to give its order."""

from runner.managed.marks import stands_for
from runner.managed.runtime.control import halt, refuse
from runner.managed.runtime.dicts import is_plain
from runner.managed.runtime.finding import find, quick_hash
from runner.managed.runtime.forward import equal, fail
from runner.managed.runtime.heap import allocate
from runner.managed.runtime.layout import (
    DICT,
    FROZEN_HEAD,
    MISSING,
    SET,
    SET_HEAD,
    VIEW,
    Dict,
    Object,
    Set,
    Sized,
    is_kind,
    kind_of,
)
from runner.managed.runtime.libc import memcpy
from runner.managed.runtime.sequences import MOST_ITEMS
from runner.managed.runtime.subset import (
    WORD,
    Value,
    Words,
    each,
    inline,
    pairs_ending,
    pairs_in_use,
    scratch,
    shift_down,
    size_of,
    trailing_zeros,
    unpredictable,
)
from runner.managed.runtime.vocabulary import Halt, number_of

SMALLEST, NEIGHBOURS, SLOT = 8, 9, 2 * WORD
_IN_A_WORD = 64
REMOVED = -1
"""The hash in a slot that once had a member. Its key is missing."""


def new_set(head: int) -> Set:
    result = Set(allocate(size_of(Set) + SMALLEST * SLOT))
    result.head, result.mask, result.hash = head, SMALLEST - 1, -1
    result.table = Words(result + size_of(Set))
    return result


@inline
def slot_at(members: Set, number: int) -> Words:
    return Words(members.table + number * SLOT)


@inline
def slots_in_use(table: Words, mask: int, start: int) -> int:
    """A bit for each of up to 64 slots. Testing them one by one would mispredict half the time."""
    bits = 0
    for group in range(0, min(mask + 1 - start, 64), SMALLEST):
        bits |= pairs_in_use(Words(table + (start + group) * SLOT)) << group
    return bits


def probe(members: Set, key: Value, hashed: int) -> Words:
    """The key's slot, or else the empty one that it would be put in."""
    mask, perturbation, freed = members.mask, hashed, Words(0)
    number = hashed & mask
    while True:
        for near in range(number, number + 1 + (NEIGHBOURS if number + NEIGHBOURS <= mask else 0)):
            slot = slot_at(members, near)
            if not slot[0]:
                if slot[1] != REMOVED:
                    return freed if freed else slot
                freed = slot
            elif slot[1] == hashed and (slot[0] == key or equal(slot[0], key)):
                return slot
        perturbation = shift_down(perturbation, 5)
        number = (number * 5 + 1 + perturbation) & mask


@inline
def slot_of(members: Set, key: Value, hashed: int) -> Words:
    """0 if it is no member. Removals make probes long, so a small table is then searched whole."""
    if members.fill != members.size and members.mask < _IN_A_WORD and hashed:
        matches = 0
        for group in range(0, members.mask + 1, SMALLEST):
            matches |= pairs_ending(slot_at(members, group), hashed) << group
        if not matches:
            return Words(0)
        first = slot_at(members, trailing_zeros(matches))
        if first[0] == key and not matches & matches - 1:
            return first
    slot = probe(members, key, hashed)
    return slot if slot[0] else Words(0)


def place_new(members: Set, key: Value, hashed: int) -> None:
    mask, perturbation = members.mask, hashed
    number = hashed & mask
    while True:
        for near in range(number, number + 1 + (NEIGHBOURS if number + NEIGHBOURS <= mask else 0)):
            slot = slot_at(members, near)
            if not slot[0]:
                slot[0], slot[1] = key, hashed
                return
        perturbation = shift_down(perturbation, 5)
        number = (number * 5 + 1 + perturbation) & mask


def resize(members: Set, least: int) -> None:
    if least > MOST_ITEMS:
        halt(Halt.MEMORY, 0)
    slots, old, old_slots = SMALLEST, members.table, members.mask + 1
    while slots <= least:
        slots *= 2
    if slots == SMALLEST and old_slots == SMALLEST and members.fill == members.size:
        return
    members.table = Words(allocate(slots * SLOT))
    members.mask, members.fill = slots - 1, members.size
    for start in range(0, old_slots, 64):
        used = slots_in_use(old, old_slots - 1, start)
        while used:
            number, used = start + trailing_zeros(used), used & used - 1
            place_new(members, old[2 * number], old[2 * number + 1])


def resize_for_use(members: Set) -> None:
    resize(members, members.size * (2 if members.size > 50_000 else 4))


def add_hashed(members: Set, key: Value, hashed: int) -> None:
    slot = probe(members, key, hashed)
    if slot[0]:
        return
    was_unused = slot[1] != REMOVED
    slot[0], slot[1] = key, hashed
    members.size += 1
    if was_unused:
        members.fill += 1
        if members.fill * 5 >= members.mask * 3:
            resize_for_use(members)


def discard_hashed(members: Set, key: Value, hashed: int) -> bool:
    if not (slot := slot_of(members, key, hashed)):
        return False
    slot[0], slot[1] = MISSING, REMOVED
    members.size -= 1
    return True


@inline
def changeable(members: Set) -> Set:
    if members.head != SET_HEAD:
        refuse(members)
    return members


@stands_for("set.add")
def add_member(members: Set, key: Value, /) -> None:
    add_hashed(changeable(members), key, quick_hash(key))


def has_member(members: Set, key: Value) -> bool:
    return is_in(members, key, quick_hash(key))


@stands_for("set.discard")
def discard(members: Set, key: Value, /) -> None:
    discard_hashed(changeable(members), key, quick_hash(key))


@stands_for("set.remove")
def remove_member(members: Set, key: Value, /) -> None:
    if not discard_hashed(changeable(members), key, quick_hash(key)):
        fail(number_of(KeyError), key)


@stands_for("set.pop")
def pop_member(members: Set, /) -> Value:
    if not changeable(members).size:
        fail(number_of(KeyError), MISSING)
    number = members.finger & members.mask
    while not slot_at(members, number)[0]:
        number = (number + 1) & members.mask
    slot = slot_at(members, number)
    key = slot[0]
    slot[0], slot[1], members.finger = MISSING, REMOVED, number + 1
    members.size -= 1
    return key


@stands_for("set.clear")
def clear_set(members: Set, /) -> None:
    take_table(changeable(members), new_set(SET_HEAD))


def take_table(members: Set, other: Set) -> None:
    members.size, members.fill = other.size, other.fill
    members.mask, members.table = other.mask, other.table


def expect_more(members: Set, count: int) -> None:
    if (members.fill + count) * 5 >= members.mask * 3:
        resize(members, (members.size + count) * 2)


def add_set(members: Set, other: Set) -> None:
    if other == members or not other.size:
        return
    expect_more(members, other.size)
    was_empty = not members.fill
    if was_empty and members.mask == other.mask and other.fill == other.size:
        memcpy(members.table, other.table, (other.mask + 1) * SLOT)
    else:
        for number in range(other.mask + 1):
            slot = slot_at(other, number)
            if slot[0] and was_empty:
                place_new(members, slot[0], slot[1])
            elif slot[0]:
                add_hashed(members, slot[0], slot[1])
    if was_empty:
        members.fill = members.size = other.size


def add_all(members: Set, iterable: Value) -> None:
    if is_kind(iterable, SET):
        add_set(members, Set(iterable))
        return
    if is_plain(iterable):
        expect_more(members, Dict(iterable).size)
    for key in each(iterable):
        add_hashed(members, key, quick_hash(key))


def set_from(head: int, iterable: Value) -> Set:
    result = new_set(head)
    add_all(result, iterable)
    return result


def set_of(iterable: Value) -> Value:
    return set_from(SET_HEAD, iterable)


def frozen(iterable: Value) -> Value:
    is_frozen = is_kind(iterable, SET) and Object(iterable).head == FROZEN_HEAD
    return iterable if is_frozen else set_from(FROZEN_HEAD, iterable)


@stands_for("set.copy", "frozenset.copy")
def copy_set(members: Set, /) -> Value:
    return members if members.head == FROZEN_HEAD else set_from(SET_HEAD, members)


def union(members: Set, other: Value) -> Value:
    result = set_from(members.head, members)
    if other != members:
        add_all(result, other)
    return result


def union_with_all(members: Set, others: Value) -> Value:
    result = set_from(members.head, members)
    for other in each(others):
        if other != members:
            add_all(result, other)
    return result


def update_set(members: Set, other: Value) -> None:
    add_all(changeable(members), other)


def intersection(members: Set, other: Value) -> Value:
    if other == members:
        return set_from(members.head, members)
    result = new_set(members.head)
    if not is_kind(other, SET):
        for key in each(other):
            hashed = quick_hash(key)
            if probe(members, key, hashed)[0]:
                add_hashed(result, key, hashed)
                if result.size >= members.size:
                    break
        return result
    smaller, larger = Set(other), members
    if smaller.size > larger.size:
        smaller, larger = larger, smaller
    add_chosen(result, smaller, larger, True)
    return result


def add_chosen(result: Set, members: Set, other: Set, if_shared: bool) -> None:
    """Add those of the members that the other set has too, or else those that it lacks."""
    table, mask, chosen = members.table, members.mask, scratch(64)
    for start in range(0, mask + 1, 64):
        used, count = slots_in_use(table, mask, start), 0
        while used:
            slot, used = Words(table + (start + trailing_zeros(used)) * SLOT), used & used - 1
            chosen[count] = slot
            count += int(is_in(other, slot[0], slot[1]) == if_shared)
        for at in range(count):
            add_hashed(result, Words(chosen[at])[0], Words(chosen[at])[1])


@inline
def is_in(members: Set, key: Value, hashed: int) -> bool:
    """The first slot mostly settles it either way, which one branch then covers."""
    first = slot_at(members, hashed & members.mask)
    is_found = int(first[0] == key) & int(first[1] == hashed)
    if unpredictable(is_found | int(first[0] | first[1] == 0)):
        return is_found != 0
    return slot_of(members, key, hashed) != 0


@stands_for("set.intersection_update")
def keep_common(members: Set, other: Value, /) -> None:
    take_table(changeable(members), Set(intersection(members, other)))


def discard_all(members: Set, other: Value) -> None:
    if other == members:
        take_table(members, new_set(SET_HEAD))
        return
    if is_kind(other, SET) and Set(other).size >> 3 > members.size:
        other = intersection(members, other)
    for key in each(other):
        discard_hashed(members, key, quick_hash(key))
    if members.fill - members.size > members.mask // 4:
        resize_for_use(members)


@stands_for("set.difference_update")
def drop_common(members: Set, other: Value, /) -> None:
    discard_all(changeable(members), other)


@stands_for("set.difference", "frozenset.difference")
def difference(members: Set, other: Value, /) -> Value:
    is_set = is_kind(other, SET)
    if not (is_set or is_plain(other)) or members.size >> 2 > Sized(other).size:
        result = set_from(members.head, members)
        discard_all(result, other)
        return result
    result = new_set(members.head)
    if is_set:
        add_chosen(result, members, Set(other), False)
        return result
    for number in range(members.mask + 1):
        key, hashed = slot_at(members, number)[0], slot_at(members, number)[1]
        if key and not find(Dict(other), key, hashed):
            add_hashed(result, key, hashed)
    return result


def toggle_all(members: Set, other: Set) -> None:
    if other == members:
        take_table(members, new_set(SET_HEAD))
        return
    for number in range(other.mask + 1):
        slot = slot_at(other, number)
        if slot[0] and not discard_hashed(members, slot[0], slot[1]):
            add_hashed(members, slot[0], slot[1])


@stands_for("set.symmetric_difference", "frozenset.symmetric_difference")
def symmetric_difference(members: Set, other: Value, /) -> Value:
    result = set_from(members.head, other)
    toggle_all(result, members)
    return result


def is_within(members: Set, other: Set) -> bool:
    if members.size > other.size:
        return False
    for number in range(members.mask + 1):
        slot = slot_at(members, number)
        if slot[0] and not probe(other, slot[0], slot[1])[0]:
            return False
    return True


def as_set(value: Value) -> Set:
    """CPython may take only a part of an iterator here, so only containers are accepted."""
    if is_kind(value, SET):
        return Set(value)
    if not 0 < kind_of(value) <= DICT and not is_kind(value, VIEW):
        refuse(value)
    return set_from(SET_HEAD, value)


@stands_for("set.issubset", "frozenset.issubset")
def is_subset(members: Set, other: Value, /) -> bool:
    return is_within(members, as_set(other))


@stands_for("set.issuperset", "frozenset.issuperset")
def is_superset(members: Set, other: Value, /) -> bool:
    return is_within(as_set(other), members)


@stands_for("set.isdisjoint", "frozenset.isdisjoint")
def is_disjoint(members: Set, other: Value, /) -> bool:
    if is_kind(other, SET) and Set(other).size > members.size:
        members, other = Set(other), members
    for key in each(other):
        if has_member(members, key):
            return False
    return True
