"""Finds what has changed, and makes an empty Python object for each new one that it leads to.

This is the only step of an export that can halt. `writing` does the rest.
"""

from collections import OrderedDict

from runner.managed.runtime import capi
from runner.managed.runtime.arenas import Label, arenas
from runner.managed.runtime.capi import Py_DecRef
from runner.managed.runtime.control import ascend, descend, halt, halt_over, request
from runner.managed.runtime.exact_decimals import decimal_object
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.hashing import hash_of
from runner.managed.runtime.heap import GRAIN, exported_as, give_back, heap_bytes, reserve
from runner.managed.runtime.layout import (
    BYTES,
    CELL,
    DICT,
    FINISHED,
    FUNCTION,
    GENERATOR,
    INSTANCE,
    ITERATOR,
    LAZY,
    LIST,
    METHOD,
    NONE,
    OPAQUE,
    RANGE,
    SET,
    SLICE,
    SPENT,
    TRANSIENT,
    TRUE,
    TUPLE,
    Dict,
    Entry,
    Generator,
    Iterator,
    Lazy,
    Object,
    Opaque,
    Sequence,
    Set,
    class_in,
    extra_of,
    float_in,
    is_flonum,
    is_kind,
    is_object,
    is_small,
    kind_of,
    untag,
)
from runner.managed.runtime.libc import memcmp
from runner.managed.runtime.scalars import (
    empty_set_like,
    held,
    made,
    real_class,
    scalar_object,
    tuple_items,
)
from runner.managed.runtime.sets import resize, slot_at
from runner.managed.runtime.state import (
    CODED,
    DICT_LIKE,
    EXCEPTION,
    LIST_LIKE,
    NAMESPACE,
    UNCHANGING,
    flags_of,
    is_imported,
    origin,
    shadow,
    state,
    traits_of,
)
from runner.managed.runtime.subset import (
    WORD,
    Struct,
    Value,
    Words,
    below,
    inline,
    jump,
    size_of,
    static,
)
from runner.managed.runtime.vocabulary import Halt, Request, number_of

TO_BE_CLEARED = -1
PENDING = 1
"""In place of the Python object for a plain value, until all of those are known."""
_NOT_PLAIN = CODED | EXCEPTION | LIST_LIKE | DICT_LIKE
_BYTES_TO_SCAN = 1024
_NEW_SLOT = 65
"""`Py_tp_new`."""


class Queue(Struct):
    values: Words
    count: int
    dying: Words
    """Imported objects that need not be changed, unless something that lasts leads to them."""
    dying_count: int


queue = static(Queue)


def enqueue(value: Value) -> None:
    queue.values[queue.count] = value
    queue.count += 1


def empty_queue() -> None:
    for at in range(queue.count):
        if not is_imported(value := queue.values[at]):
            Py_DecRef(exported_as(value)[0] & ~PENDING)
            exported_as(value)[0] = 0
    give_back(queue.values, queue.count * WORD)
    queue.count = 0


@inline
def is_converted(value: Value) -> bool:
    kind = kind_of(value)
    return kind >= GENERATOR or (kind == INSTANCE and flags_of(value) & CODED != 0)


@inline
def may_change(coded: Value) -> bool:
    return not flags_of(coded) & UNCHANGING


def field_count(value: Value) -> int:
    kind = kind_of(value)
    if kind == INSTANCE:
        return traits_of(class_in(value)).fields
    if kind == FUNCTION:
        return extra_of(value)
    return 3 if kind in (RANGE, SLICE) else 2 if kind in (METHOD, ITERATOR) else 1


def exported(value: Value) -> int:
    if not value:
        return held(state.missing)
    if is_object(value) and is_imported(value):
        return held(origin(value))
    if is_object(value) and below(value - state.heap, state.region):
        return held(shell_of(value))
    return scalar_object(value)


def shell_of(value: Value) -> int:
    if exported_as(value)[0] == PENDING:
        shell = shell_for(value)
        exported_as(value)[0] = shell
    return exported_as(value)[0]


def make_pending_shells() -> None:
    """In the order of their addresses, which is about that in which Python would have made them.

    The script and its collector then find them as close together as they would have been.
    """
    kept, count = 0, queue.count
    if count * _BYTES_TO_SCAN > heap_bytes():
        for at in range(count):
            value = queue.values[at]
            if is_imported(value) or exported_as(value)[0] != PENDING:
                queue.values[kept], kept = value, kept + 1
        queue.count = kept
        for value in range(state.heap, state.heap + heap_bytes(), GRAIN):
            if exported_as(value)[0] == PENDING:
                enqueue(value)
    for at in range(kept, count):
        if not is_imported(queue.values[at]):
            shell_of(queue.values[at])


