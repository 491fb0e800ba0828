"""Finds a key among a dict's entries. Eight candidates are tested at once, by a part of the hash.

A large dict has an index, in groups of eight slots. A slot holds an entry's number, and a tag in
the bits that this leaves free. A small dict keeps a byte of tag for each entry, in one word.
"""

from runner.managed.runtime.forward import equal, hash_of
from runner.managed.runtime.heap import allocate_leaf
from runner.managed.runtime.layout import (
    STR,
    STR_HEAD,
    TUPLE,
    Dict,
    Entry,
    Sequence,
    Text,
    is_kind,
    is_small,
    untag,
)
from runner.managed.runtime.libc import memset
from runner.managed.runtime.state import state
from runner.managed.runtime.strings import SHORT, same_bytes, same_characters
from runner.managed.runtime.subset import (
    Halves,
    Value,
    apart,
    below,
    halves_matching,
    inline,
    leading_zeros,
    shift_down,
    size_of,
    trailing_zeros,
)
from runner.managed.runtime.tuple_hashes import (
    NO_ITEMS,
    hash_of_modest,
    is_modest,
    with_item,
    with_size,
)

MOST_UNINDEXED = GROUP = 8
_FURTHER = -1
_MIXER, _EACH_BYTE = 0x9E3779B97F4A7C15, 0x0101010101010101


@inline
def quick_hash(key: Value) -> int:
    if is_modest(key):
        return hash_of_modest(key)
    if is_kind(key, STR) and Text(key).hash != -1:
        return Text(key).hash
    return hash_of(key)


@inline
def entry_at(table: Dict, number: int) -> Entry:
    return Entry(table.entries + number * size_of(Entry))


@inline
def holds(entry: Entry, key: Value, hashed: int) -> bool:
    if entry.hash != hashed or not entry.key:
        return False
    if entry.key == key:
        return True
    if is_kind(key, STR) and is_kind(entry.key, STR):
        return same_characters(Text(entry.key), Text(key))
    return equal(entry.key, key)


@inline
def tag_of(hashed: int) -> int:
    """32 bits. The highest is set, so that no tag is that of an empty slot."""
    return shift_down(hashed * _MIXER, 32) | 1 << 31


@inline
def first_group(table: Dict, hashed: int) -> int:
    """Ints that are neighbours stay so, and fill half of each group."""
    return 2 * hashed & table.mask & -GROUP


@inline
def next_group(table: Dict, group: int, hashed: int) -> int:
    return group + GROUP * (tag_of(hashed) | 1) & table.mask


@inline
def few_candidates(table: Dict, hashed: int) -> int:
    """The high bit of each byte that has the tag, and perhaps of later ones that are in use."""
    differences = table.index ^ shift_down(tag_of(hashed), 24) * _EACH_BYTE
    return differences - _EACH_BYTE & ~differences & _EACH_BYTE << 7


