"""Copies the script's objects into the arenas. Long text stays where it is."""

from types import CellType

from runner.managed.runtime import capi
from runner.managed.runtime.arenas import Label, arenas, label_of, place_in, remember, settle
from runner.managed.runtime.capi import (
    Py_DecRef,
    PyCell,
    PyDict,
    PyDictKeys,
    PyFloat,
    PyList,
    PyObject,
    PySet,
    PySized,
    PyText,
)
from runner.managed.runtime.control import halt, poll, refuse, request
from runner.managed.runtime.exact_decimals import ExactDecimal, read_decimal_object
from runner.managed.runtime.finding import entry_at, make_index
from runner.managed.runtime.hashing import hash_of
from runner.managed.runtime.instances import put_field
from runner.managed.runtime.layout import (
    BOXED_HEAD,
    CELL,
    CELL_HEAD,
    CLASS,
    DICT,
    DICT_HEAD,
    FROZEN_HEAD,
    INCOMPLETE,
    INSTANCE,
    ITERATOR,
    LAZY,
    LIST,
    LIST_HEAD,
    MISSING,
    NONE,
    OPAQUE,
    PURE,
    SET,
    SET_HEAD,
    STR_HEAD,
    TUPLE,
    TUPLE_HEAD,
    Big,
    Boxed,
    Cell,
    Class,
    Dict,
    Entry,
    Object,
    Opaque,
    Sequence,
    Set,
    Text,
    class_in,
    encoded,
    head_for,
    is_flonum,
    is_small,
    kind_of,
    set_extra,
    untag,
)
from runner.managed.runtime.libc import memcpy, memset
from runner.managed.runtime.scalars import (
    constant_for,
    held,
    int_from,
    made,
    real_class,
    tuple_items,
    view_text,
)
from runner.managed.runtime.sequences import MOST_ITEMS
from runner.managed.runtime.sets import REMOVED, SLOT
from runner.managed.runtime.state import (
    DICT_LIKE,
    HAS_DICT,
    LIST_LIKE,
    classes,
    origin,
    state,
    traits_of,
)
from runner.managed.runtime.strings import ascii_character, copy_bytes, shift_of
from runner.managed.runtime.subset import WORD, Bytes, Value, Words, inline, scratch, size_of
from runner.managed.runtime.vocabulary import CLASSES, MODULE_KEY, Halt, Request, helper, number_of

_SHORT_TEXT = 24
BY_CLASS = -1
"""The host's answer in place of a head, if an object's class says it all."""


def settle_sequence(object_: PyObject, head: int) -> Value:
    size = PySized(object_).size
    if size > MOST_ITEMS:
        halt(Halt.MEMORY, 0)
    bytes_ = size_of(Sequence) + size * WORD
    sequence = Sequence(settle(object_, head | size << 32, bytes_, head == LIST_HEAD))
    sequence.size, sequence.items = size, Words(sequence + size_of(Sequence))
    return sequence


def settle_text(object_: PyText) -> Text:
    """Short text is copied, since a key is then compared with one miss of the cache less."""
    room = object_.size + WORD - 1 & -WORD if object_.size <= _SHORT_TEXT else 0
    text = Text(settle(object_, 0, size_of(Text) + room, False))
    view_text(text, object_)
    if room and not shift_of(text):
        copy_bytes(text + size_of(Text), text.data, text.size)
        text.data = Bytes(text + size_of(Text))
    return text


def settle_dict(object_: PyObject, head: int) -> Value:
    size = size_of(Dict) + capi.PyDict_Size(object_) * size_of(Entry)
    table = settle(object_, head, size, True)
    memset(table + WORD, 0, size - WORD)
    return table


@inline
def is_namespace(table: PyObject) -> bool:
    """A module's dict, whose entries compiled code keeps as words."""
    return (
        table.references > 1 and capi.PyDict_GetItem(table, state.helpers[helper(MODULE_KEY)]) != 0
    )


def note_infinity(object_: PyObject) -> None:
    """Scripts ask whether a distance `is INF`, so the most shared infinity is given back."""
    if not state.infinity or object_.references > PyObject(state.infinity).references:
        Py_DecRef(state.infinity)
        state.infinity = held(object_)


@inline
def is_barred(object_: PyObject) -> bool:
    for at in range(state.barred_count):
        if state.barred[at] == object_:
            return True
    return False