def fields_as_tuple(value: Value) -> int:
    fields = made(capi.PyTuple_New(field_count(value)))
    for at in range(field_count(value)):
        tuple_items(fields)[at] = exported(Words(value)[at + 1])
    return fields


def tell_host(what: int, value: Value, target: int) -> int:
    head, fields = capi.PyLong_FromLongLong(Object(value).head), fields_as_tuple(value)
    answer = request(what, head, fields, target)
    Py_DecRef(head)
    Py_DecRef(fields)
    return answer


def visit(value: Value) -> None:
    if not is_object(value):
        # Two names for a NaN may or may not be one object, and `in` can tell.
        if is_flonum(value) and float_in(value) != float_in(value):
            halt_over(Halt.UNEXPORTABLE, value, 0)
    elif below(value - state.heap, state.region):
        if not exported_as(value)[0]:
            kind = kind_of(value)
            is_plain = kind == INSTANCE and not flags_of(value) & _NOT_PLAIN
            object_ = PENDING if kind <= BYTES or is_plain else shell_for(value)
            exported_as(value)[0] = object_
            enqueue(value)
    elif queue.dying_count and is_imported(value):
        for at in range(queue.dying_count):
            if queue.dying[at] == origin(value):
                queue.dying[at] = 0
                enqueue(value)