@inline
def find_among_few(table: Dict, key: Value, hashed: int) -> Entry:
    candidates = few_candidates(table, hashed)
    while candidates:
        if holds(entry := entry_at(table, trailing_zeros(candidates) // 8), key, hashed):
            return entry
        candidates &= candidates - 1
    return Entry(0)


def find(table: Dict, key: Value, hashed: int) -> Entry:
    return found_in(table, key, hashed)


@inline
def found_in(table: Dict, key: Value, hashed: int) -> Entry:
    if not (mask := table.mask):
        return find_among_few(table, key, hashed)
    group = first_group(table, hashed)
    while True:
        slots = Halves(table.index + 4 * group)
        candidates = halves_matching(slots, ~mask, tag_of(hashed) & ~mask)
        while candidates:
            entry = entry_at(table, (slots[trailing_zeros(candidates)] & mask) - 1)
            if holds(entry, key, hashed):
                return entry
            candidates &= candidates - 1
        if not slots[GROUP - 1]:
            return Entry(0)
        group = next_group(table, group, hashed)


@inline
def entry_for(table: Dict, key: Value) -> Entry:
    """Leaves the key's hash in the state. A key is often tested, read and then given a value."""
    if key == state.last_key and table == state.last_table:
        return Entry(state.last_entry)
    return search_for(table, key)


def search_for(table: Dict, key: Value) -> Entry:
    """The usual cases call nothing, so they save no registers."""
    if is_small(key) and below(untag(key), 2**60):
        hashed = untag(key)
        # The keys may be consecutive ints, in their order.
        if (
            table.used
            and below(number := untag(key - table.entries.key), table.used)
            and (entry := entry_at(table, number)).key == key
        ):
            return noted(table, key, hashed, entry)
    elif is_kind(key, TUPLE):
        return search_for_ints(table, Sequence(key))
    elif not is_kind(key, STR) or (hashed := Text(key).hash) == -1:
        return search_fully(table, key)
    if (entry := first_candidate(table, hashed)) == _FURTHER:
        return search_fully(table, key)
    if not entry or entry.key == key:
        return noted(table, key, hashed, entry)
    if entry.hash == hashed and is_same_short_text(entry.key, key):
        return noted(table, key, hashed, entry)
    return search_fully(table, key)


@apart
def search_for_ints(table: Dict, key: Sequence) -> Entry:
    """For a tuple, which is often a place in a grid."""
    hashed = NO_ITEMS
    for at in range(key.size):
        if not is_modest(key.items[at]):
            return search_fully(table, key)
        hashed = with_item(hashed, hash_of_modest(key.items[at]))
    hashed = with_size(hashed, key.size)
    if (entry := first_candidate(table, hashed)) == _FURTHER:
        return search_fully(table, key)
    if not entry or entry.key == key or has_same_words(Sequence(entry.key), key):
        return noted(table, key, hashed, entry)
    return search_fully(table, key)


@inline
def first_candidate(table: Dict, hashed: int) -> Entry:
    """0 if there is none, and `_FURTHER` if there may be one in a later group."""
    if mask := table.mask:
        slots = Halves(table.index + 4 * first_group(table, hashed))
        if candidates := halves_matching(slots, ~mask, tag_of(hashed) & ~mask):
            return entry_at(table, (slots[trailing_zeros(candidates)] & mask) - 1)
        return Entry(_FURTHER if slots[GROUP - 1] else 0)
    if candidates := few_candidates(table, hashed):
        return entry_at(table, trailing_zeros(candidates) // 8)
    return Entry(0)


@inline
def has_same_words(a: Sequence, b: Sequence) -> bool:
    if not (a and is_kind(a, TUPLE) and a.size == b.size):
        return False
    for at in range(a.size):
        if a.items[at] != b.items[at]:
            return False
    return True


@inline
def is_same_short_text(a: Value, b: Value) -> bool:
    if not (a and is_kind(a, STR) and is_kind(b, STR) and Text(a).head == Text(b).head == STR_HEAD):
        return False
    size = Text(a).size
    return size == Text(b).size and size <= SHORT and same_bytes(Text(a).data, Text(b).data, size)


@apart
def search_fully(table: Dict, key: Value) -> Entry:
    hashed = quick_hash(key)
    return noted(table, key, hashed, found_in(table, key, hashed))


@inline
def noted(table: Dict, key: Value, hashed: int, entry: Entry) -> Entry:
    # What an instance is equal to can change from one search to the next.
    state.last_table = 0 if state.has_keyed_instance else table
    state.last_key, state.last_entry, state.last_hash = key, entry, hashed
    return entry


@inline
def note_change(table: Dict) -> None:
    """Call it when keys come or go."""
    table.version += 1
    state.last_table = 0


@inline
def note_in_index(table: Dict, hashed: int, number: int) -> None:
    if not table.mask:
        others = table.index & ~(0xFF << 8 * number)
        table.index = Halves(others | shift_down(tag_of(hashed), 24) << 8 * number)
        return
    group = first_group(table, hashed)
    while not (free := halves_matching(Halves(table.index + 4 * group), -1, 0)):
        group = next_group(table, group, hashed)
    table.index[group + trailing_zeros(free)] = tag_of(hashed) & ~table.mask | number + 1


def make_index(table: Dict, capacity: int) -> None:
    table.index, table.mask = Halves(0), 0
    if capacity > MOST_UNINDEXED:
        slots = 1 << (64 - leading_zeros(2 * capacity - 1))
        table.index, table.mask = Halves(allocate_leaf(4 * slots)), slots - 1
        memset(table.index, 0, 4 * slots)
    for number in range(table.used):
        note_in_index(table, entry_at(table, number).hash, number)
