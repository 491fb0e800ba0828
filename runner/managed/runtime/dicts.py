"""Dicts, and the three classes of `collections` that are laid out as they are."""

from collections import Counter, defaultdict

from runner.managed.marks import stands_for
from runner.managed.runtime.control import halt, refuse
from runner.managed.runtime.finding import (
    MOST_UNINDEXED,
    entry_at,
    entry_for,
    find,
    make_index,
    note_change,
    note_in_index,
)
from runner.managed.runtime.forward import call, fail
from runner.managed.runtime.heap import allocate, new_record
from runner.managed.runtime.layout import (
    DICT,
    DICT_HEAD,
    MISSING,
    NONE,
    VIEW,
    Class,
    Dict,
    Entry,
    Wrapping,
    class_in,
    head_for,
    is_kind,
    is_object,
    tag,
    untag,
)
from runner.managed.runtime.libc import memcpy
from runner.managed.runtime.sequences import MOST_ITEMS, new_list, pair
from runner.managed.runtime.state import classes, state, traits_of
from runner.managed.runtime.subset import (
    Halves,
    Value,
    Words,
    inline,
    leading_zeros,
    size_of,
)
from runner.managed.runtime.vocabulary import ITEMS, KEYS, VALUES, Halt, number_of


@inline
def is_plain(value: Value) -> bool:
    """Whether it is a `dict`, and of no class that derives from that."""
    return is_object(value) and Dict(value).head == DICT_HEAD


def new_dict(head: int, room: int) -> Dict:
    table = Dict(allocate(size_of(Dict) + room * size_of(Entry)))
    table.head, table.entries, table.room = head, Entry(table + size_of(Dict)), room
    table.factory = NONE
    if room > MOST_UNINDEXED:
        make_index(table, room)
    return table


def blank_dict(class_: Class, factory: Value) -> Value:
    table = new_dict(traits_of(untag(class_.number)).head, 2)
    table.factory = factory
    return table


def regrow(table: Dict, capacity: int) -> None:
    if capacity > MOST_ITEMS:
        halt(Halt.MEMORY, 0)
    entries, kept = Entry(allocate(capacity * size_of(Entry))), 0
    for number in range(table.first, table.used):
        old, new = entry_at(table, number), Entry(entries + kept * size_of(Entry))
        if old.key:
            new.key, new.value, new.hash = old.key, old.value, old.hash
            kept += 1
    table.entries, table.first, table.used, table.room = entries, 0, kept, capacity - kept
    make_index(table, capacity)