def imported(object_: PyObject) -> Value:
    class_ = object_.type
    if class_ == real_class(number_of(float)):
        number = PyFloat(object_).number
        if number == float("inf"):
            note_infinity(object_)
        if is_flonum(encoded(number)) and number == number:
            return encoded(number)
    elif class_ == real_class(number_of(int)):
        if is_small(whole := int_from(object_)):
            return whole
    elif object_ == state.missing:
        return MISSING
    elif constant := constant_for(object_):
        return constant
    if object_.references > 1 and (seen := place_in(arenas.seen, arenas.seen_mask, object_)[1]):
        return seen
    if class_ == real_class(number_of(list)):
        return described(object_) if is_barred(object_) else settle_sequence(object_, LIST_HEAD)
    if class_ == real_class(number_of(tuple)):
        return settle_sequence(object_, TUPLE_HEAD)
    if class_ in (real_class(number_of(str)), real_class(number_of(bytes))):
        text = settle_text(PyText(object_))
        if text.size == 1 and text.head == STR_HEAD and object_.references > 2:
            return remember(object_, ascii_character(text.data[0]))
        return text
    if class_ == real_class(number_of(dict)) and not is_namespace(object_):
        return settle_dict(object_, DICT_HEAD)
    if class_ in (real_class(number_of(set)), real_class(number_of(frozenset))):
        is_set = class_ == real_class(number_of(set))
        size = size_of(Set) + (PySet(object_).mask + 1) * SLOT
        return settle(object_, SET_HEAD if is_set else FROZEN_HEAD, size, is_set)
    if class_ == real_class(number_of(float)):
        box = Boxed(settle(object_, BOXED_HEAD, size_of(Boxed), False))
        box.number = PyFloat(object_).number
        return box
    if class_ == real_class(number_of(int)):
        big = Big(int_from(object_))
        size = size_of(Big) + big.size * WORD
        return memcpy(settle(object_, 0, size, False), big, size)
    if class_ == real_class(number_of(CellType)):
        return settle(object_, CELL_HEAD, size_of(Cell), True)
    return described(object_)


