"""Fills the Python objects that an export has prepared, and changes the script's own.

The host does that for those that it converts. Last come the dicts whose keys may compare by their
own methods, since those read the rest.
"""

from runner.managed.runtime import capi
from runner.managed.runtime.capi import Py_DecRef, PyDict, PyDictKeys, PyList, PySet
from runner.managed.runtime.exporting import (
    TO_BE_CLEARED,
    check,
    exported,
    has_contents,
    has_run_out,
    is_converted,
    may_change,
    old_entry,
    queue,
    tell_host,
)
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.heap import exported_as
from runner.managed.runtime.instances import MOST_FIELDS, fields_in_order
from runner.managed.runtime.layout import (
    CELL,
    DICT,
    INSTANCE,
    ITERATOR,
    LAZY,
    LIST,
    MISSING,
    NONE,
    SET,
    STR,
    TUPLE,
    Cell,
    Dict,
    Lazy,
    Sequence,
    Set,
    class_in,
    kind_of,
)
from runner.managed.runtime.scalars import lay_out, tuple_items
from runner.managed.runtime.sets import slot_at
from runner.managed.runtime.state import is_imported, origin, shadow, state, traits_of
from runner.managed.runtime.subset import (
    Value,
    Words,
    inline,
    prefetch,
    scratch,
    shift_down,
    size_of,
)
from runner.managed.runtime.vocabulary import Request, number_of

_LOOK_AHEAD = 4


def write_list(list_: Sequence, target: PyList) -> None:
    old, count = Words(list_ + shadow() + size_of(Sequence)), Sequence(list_ + shadow()).size
    for at in range(min(count, list_.size)):
        if list_.items[at] != old[at]:
            before, target.items[at] = target.items[at], exported(list_.items[at])
            Py_DecRef(before)
    capi.PyList_SetSlice(target, list_.size, count, 0)
    for at in range(count, list_.size):
        item = exported(list_.items[at])
        capi.PyList_Append(target, item)
        Py_DecRef(item)


def write_new_sequence(sequence: Sequence, target: int) -> None:
    """CPython's collector would forget a tuple of numbers and text after its first look."""
    items = PyList(target).items if kind_of(sequence) == LIST else tuple_items(target)
    is_atomic = class_in(sequence) == number_of(tuple) and sequence.size > 0
    for at in range(sequence.size):
        items[at] = exported(sequence.items[at])
        is_atomic = is_atomic and kind_of(sequence.items[at]) in (0, STR)
    if is_atomic:
        capi.PyObject_GC_UnTrack(target)


def write_instance(instance: Value, target: int) -> None:
    order, names = scratch(MOST_FIELDS), traits_of(class_in(instance)).field_names
    for at in range(int(has_contents(instance)), fields_in_order(instance, order)):
        value = Words(instance)[order[at] + 1]
        if not is_imported(instance) or value != Words(instance + shadow())[order[at] + 1]:
            object_ = exported(value)
            check(capi.PyObject_GenericSetAttr(target, tuple_items(names)[order[at]], object_))
            Py_DecRef(object_)


def write(value: Value, target: int) -> None:
    kind = kind_of(value)
    if kind == LIST and is_imported(value):
        write_list(Sequence(value), PyList(target))
    elif kind in (LIST, TUPLE):
        write_new_sequence(Sequence(value), target)
    elif kind == SET:
        if is_imported(value):
            capi.PySet_Clear(target)
        lay_out(PySet(target), Set(value))
        for number in range(Set(value).mask + 1):
            if key := slot_at(Set(value), number)[0]:
                PySet(target).table[2 * number] = exported(key)
    elif kind == CELL:
        content = exported(Cell(value).content) if Cell(value).content else 0
        capi.PyCell_Set(target, content)
        Py_DecRef(content)
    elif kind == INSTANCE and not is_converted(value):
        write_instance(value, target)


def put_entry(target: int, key: Value, value: Value) -> None:
    """Remove the key if the value is missing."""
    name, item = exported(key), exported(value)
    check(
        capi.PyObject_SetItem(target, name, item) if value else capi.PyObject_DelItem(target, name)
    )
    Py_DecRef(name)
    Py_DecRef(item)


@inline
def prefetch_slots(keys: PyDictKeys, hashed: int) -> None:
    """The first two that CPython will try for a key. Each would be a miss in a large dict."""
    bits, index = keys.sizes & 0xFF, keys + size_of(PyDictKeys)
    mask, width = (1 << bits) - 1, (keys.sizes >> 8 & 0xFF) - bits
    prefetch(index + ((hashed & mask) << width))
    prefetch(index + (((hashed & mask) * 5 + shift_down(hashed, 5) + 1 & mask) << width))


def write_dict(table: Dict, target: int) -> None:
    """The keys that have stayed come first, in their old order."""
    number = table.first
    if is_imported(table) and Dict(table + shadow()).used == TO_BE_CLEARED:
        capi.PyDict_Clear(target)
    for at in range(Dict(table + shadow()).used if is_imported(table) else 0):
        old = old_entry(table, at)
        while number < table.used and not entry_at(table, number).key:
            number += 1
        if number == table.used or entry_at(table, number).key != old.key:
            put_entry(target, old.key, MISSING)
            continue
        if entry_at(table, number).value != old.value:
            put_entry(target, old.key, entry_at(table, number).value)
        number += 1
    for at in range(number, table.used):
        if at + _LOOK_AHEAD < table.used:
            prefetch_slots(PyDict(target).keys, entry_at(table, at + _LOOK_AHEAD).hash)
        if entry_at(table, at).key:
            put_entry(target, entry_at(table, at).key, entry_at(table, at).value)
    if not is_imported(table) and table.factory != NONE:
        Words(target + dict.__basicsize__)[0] = exported(table.factory)


@inline
def target_of(value: Value) -> int:
    return origin(value) if is_imported(value) else exported_as(value)[0]


def has_instance_keys(table: Dict) -> bool:
    for number in range(table.first, table.used if state.has_keyed_instance else 0):
        key = entry_at(table, number).key
        if key and kind_of(key) in (INSTANCE, TUPLE, SET):
            return True
    return False


def restore_converted() -> None:
    for at in range(queue.count):
        value = queue.values[at]
        is_used_up = kind_of(value) == LAZY and has_run_out(Lazy(value).running)
        is_moved = kind_of(value) == ITERATOR and is_imported(value)
        is_coded = kind_of(value) == INSTANCE and is_converted(value) and may_change(value)
        if is_used_up or is_moved or is_coded:
            Py_DecRef(tell_host(Request.RESTORE, value, target_of(value)))


def finish_export() -> None:
    for at in range(queue.count):
        write(queue.values[at], target_of(queue.values[at]))
    for at in range(queue.count):
        if kind_of(value := queue.values[at]) == DICT and not has_instance_keys(Dict(value)):
            write_dict(Dict(value), target_of(value))
    restore_converted()
    has_waited = False
    for at in range(queue.count - 1, -1, -1):
        if kind_of(value := queue.values[at]) == DICT and has_instance_keys(Dict(value)):
            write_dict(Dict(value), target_of(value))
            has_waited = True
    if has_waited:
        restore_converted()
