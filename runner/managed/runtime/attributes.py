"""Reading and assigning attributes."""

from types import FunctionType
from typing import NoReturn

from runner.managed.runtime.capi import PyObject
from runner.managed.runtime.control import ascend, descend_through_c, halt_over, object_in, poll
from runner.managed.runtime.forward import ask, call, call_one
from runner.managed.runtime.heap import new_record
from runner.managed.runtime.instances import put_field
from runner.managed.runtime.layout import (
    BIG,
    BOXED,
    BYTES,
    CACHED_METHOD,
    CACHED_PROPERTY,
    CELL,
    CLASS,
    CLASS_METHOD,
    DICT,
    FUNCTION,
    GENERATOR,
    INSTANCE,
    METHOD,
    METHOD_HEAD,
    MISSING,
    NONE,
    OF_CLASS,
    OPAQUE,
    PROPERTY,
    RANGE,
    SET,
    STATIC_METHOD,
    STR,
    UNBOUND,
    UNSUPPORTED,
    Cell,
    Class,
    Method,
    Object,
    Property,
    Sequence,
    Text,
    Wrapping,
    class_if_object,
    class_of,
    is_kind,
    kind_of,
    untag,
)
from runner.managed.runtime.raising import fail
from runner.managed.runtime.scalars import real_class
from runner.managed.runtime.state import (
    CODED,
    EXCEPTION,
    VALUE_LIKE,
    class_member,
    classes,
    flags_of,
    member,
    state,
)
from runner.managed.runtime.subset import Shorts, Value, Words, inline, rare, scratch
from runner.managed.runtime.vocabulary import SPECIAL_NAMES, Halt, helper, number_of, special


@inline
def offset_in_row(row: Shorts, class_: int) -> int:
    return row[class_]


@inline
def field_or_other(value: Value, has_field: bool, offset: int, name: int) -> Value:
    if has_field and (found := Words(value + offset)[0]):
        return found
    return attribute(value, name)


@inline
def set_field_or_other(
    target: Value, has_field: bool, offset: int, name: int, value: Value
) -> None:
    if has_field:
        put_field(target, offset, value)
    else:
        set_attribute(target, name, value)


@inline
def sure_field(value: Value, has_field: bool, offset: int, name: int) -> Value:
    if has_field and (found := Words(value + offset)[0]):
        return found
    lack_field(value, name)


@inline
def set_sure_field(target: Value, has_field: bool, offset: int, name: int, value: Value) -> None:
    if not has_field:
        halt_over(Halt.ATTRIBUTE, target, name)
    put_field(target, offset, value)


def lack_field(value: Value, name: int) -> NoReturn:
    attribute(value, name)
    halt_over(Halt.UNCOMPILED, value, 0)


@inline
def offset_in(table: Shorts, value: Value, name: int) -> int:
    return table[name * state.class_count + class_if_object(value)]


@inline
def own_attribute(value: Value, name: int) -> Value:
    offset = offset_in(state.readable, value, name)
    return Words(value + offset)[0] if offset else MISSING


@inline
def name_of(name: int) -> Value:
    return Sequence(state.names).items[name]


@inline
def binds(found: Value) -> bool:
    return found != MISSING and is_kind(found, FUNCTION) and not Object(found).head & UNBOUND


def bound_method(function: Value, receiver: Value) -> Value:
    method = Method(new_record(METHOD_HEAD, 2))
    method.function, method.receiver = function, receiver
    return method


def container_method(value: Value, function: Value, name: int) -> Value:
    """`__contains__` or `__getitem__`, which the builtin classes do not list here."""
    has_it = name == special("__contains__") if is_kind(value, SET) else 0 < kind_of(value) <= DICT
    return bound_method(function, value) if has_it else attribute(value, name)


def attribute_or_missing(value: Value, name: int) -> Value:
    if found := own_attribute(value, name):
        return found
    kind = kind_of(value)
    is_class = kind == CLASS
    found = class_member(value, name) if is_class else member(value, name)
    if found == UNSUPPORTED or not class_of(value) or kind in (FUNCTION, METHOD, GENERATOR):
        if binds(found) and kind == GENERATOR:
            return bound_method(found, value)
        if not may_ask_about(value):
            halt_over(Halt.ATTRIBUTE, value, name)
        return ask(helper(getattr), value, name_of(name))
    if not found:
        is_whole = kind <= BYTES or (kind == INSTANCE and not flags_of(value) & (CODED | EXCEPTION))
        if not is_whole or name < len(SPECIAL_NAMES):
            halt_over(Halt.ATTRIBUTE, value, name)
        return MISSING
    sort = kind_of(found)
    if sort == OF_CLASS:
        return Wrapping(found).inner if is_class else MISSING
    if sort == CELL:
        return Cell(found).content
    if sort == STATIC_METHOD:
        return Wrapping(found).inner
    if sort == CACHED_METHOD:
        return Wrapping(found).inner if is_class else bound_method(Wrapping(found).inner, value)
    if sort == CLASS_METHOD:
        return bound_method(Wrapping(found).inner, value if is_class else classes[class_of(value)])
    if sort == OPAQUE and PyObject(object_in(found)).type == real_class(number_of(FunctionType)):
        halt_over(Halt.ATTRIBUTE, value, name)
    if is_class or not (sort in (PROPERTY, CACHED_PROPERTY) or binds(found)):
        return found
    if sort == FUNCTION:
        return bound_method(found, value)
    depth = descend_through_c(0)
    poll()
    result = call_one(Wrapping(found).inner, value)
    ascend(depth)
    if sort == CACHED_PROPERTY:
        put_field(value, offset_in(state.readable, value, name), result)
    return result


@inline
def may_ask_about(value: Value) -> bool:
    """Whether no attribute of it can change anything."""
    is_value = is_kind(value, INSTANCE) and flags_of(value) & VALUE_LIKE != 0
    return is_value or kind_of(value) in (0, STR, BYTES, BIG, BOXED, OPAQUE, RANGE)


@rare
def attribute(value: Value, name: int) -> Value:
    if found := attribute_or_missing(value, name):
        return found
    if Text(name_of(name)).data[0] == ord("_"):
        halt_over(Halt.ATTRIBUTE, value, name)  # Python may have another error for a protocol.
    fail(number_of(AttributeError), MISSING)


@rare
def set_attribute(target: Value, name: int, value: Value) -> None:
    if offset := offset_in(state.writable, target, name):
        put_field(target, offset, value)
        return
    if is_kind(target, CLASS):
        found = class_member(target, name)
        is_own = state.owned[name * state.class_count + untag(Class(target).number)] != 0
        if not (is_own and found and is_kind(found, CELL) and kind_of(value) < FUNCTION):
            halt_over(Halt.ATTRIBUTE, target, name)
        Cell(found).content = value
        return
    found = member(target, name)
    if not (found and is_kind(found, PROPERTY)) or Property(found).setter == NONE:
        halt_over(Halt.ATTRIBUTE, target, name)
    arguments = scratch(2)
    arguments[0], arguments[1] = target, value
    call(Property(found).setter, arguments, 2, MISSING)