def shell_for(value: Value) -> int:
    if scalar := scalar_object(value):
        return scalar
    kind, class_ = kind_of(value), real_class(class_in(value))
    if kind == LIST:
        return made(capi.PyList_New(Sequence(value).size))
    if kind == TUPLE:
        size, is_plain = Sequence(value).size, class_in(value) == number_of(tuple)
        return made(capi.PyTuple_New(size) if is_plain else capi.PyType_GenericAlloc(class_, size))
    if kind == SET:
        return empty_set_like(Set(value))
    if kind == CELL:
        return made(capi.PyCell_New(0))
    if kind == OPAQUE and not Object(value).head & TRANSIENT:
        return held(Opaque(value).object)
    if kind == DICT or (kind == INSTANCE and not flags_of(value) & (CODED | EXCEPTION)):
        nothing = made(capi.PyTuple_New(0))
        is_builtin = kind == DICT or flags_of(value) & (LIST_LIKE | DICT_LIKE | NAMESPACE) != 0
        base = class_ if is_builtin else real_class(number_of(object))
        shell = jump(capi.PyType_GetSlot(base, _NEW_SLOT), class_, nothing, 0, 0, 0, 0)
        Py_DecRef(nothing)
        if has_contents(value):
            share_shell(Words(value)[1], made(shell))
        return made(shell)
    if kind == INSTANCE and (number := decimal_object(value)):
        return number
    if not is_converted(value) or (kind == GENERATOR and Generator(value).point != FINISHED):
        halt_over(Halt.UNEXPORTABLE, value, 0)
    if kind == GENERATOR:  # Its function takes the place of its code, as its one field.
        Generator(value).code = Generator(value).function
    depth = descend(8)
    visit_parts(value)
    ascend(depth)
    shell = tell_host(Request.MAKE, value, 0)
    if shell == state.constants[NONE // WORD]:
        Py_DecRef(shell)
        halt_over(Halt.UNEXPORTABLE, value, 0)
    return shell


@inline
def has_contents(value: Value) -> bool:
    return flags_of(value) & (LIST_LIKE | DICT_LIKE) != 0


def check(status: int) -> None:
    if status < 0:
        halt(Halt.HOST, 0)


def share_shell(contents: Value, shell: int) -> None:
    """A subclass's instance and its contents become one object."""
    if exported_as(contents)[0]:
        halt_over(Halt.UNEXPORTABLE, contents, 0)
    exported_as(contents)[0] = held(shell)
    enqueue(contents)
    if kind_of(contents) == LIST:
        blanks = made(capi.PyList_New(Sequence(contents).size))
        check(capi.PyList_SetSlice(shell, 0, 0, blanks))
        Py_DecRef(blanks)


def has_run_out(iterator: Value) -> bool:
    if is_kind(iterator, GENERATOR):
        return Generator(iterator).point in (FINISHED, SPENT)
    return is_kind(iterator, ITERATOR) and Iterator(iterator).source == NONE


def visit_parts(value: Value) -> None:
    kind = kind_of(value)
    if kind in (LIST, TUPLE):
        for at in range(Sequence(value).size):
            if not is_small(Sequence(value).items[at]):
                visit(Sequence(value).items[at])
    elif kind == DICT:
        if is_imported(value):
            check_old_keys(Dict(value))
        visit(Dict(value).factory)
        for number in range(Dict(value).first, Dict(value).used):
            entry = entry_at(Dict(value), number)
            if entry.key:
                visit(entry.key)
                visit(entry.value)
                has_moved(entry.key, entry.hash)
    elif kind == SET:
        for number in range(Set(value).mask + 1):
            visit(slot_at(Set(value), number)[0])
    elif kind == ITERATOR and is_imported(value):
        source = Iterator(value).source
        if is_kind(source, LIST) and untag(Iterator(value).position) > Sequence(source).size:
            halt_over(Halt.UNEXPORTABLE, value, 0)
    elif kind == LAZY:
        owner = Lazy(value).is_loops_own
        is_forgotten = owner == NONE or (state.has_ended != 0 and owner == TRUE)
        if not (is_forgotten or has_run_out(Lazy(value).running)):
            halt_over(Halt.UNEXPORTABLE, value, 0)
    elif kind in (INSTANCE, CELL) or kind >= GENERATOR:
        for at in range(field_count(value)):
            visit(Words(value)[at + 1])


@inline
def old_entry(table: Dict, number: int) -> Entry:
    return Entry(table + shadow() + size_of(Dict) + number * size_of(Entry))


def check_old_keys(table: Dict) -> None:
    """A key that has been taken out and changed can no longer be found in the script's dict."""
    old = Dict(table + shadow())
    for number in range(old.used if state.has_keyed_instance else 0):
        if hash_of(old_entry(table, number).key) != old_entry(table, number).hash:
            if class_in(table) == number_of(OrderedDict):
                halt_over(Halt.UNEXPORTABLE, table, 0)
            old.used = TO_BE_CLEARED
            return


def has_moved(key: Value, hashed: int) -> bool:
    """Whether a key's hash comes from its address. A key that has changed otherwise halts."""
    if not (state.has_keyed_instance and kind_of(key) in (INSTANCE, FUNCTION, TUPLE)):
        return False
    state.has_hashed_address = 0
    if hash_of(key) != hashed and not state.has_hashed_address:
        halt_over(Halt.UNEXPORTABLE, key, 0)
    return state.has_hashed_address != 0


def rehash(members: Set) -> None:
    any_moved = False
    for number in range(members.mask + 1):
        slot = slot_at(members, number)
        if slot[0] and has_moved(slot[0], slot[1]):
            slot[1], any_moved = hash_of(slot[0]), True
    if any_moved:
        members.fill += 1  # or a small table would be left as it is
        resize(members, members.mask)


def enqueue_changed() -> None:
    label = Label(state.arenas)
    while label < arenas.mutable_end:
        value, is_dying = label + size_of(Label), False
        has_changed = memcmp(value, value + shadow(), label.size - size_of(Label)) != 0
        for at in range(queue.dying_count):
            is_dying = is_dying or queue.dying[at] == label.origin
        for at in range(state.steady_count if has_changed and not state.has_ended else 0):
            # The loop's own iterator could not find its place again.
            if state.steady[at] == label.origin and (kind_of(value) == SET or Dict(value).version):
                halt_over(Halt.UNEXPORTABLE, value, 0)
        is_coded = kind_of(value) == INSTANCE and label.parts != 0 and may_change(value)
        if (has_changed or is_coded) and not is_dying:
            enqueue(value)
        label = Label(label + label.size)


def prepare_export(only: Value) -> None:
    """Of `only` this imported object, if there is one."""
    if not queue.values:
        queue.values = Words(reserve(state.region))
    if only:
        enqueue(only)
    else:
        enqueue_changed()
    at = 0
    while at < queue.count:
        visit_parts(queue.values[at])
        at += 1
    make_pending_shells()
    for at in range(queue.count):
        if kind_of(queue.values[at]) == SET:
            rehash(Set(queue.values[at]))
