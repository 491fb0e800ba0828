"""Asking CPython about plain data, with functions that have no side effects.

It gets copies, so a halt still leaves the script's values as they were.
"""

from collections import Counter, defaultdict
from operator import getitem
from typing import NoReturn

from runner.managed.runtime import capi
from runner.managed.runtime.capi import (
    Py_DecRef,
    PyBuiltin,
    PyFloat,
    PyList,
    PyMoment,
    PyObject,
    PySet,
    PySized,
    PyText,
)
from runner.managed.runtime.control import (
    ascend,
    descend,
    halt,
    now,
    object_in,
    refuse,
    request,
    throw,
)
from runner.managed.runtime.dicts import new_dict, store
from runner.managed.runtime.exact_decimals import decimal_object, new_decimal, read_decimal_object
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.heap import from_float, new_handle, new_record
from runner.managed.runtime.layout import (
    BIG,
    BOXED,
    BYTES,
    CLASS,
    DICT,
    DICT_HEAD,
    FALSE,
    INSTANCE,
    ITERATOR,
    LIST,
    LIST_HEAD,
    MISSING,
    NONE,
    NOT_IMPLEMENTED,
    OPAQUE,
    PURE,
    RANGE,
    SET,
    SLICE,
    STR,
    STR_HEAD,
    TRANSIENT,
    TRUE,
    TUPLE_HEAD,
    Class,
    Dict,
    Iterator,
    Object,
    Opaque,
    Sequence,
    Set,
    Text,
    class_in,
    head_for,
    is_kind,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.libc import memcpy
from runner.managed.runtime.moments import in_iso_form, moment_text
from runner.managed.runtime.scalars import (
    constant_for,
    empty_set_like,
    held,
    int_from,
    lay_out,
    made,
    real_class,
    scalar_object,
    tuple_items,
    view_text,
)
from runner.managed.runtime.sequences import copy_of, sized
from runner.managed.runtime.sets import slot_at
from runner.managed.runtime.state import (
    VALUE_LIKE,
    classes,
    flags_of,
    is_imported,
    origin,
    state,
    traits_of,
)
from runner.managed.runtime.strings import ascii_text, bytes_in, copy_bytes, new_text, same_bytes
from runner.managed.runtime.subset import (
    MOST_PARAMETERS,
    WORD,
    Bytes,
    Value,
    Words,
    inline,
    scratch,
    size_of,
    static,
)
from runner.managed.runtime.vocabulary import FROM_ISO, Halt, Request, helper, number_of, reduced

_ALL_TIMED, _SAMPLING = 1000, 17
_FIRST_PLAIN, _LAST_PLAIN = number_of(bool), number_of(dict)
"""The classes that CPython may be given."""
_REMEMBERED = 61
pure_classes = static(Words, _REMEMBERED)
naive_classes = static(Words, _REMEMBERED)
"""Those whose objects are pure if they have no zone."""


def check_plain(value: Value) -> None:
    """Halt unless CPython can be given a copy, on which it runs none of the script's code."""
    kind = kind_of(value)
    if kind == OPAQUE and not Object(value).head & PURE:
        refuse(value)
    if kind in (0, STR, BYTES, BIG, BOXED, OPAQUE, RANGE) or flags_of(value) & VALUE_LIKE:
        return
    if kind == CLASS and is_plain_class(untag(Class(value).number)):
        return
    if kind == SLICE:
        for at in range(3):
            check_plain(Words(value)[at + 1])
        return
    if kind > SET or not has_plain_class(value):
        refuse(value)
    depth = descend(8)
    if kind == DICT:
        for number in range(Dict(value).first, Dict(value).used):
            if entry_at(Dict(value), number).key:
                check_plain(entry_at(Dict(value), number).key)
                check_plain(entry_at(Dict(value), number).value)
    elif kind == SET:
        for number in range(Set(value).mask + 1):
            if key := slot_at(Set(value), number)[0]:
                check_plain(key)
    else:
        for at in range(Sequence(value).size):
            check_plain(Sequence(value).items[at])
    ascend(depth)


@inline
def is_plain_class(number: int) -> bool:
    return _FIRST_PLAIN <= number <= _LAST_PLAIN or traits_of(number).flags & VALUE_LIKE != 0


def has_plain_class(container: Value) -> bool:
    return class_in(container) <= number_of(Counter) and class_in(container) != number_of(
        defaultdict
    )


def copied(value: Value) -> int:
    if scalar := scalar_object(value):
        return scalar
    kind = kind_of(value)
    if kind == OPAQUE:
        return held(Opaque(value).object)
    if kind in (INSTANCE, CLASS):
        return held(origin(value)) if is_imported(value) else object_like(value)
    if kind in (RANGE, SLICE):
        parts = scratch(3)
        for at in range(3):
            parts[at] = copied(Words(value)[at + 1])
        return made(call_and_release(real_class(class_in(value)), parts, 3, 0, False))
    if kind == DICT:
        table = made(capi.PyObject_Vectorcall(real_class(class_in(value)), 0, 0, 0))
        for number in range(Dict(value).first, Dict(value).used):
            entry = entry_at(Dict(value), number)
            if entry.key:
                key, item = copied(entry.key), copied(entry.value)
                capi.PyObject_SetItem(table, key, item)
                Py_DecRef(key)
                Py_DecRef(item)
        return table
    if kind == SET:
        members = PySet(empty_set_like(Set(value)))
        lay_out(members, Set(value))
        for number in range(members.mask + 1):
            if key := slot_at(Set(value), number)[0]:
                members.table[2 * number] = copied(key)
        return members
    size = Sequence(value).size
    result = made(capi.PyList_New(size) if kind == LIST else capi.PyTuple_New(size))
    items = PyList(result).items if kind == LIST else tuple_items(result)
    for at in range(size):
        items[at] = copied(Sequence(value).items[at])
    return result


def object_like(value: Value) -> int:
    if number := decimal_object(value):
        return number
    fields = copied(copy_of(TUPLE_HEAD, value + WORD, traits_of(class_in(value)).fields))
    head = made(capi.PyLong_FromLongLong(Object(value).head))
    object_ = request(Request.MAKE, head, fields, 0)
    Py_DecRef(head)
    Py_DecRef(fields)
    return object_


def instance_like(object_: PyObject) -> Value:
    """`MISSING` unless the program has a stand-in for its class that is a value."""
    for number in range(state.class_count):
        traits = traits_of(number)
        if traits.real == object_.type and traits.flags & VALUE_LIKE and classes[number]:
            found = request(Request.FIELDS, object_, 0, 0)
            fields = Sequence(adopted(PyObject(found)))
            Py_DecRef(found)
            if fields == NONE:
                halt(Halt.OPAQUE, 0)
            instance = new_record(traits.head | traits.fields << 32, traits.fields)
            memcpy(instance + WORD, fields.items, traits.fields * WORD)
            return instance
    return MISSING


def adopted(object_: PyObject) -> Value:
    """A value for a result of CPython's, which nothing else can change."""
    class_ = object_.type
    if class_ == real_class(number_of(int)):
        return int_from(object_)
    if class_ == real_class(number_of(float)):
        return from_float(PyFloat(object_).number)
    if class_ in (real_class(number_of(str)), real_class(number_of(bytes))):
        view = Text(scratch(size_of(Text) // WORD))
        view_text(view, PyText(object_))
        if view.head == STR_HEAD:
            return ascii_text(view.data, view.size)
        text = new_text(view.head, view.size)
        copy_bytes(text.data, view.data, bytes_in(view))
        return text
    if constant := constant_for(object_):
        return constant
    is_list = class_ == real_class(number_of(list))
    if is_list or class_ == real_class(number_of(tuple)):
        result = sized(LIST_HEAD if is_list else TUPLE_HEAD, PySized(object_).size)
        items, depth = PyList(object_).items if is_list else tuple_items(object_), descend(1)
        for at in range(result.size):
            result.items[at] = adopted(PyObject(items[at]))
        ascend(depth)
        return result
    if class_ == real_class(number_of(dict)):
        table, found = new_dict(DICT_HEAD, capi.PyDict_Size(object_)), scratch(3)
        found[0], depth = 0, descend(1)
        while capi.PyDict_Next(object_, found, found + WORD, found + 2 * WORD):
            store(table, adopted(PyObject(found[1])), adopted(PyObject(found[2])))
        ascend(depth)
        return table
    if class_ == real_class(number_of(type)):
        for number in range(_FIRST_PLAIN, _LAST_PLAIN + 1):
            if object_ == real_class(number):  # A handle would not be identical to the class here.
                halt(Halt.IDENTITY, 0)
    if class_ == state.decimal_class:
        exact = new_decimal()
        is_exact = exact != MISSING and read_decimal_object(object_, exact)
        return exact if is_exact else new_handle(head_for(OPAQUE) | PURE, held(object_))
    place = class_ // 16 % _REMEMBERED
    if not is_known_pure(object_):
        if instance := instance_like(object_):
            return instance
        answer = request(Request.IS_PURE, object_, 0, 0)
        Py_DecRef(answer)
        if answer == state.constants[FALSE // WORD]:
            halt(Halt.OPAQUE, 0)
        if answer == state.constants[NOT_IMPLEMENTED // WORD]:  # It is an iterator of our own.
            members = request(Request.MEMBERS, object_, 0, 0)
            iterator = Iterator(new_record(head_for(ITERATOR), 2))
            iterator.source, iterator.position = adopted(PyObject(members)), tag(0)
            Py_DecRef(members)
            return iterator
        if answer == state.constants[TRUE // WORD]:
            pure_classes[place] = class_
        elif answer == state.missing:
            naive_classes[place] = class_
    return new_handle(head_for(OPAQUE) | PURE, held(object_))


@inline
def is_known_pure(object_: PyObject) -> bool:
    """A builtin method is as pure as what it is bound to."""
    if object_.type == state.builtin_class and PyBuiltin(object_).receiver:
        object_ = PyBuiltin(object_).receiver
        if object_.type in (real_class(number_of(str)), state.decimal_class):
            return True
    class_, moment = object_.type, PyMoment(object_)
    if class_ == state.datetime_class:
        return not moment.has_zone & 0xFF or moment.zone.type == state.zone_class
    place = class_ // 16 % _REMEMBERED
    is_naive = naive_classes[place] == class_ and not moment.has_zone & 0xFF
    return is_naive or pure_classes[place] == class_


def can_be_remade(value: Value) -> bool:
    """Whether it is a date, a time with no zone, a duration or a `Decimal`."""
    if not (is_kind(value, OPAQUE) and Object(value).head & PURE):
        return False
    moment = PyMoment(Opaque(value).object)
    if moment.type == state.datetime_class:
        return not moment.has_zone & 0xFF
    return moment.type in (state.date_class, state.delta_class, state.decimal_class)


def remaking_arguments(value: Value) -> Value:
    """What its class must be called with, as `pickle` has it."""
    objects = scratch(1)
    objects[0] = held(Opaque(value).object)
    recipe = made(call_and_release(state.helpers[helper(reduced)], objects, 1, 0, False))
    arguments = adopted(PyObject(tuple_items(recipe)[1]))
    Py_DecRef(recipe)
    return arguments


def call_and_release(callee: int, objects: Words, count: int, names: int, is_method: bool) -> int:
    if is_method:
        result = capi.PyObject_VectorcallMethod(callee, objects, count, names)
    else:
        result = capi.PyObject_Vectorcall(callee, objects, count, names)
    for at in range(count + (PySized(names).size if names else 0)):
        Py_DecRef(objects[at])
    Py_DecRef(names)
    return result


def answer_of(callee: int, arguments: Words, count: int, names: Value, is_method: bool) -> Value:
    total, objects = count + (Sequence(names).size if names else 0), scratch(MOST_PARAMETERS)
    if total > MOST_PARAMETERS:
        halt(Halt.ARGUMENTS, 0)
    weight = 1 if state.callouts < _ALL_TIMED else 0 if state.callouts % _SAMPLING else _SAMPLING
    began = now() if weight else 0
    for at in range(total):
        check_plain(arguments[at])
    for at in range(total):
        objects[at] = copied(arguments[at])
    result = call_and_release(callee, objects, count, copied(names) if names else 0, is_method)
    if not result:
        pass_on_error(total > 0 and is_conversion(callee, arguments[0]))
    value = adopted(PyObject(result))
    Py_DecRef(result)
    state.fuel -= 20
    state.callouts += 1
    if weight:
        state.asking += (now() - began) * weight
    return value


def is_conversion(callee: int, first: Value) -> bool:
    """Of None, a number or text, or else an item of one. Its `TypeError` is surely Python's too."""
    helpers = state.helpers
    is_simple = callee in (helpers[helper(int)], helpers[helper(float)], helpers[helper(getitem)])
    return is_simple and kind_of(first) in (0, STR)


def pass_on_error(trusts_type_error: bool) -> NoReturn:
    parts = scratch(3)
    capi.PyErr_Fetch(parts, parts + WORD, parts + 2 * WORD)
    capi.PyErr_NormalizeException(parts, parts + WORD, parts + 2 * WORD)
    Py_DecRef(parts[0])
    Py_DecRef(parts[2])
    error = new_handle(head_for(OPAQUE) | PURE | TRANSIENT, parts[1])
    if trusts_type_error and PyObject(parts[1]).type == real_class(number_of(TypeError)):
        throw(error)
    answer = request(Request.IS_PURE, parts[1], 0, 0)
    Py_DecRef(answer)
    if answer == state.constants[FALSE // WORD]:
        halt(Halt.RAISED, 0)
    throw(error)


def ask(number: int, a: Value, b: Value) -> Value:
    arguments = scratch(2)
    arguments[0], arguments[1] = a, b
    return answer_of(state.helpers[number], arguments, 2 if b else 1, MISSING, False)


def ask_about(number: int, value: Value) -> Value:
    return ask(number, value, MISSING)


def call_in_python(callee: Value, arguments: Words, count: int, names: Value) -> Value:
    if not Object(callee).head & PURE:
        refuse(callee)
    return answer_of(Opaque(callee).object, arguments, count, names, False)


def call_original(stand_in: Value, arguments: Words, count: int) -> Value:
    """Call the builtin that a function or a class stands for."""
    while count and not arguments[count - 1]:
        count -= 1
    return call_as_given(stand_in, arguments, count, MISSING)


def call_as_given(stand_in: Value, arguments: Words, count: int, names: Value) -> Value:
    return answer_of(origin(stand_in), arguments, count, names, False)


def in_python(stand_in: Value, arguments: Sequence) -> Value:
    return call_original(stand_in, arguments.items, arguments.size)


def call_method_in_python(name: int, arguments: Words, count: int, names: Value) -> Value:
    if count > 1 and not names and is_kind(arguments[0], OPAQUE):
        word = Text(Sequence(state.names).items[name])
        if word.size == WORD and (result := by_directives(word.data, arguments, count)):
            return result
    return answer_of(tuple_items(origin(state.names))[name], arguments, count, names, True)


def by_directives(method: Bytes, arguments: Words, count: int) -> Value:
    """The two methods of dates that are far slower in CPython than they need be."""
    if count == 2 and same_bytes(method, Bytes("strftime"), WORD):
        return moment_text(arguments[0], arguments[1])
    is_reading = count == 3 and same_bytes(method, Bytes("strptime"), WORD)
    if not is_reading or object_in(arguments[0]) != state.datetime_class:
        return MISSING
    given = scratch(2)
    given[0], given[1] = arguments[0], in_iso_form(arguments[1], arguments[2])
    if not given[1]:
        return MISSING
    return answer_of(state.helpers[helper(FROM_ISO)], given, 2, MISSING, True)