def add_entry(table: Dict, key: Value, value: Value, hashed: int) -> None:
    if not table.room:
        regrow(table, max(1 << (64 - leading_zeros(table.size + table.size // 2)), MOST_UNINDEXED))
    entry = entry_at(table, table.used)
    entry.key, entry.value, entry.hash = key, value, hashed
    note_in_index(table, hashed, table.used)
    table.used += 1
    table.size += 1
    table.room -= 1
    note_change(table)


def remove_entry(table: Dict, entry: Entry) -> Value:
    value = entry.value
    entry.key = entry.value = MISSING
    table.size -= 1
    note_change(table)
    while table.used > table.first and not entry_at(table, table.used - 1).key:
        table.used -= 1
    while table.first < table.used and not entry_at(table, table.first).key:
        table.first += 1
    return value


def store_hashed(table: Dict, key: Value, value: Value, hashed: int) -> None:
    if entry := find(table, key, hashed):
        entry.value = value
    else:
        add_entry(table, key, value, hashed)


def store(table: Dict, key: Value, value: Value) -> None:
    if entry := entry_for(table, key):
        entry.value = value
    else:
        add_entry(table, key, value, state.last_hash)


@inline
def look_up(table: Dict, key: Value) -> Value:
    entry = entry_for(table, key)
    return entry.value if entry else value_for_missing(table, key)


def value_for_missing(table: Dict, key: Value) -> Value:
    if class_in(table) == number_of(Counter):
        return tag(0)
    if class_in(table) != number_of(defaultdict) or table.factory == NONE:
        fail(number_of(KeyError), key)
    if table.factory == classes[number_of(int)]:
        value = tag(0)
    elif table.factory == classes[number_of(list)]:
        value = new_list()
    else:
        value = call(table.factory, Words(0), 0, MISSING)
    store(table, key, value)
    return value


@stands_for("dict.get")
def get(table: Dict, key: Value, default: Value = NONE, /) -> Value:
    entry = entry_for(table, key)
    return entry.value if entry else default


@stands_for("dict.setdefault", "collections.OrderedDict.setdefault")
def set_default(table: Dict, key: Value, default: Value = NONE, /) -> Value:
    if entry := entry_for(table, key):
        return entry.value
    add_entry(table, key, default, state.last_hash)
    return default


@stands_for("dict.pop", "collections.OrderedDict.pop")
def pop_key(table: Dict, key: Value, default: Value = MISSING, /) -> Value:
    if entry := entry_for(table, key):
        return remove_entry(table, entry)
    if not default:
        fail(number_of(KeyError), key)
    return default


def pop_end(table: Dict, last: bool) -> Value:
    if not table.size:
        fail(number_of(KeyError), MISSING)
    entry = entry_at(table, table.used - 1 if last else table.first)
    key = entry.key
    return pair(key, remove_entry(table, entry))


@stands_for("dict.popitem")
def pop_last(table: Dict, /) -> Value:
    return pop_end(table, True)


def move_to_end(table: Dict, key: Value, last: bool) -> None:
    if not (entry := entry_for(table, key)):
        fail(number_of(KeyError), key)
    if entry == entry_at(table, table.used - 1 if last else table.first):
        return
    key, hashed = entry.key, entry.hash
    add_entry(table, key, remove_entry(table, entry), hashed)
    if not last:
        moved = new_dict(DICT_HEAD, table.size)
        add_entry(moved, key, entry_at(table, table.used - 1).value, hashed)
        merge(moved, table)
        clear_dict(table)
        merge(table, moved)


@stands_for("dict.clear", "collections.OrderedDict.clear")
def clear_dict(table: Dict, /) -> None:
    table.size = table.first = table.used = table.room = table.mask = 0
    table.entries, table.index = Entry(0), Halves(0)
    note_change(table)


def merge(table: Dict, other: Dict) -> None:
    for number in range(other.first, other.used):
        entry = entry_at(other, number)
        if entry.key:
            store_hashed(table, entry.key, entry.value, entry.hash)


def merge_any(table: Dict, other: Value) -> None:
    if not is_kind(other, DICT):
        refuse(other)
    merge(table, Dict(other))


def copied_as(table: Dict, head: int) -> Dict:
    result = new_dict(head, max(table.size, 2))
    if table.size != table.used:
        merge(result, table)
        return result
    memcpy(result.entries, table.entries, table.size * size_of(Entry))
    result.size = result.used = table.size
    result.room -= table.size
    for number in range(table.size):
        note_in_index(result, entry_at(result, number).hash, number)
    return result


@stands_for("dict.copy")
def plain_copy(table: Dict, /) -> Value:
    return copied_as(table, DICT_HEAD)


@stands_for(*(f"collections.{name}.copy" for name in ("defaultdict", "Counter", "OrderedDict")))
def copy_alike(table: Dict, /) -> Value:
    result = copied_as(table, table.head)
    result.factory = table.factory
    return result


@inline
def new_view(head: int, table: Dict) -> Value:
    view = new_record(head, 1)
    view[1] = table
    return view


@inline
def table_of(source: Value) -> Dict:
    """For a dict or a view of one, which may have been poisoned since."""
    table = Wrapping(source).inner if is_kind(source, VIEW) else source
    if not is_kind(table, DICT):
        refuse(table)
    return Dict(table)


@stands_for("dict.keys", "collections.OrderedDict.keys")
def keys_of(table: Dict, /) -> Value:
    return new_view(head_for(VIEW, KEYS), table)


@stands_for("dict.values", "collections.OrderedDict.values")
def values_of(table: Dict, /) -> Value:
    return new_view(head_for(VIEW, VALUES), table)


@stands_for("dict.items", "collections.OrderedDict.items")
def items_of(table: Dict, /) -> Value:
    return new_view(head_for(VIEW, ITEMS), table)