def described(object_: PyObject) -> Value:
    """The host answers with a head and the parts. It is asked once for a class of plain things."""
    head, parts = place_in(arenas.seen, arenas.seen_mask, object_.type + 1)[1], 0
    if not head:
        answer = request(Request.DESCRIBE, object_, 0, 0)
        sort, parts = untag(int_from(tuple_items(answer)[0])), held(tuple_items(answer)[1])
        Py_DecRef(answer)
        head = sort
        if sort == BY_CLASS:
            head = remember(object_.type + 1, untag(int_from(tuple_items(parts)[0])))
            Py_DecRef(parts)
            parts = 0
        if head >> 16 & 0xFFFF >= len(CLASSES):
            imported(PyObject(traits_of(head >> 16 & 0xFFFF).real))
    exact = ExactDecimal(scratch(size_of(ExactDecimal) // WORD))
    is_decimal = object_.type == state.decimal_class and head & 0xFF == INSTANCE
    if is_decimal and not read_decimal_object(object_, exact):
        head = head_for(OPAQUE) | PURE
    kind = head & 0xFF
    if kind == OPAQUE:
        value = settle(object_, head, size_of(Opaque), False)
        Opaque(value).object = object_
    elif is_decimal:
        value = settle(object_, head | 2 << 32, size_of(ExactDecimal), not is_small(exact.units))
        ExactDecimal(value).units, ExactDecimal(value).exponent = exact.units, exact.exponent
    elif kind == TUPLE:
        value = settle_sequence(object_, head)
    elif kind == DICT:
        value = settle_dict(object_, head)
    else:
        fields = PySized(parts).size if parts else traits_of(head >> 16).fields
        is_mutable = kind in (INSTANCE, ITERATOR, LAZY)
        value = settle(object_, head, WORD + fields * WORD, is_mutable)
        memset(value + WORD, 0, fields * WORD)
        if parts:
            set_extra(value, fields)
    label_of(value).parts = parts
    return value


def fill_dict(table: Dict, object_: int, parts: int) -> None:
    """The parts of an `OrderedDict` include a dict in its order."""
    table.entries, found = Entry(table + size_of(Dict)), scratch(3)
    table.factory = imported(PyObject(tuple_items(parts)[0])) if parts else NONE
    source, found[0] = tuple_items(parts)[1] if parts else object_, 0
    end = label_of(table) + label_of(table).size
    while capi.PyDict_Next(source, found, found + WORD, found + 2 * WORD):
        entry = entry_at(table, table.used)
        if entry == end:  # `sys.modules` grows when the host loads a stand-in.
            halt(Halt.CHANGED, 0)
        entry.key = imported(PyObject(found[1]))
        entry.hash = stored_hash(PyDict(source).keys, found[0] - 1, entry.key)
        entry.value = imported(PyObject(found[2]))
        table.size = table.used = table.used + 1
        poll()
    make_index(table, table.used)


@inline
def stored_hash(keys: PyDictKeys, number: int, key: Value) -> int:
    """CPython keeps no hashes in a dict whose keys are all strings."""
    if keys.sizes >> 16 & 0xFF:
        return hash_of(key)
    return Words(keys + size_of(PyDictKeys) + (1 << (keys.sizes >> 8 & 0xFF)))[3 * number]


def fill_set(members: Set, object_: PySet) -> None:
    members.size, members.fill, members.mask = object_.used, object_.fill, object_.mask
    members.table, members.finger, members.hash = Words(members + size_of(Set)), object_.finger, -1
    for number in range(members.mask + 1):
        key, hashed = PyObject(object_.table[2 * number]), object_.table[2 * number + 1]
        members.table[2 * number] = imported(key) if key and hashed != REMOVED else MISSING
        members.table[2 * number + 1] = hashed


def fill_instance(instance: Value, object_: int) -> None:
    traits = traits_of(class_in(instance))
    if traits.weak_offset and Words(object_ + traits.weak_offset)[0]:
        state.culprit = class_in(instance)
        halt(Halt.FRAGILE, 0)
    if traits.flags & (LIST_LIKE | DICT_LIKE):
        contents = (
            settle_dict(PyObject(object_), DICT_HEAD)
            if traits.flags & DICT_LIKE
            else settle_sequence(PyObject(object_), LIST_HEAD)
        )
        put_field(remember(object_, instance), WORD, contents)
    for field in range(traits.fields):
        offset = traits.slot_offsets[field]
        if offset and (slot := PyObject(Words(object_ + offset)[0])):
            put_field(instance, WORD + field * WORD, imported(slot))
    if not traits.flags & HAS_DICT:
        return
    attributes, found = PyObject(made(capi.PyObject_GenericGetDict(object_, 0))), scratch(3)
    Py_DecRef(attributes)
    if attributes.references > 1:  # Something else may change its attributes through the dict.
        state.culprit = class_in(instance)
        halt(Halt.FRAGILE, 0)
    found[0] = 0
    while capi.PyDict_Next(attributes, found, found + WORD, found + 2 * WORD):
        if not (number := capi.PyDict_GetItem(traits.field_numbers, found[1])):
            Object(instance).head |= INCOMPLETE
        elif (field := untag(int_from(number))) >= 0:
            put_field(instance, WORD + field * WORD, imported(PyObject(found[2])))
        else:
            state.culprit = class_in(instance)
            halt(Halt.UNCOMPILED, 0)


def fill(value: Value) -> None:
    kind, object_, parts = kind_of(value), origin(value), label_of(value).parts
    if kind in (LIST, TUPLE):
        source, items = (
            PyList(object_).items if kind == LIST else tuple_items(object_),
            Sequence(value).items,
        )
        for at in range(Sequence(value).size):
            items[at] = imported(PyObject(source[at]))
            poll()
    elif kind == DICT:
        fill_dict(Dict(value), object_, parts)
    elif kind == SET:
        fill_set(Set(value), PySet(object_))
    elif kind == CELL:
        content = PyObject(PyCell(object_).content)
        Cell(value).content = imported(content) if content else MISSING
    elif kind == INSTANCE and not parts:
        fill_instance(value, object_)
    elif parts and kind != OPAQUE:
        for at in range(PySized(parts).size):
            Words(value)[at + 1] = imported(PyObject(tuple_items(parts)[at]))
        if kind == CLASS:
            classes[untag(Class(value).number)] = value


def import_all(root: PyObject) -> Value:
    value = imported(root)
    while arenas.mutable_done < arenas.mutable_end or arenas.fixed_done < arenas.fixed_end:
        while arenas.fixed_done < arenas.fixed_end:
            fill(arenas.fixed_done + size_of(Label))
            arenas.fixed_done += Label(arenas.fixed_done).size
            poll()
        while arenas.mutable_done < arenas.mutable_end:
            fill(arenas.mutable_done + size_of(Label))
            arenas.mutable_done += Label(arenas.mutable_done).size
            poll()
    return value


def check_keys() -> None:
    """A key may have changed since it was stored. Its own method tells, once all is there."""
    label = Label(state.arenas)
    while label < arenas.mutable_end:
        table = Dict(label + size_of(Label))
        for number in range(table.used if kind_of(table) == DICT else 0):
            entry = entry_at(table, number)
            if not is_small(entry.key) and hash_of(entry.key) != entry.hash:
                refuse(entry.key)
        label = Label(label + label.size)
