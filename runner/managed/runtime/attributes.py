"""Instances, their attributes and their classes.

An instance has a word for each field that its class may have. Its extra is its shape, which says
in what order the fields were first set: shape n, if n is small, means the first n in their order.
"""

from types import FunctionType
from typing import NoReturn

from runner.managed.marks import stands_for
from runner.managed.runtime.capi import Py_DecRef, PyObject
from runner.managed.runtime.control import (
    ascend,
    descend_through_c,
    halt,
    halt_over,
    object_in,
    poll,
    refuse,
    request,
    throw,
)
from runner.managed.runtime.dicts import get
from runner.managed.runtime.forward import ask, call, call_one
from runner.managed.runtime.heap import new_handle, new_record
from runner.managed.runtime.layout import (
    BIG,
    BOXED,
    BYTES,
    CACHED_PROPERTY,
    CELL,
    CLASS,
    CLASS_METHOD,
    DICT,
    FUNCTION,
    GENERATOR,
    INCOMPLETE,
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
    TRANSIENT,
    TRUE,
    TUPLE,
    TUPLE_HEAD,
    UNBOUND,
    UNSUPPORTED,
    Cell,
    Class,
    Dict,
    Method,
    Object,
    Property,
    Sequence,
    Text,
    Wrapping,
    class_if_object,
    class_of,
    extra_of,
    head_for,
    is_kind,
    kind_of,
    set_extra,
    untag,
)
from runner.managed.runtime.scalars import held, real_class
from runner.managed.runtime.sequences import new_sequence
from runner.managed.runtime.state import (
    CODED,
    ENUM,
    EXCEPTION,
    FILE,
    UNSURE,
    VALUE_LIKE,
    YES,
    class_member,
    classes,
    flags_of,
    member,
    origin,
    state,
    traits_of,
)
from runner.managed.runtime.subset import (
    WORD,
    Bytes,
    Shorts,
    Value,
    Words,
    inline,
    rare,
    scratch,
    static,
)
from runner.managed.runtime.vocabulary import (
    SPECIAL_NAMES,
    Halt,
    Request,
    class_name,
    helper,
    number_of,
    special,
)

MOST_FIELDS, SHAPES = 255, 2**12
ARGUMENTS = 1
"""The word of an exception that holds its `args`. It is missing where only CPython knows them."""

steps = static(Words, SHAPES)
"""For each other shape, the one before it and the field that was added. It is a hash table."""


@inline
def new_instance(head: int, fields: int) -> Value:
    return new_record(head, fields)


def blank_instance(class_: Class) -> Value:
    traits = traits_of(untag(class_.number))
    return new_instance(traits.head, traits.fields)


@rare
def other_shape(shape: int, field: int) -> int:
    step = shape << 8 | field + 1
    for tries in range(SHAPES):
        at = ((step * 40503 >> 4) + tries) % SHAPES
        if steps[at] in (0, step):
            steps[at] = step
            return MOST_FIELDS + 1 + at
    halt(Halt.MEMORY, 0)


def fields_in_order(instance: Value, order: Words) -> int:
    shape, count = extra_of(instance), 0
    while shape > MOST_FIELDS:
        shape, count = steps[shape - MOST_FIELDS - 1] >> 8, count + 1
    count += shape
    shape = extra_of(instance)
    for at in range(count - 1, -1, -1):
        step = steps[shape - MOST_FIELDS - 1] if shape > MOST_FIELDS else (shape - 1) << 8 | shape
        shape, order[at] = step >> 8, (step & 0xFF) - 1
    return count


@inline
def put_field(instance: Value, offset: int, value: Value) -> None:
    place, field = Words(instance + offset), offset // WORD - 1
    if not place[0]:
        shape = extra_of(instance)
        set_extra(instance, shape + 1 if shape == field else other_shape(shape, field))
    place[0] = value


@inline
def field_if(value: Value, has_field: bool, offset: int, name: int) -> Value:
    if has_field and (found := Words(value + offset)[0]):
        return found
    return attribute(value, name)


@inline
def field_of_class(value: Value, class_: int, offset: int, name: int) -> Value:
    return field_if(value, class_if_object(value) == class_, offset, name)


@inline
def field_at(value: Value, row: Shorts, offset: int, name: int) -> Value:
    return field_if(value, row[class_if_object(value)] != 0, offset, name)


@inline
def field_anywhere(value: Value, row: Shorts, name: int) -> Value:
    offset = row[class_if_object(value)]
    return field_if(value, offset != 0, offset, name)


@inline
def set_field_if(target: Value, has_field: bool, offset: int, name: int, value: Value) -> None:
    if has_field:
        put_field(target, offset, value)
    else:
        set_attribute(target, name, value)


@inline
def set_field_of_class(target: Value, class_: int, offset: int, name: int, value: Value) -> None:
    set_field_if(target, class_if_object(target) == class_, offset, name, value)


@inline
def set_field_at(target: Value, row: Shorts, offset: int, name: int, value: Value) -> None:
    set_field_if(target, row[class_if_object(target)] != 0, offset, name, value)


@inline
def set_field_anywhere(target: Value, row: Shorts, name: int, value: Value) -> None:
    offset = row[class_if_object(target)]
    set_field_if(target, offset != 0, offset, name, value)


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


def attribute_if_any(value: Value, name: int) -> Value:
    """A property that raises is left to Python, since its exception may mean that there is none."""
    outer, state.handler = state.handler, 0
    found = attribute_or_missing(value, name)
    state.handler = outer
    return found


def number_of_name(value: Value, name: Text) -> int:
    number = get(Dict(state.name_numbers), name, MISSING)
    if not number and not (state.knows_all_names and is_kind(value, INSTANCE)):
        refuse(value)
    return untag(number) if number else -1


@stands_for("getattr")
def attribute_by_name(value: Value, name: Text, default: Value = MISSING, /) -> Value:
    number = number_of_name(value, name)
    if number < 0:
        if Object(value).head & INCOMPLETE or flags_of(value) & (CODED | EXCEPTION | ENUM):
            refuse(value)
        if name.size and name.data[0] == ord("_") and name.size > 1 and name.data[1] == ord("_"):
            refuse(value)
        found = MISSING
    else:
        found = attribute_if_any(value, number) if default else attribute_or_missing(value, number)
    if not (found or default):
        fail(number_of(AttributeError), MISSING)
    return found if found else default


@stands_for("hasattr")
def has_attribute(value: Value, name: Text, /) -> bool:
    return attribute_by_name(value, name, UNSUPPORTED) != UNSUPPORTED


@stands_for("setattr")
def set_by_name(target: Value, name: Text, value: Value, /) -> None:
    number = number_of_name(target, name)
    if number < 0:
        refuse(target)
    set_attribute(target, number, value)


@stands_for("object.__setattr__")
def set_past_class(target: Value, name: Text, value: Value, /) -> None:
    number = number_of_name(target, name)
    offset = offset_in(state.readable, target, number) if number >= 0 else 0
    if not (offset and is_kind(target, INSTANCE)):
        refuse(target)
    put_field(target, offset, value)


@inline
def is_in_row(value: Value, row: Bytes, class_: Value) -> bool:
    answer = row[class_of(value)]
    return is_instance_of(value, class_) if answer == UNSURE else answer == YES


@stands_for("isinstance")
@rare
def is_instance_of(value: Value, class_: Value, /) -> bool:
    if is_kind(class_, TUPLE):
        for at in range(Sequence(class_).size):
            if is_instance_of(value, Sequence(class_).items[at]):
                return True
        return False
    if is_kind(class_, CLASS):
        answer = state.subclasses[untag(Class(class_).number) * state.class_count + class_of(value)]
        if answer != UNSURE:
            return answer == YES
    elif not is_kind(class_, OPAQUE):
        refuse(class_)
    real = traits_of(class_of(value)).real
    if is_kind(value, OPAQUE):
        real = PyObject(object_in(value)).type
    elif kind_of(value) > INSTANCE and not is_kind(value, RANGE):
        real = state.missing
    answer = request(Request.IS_SUBCLASS, real, origin(class_), 0)
    Py_DecRef(answer)
    if answer == state.constants[NONE // WORD]:
        refuse(value)
    return answer == state.constants[TRUE // WORD]


def type_of(value: Value) -> Value:
    if kind_of(value) > INSTANCE and not is_kind(value, RANGE):
        refuse(value)
    return classes[class_of(value)]


def name_of_class(value: Value, name: int) -> Value:
    if is_kind(value, OPAQUE):
        return ask(helper(class_name), value, MISSING)
    return attribute(type_of(value), name)


def fail_with(class_: int, arguments: Value) -> NoReturn:
    error = blank_instance(Class(classes[class_]))
    Words(error)[ARGUMENTS] = arguments
    throw(error)


def fail(class_: int, argument: Value) -> NoReturn:
    """Raise an exception of CPython's. Without an `argument`, reading its message halts."""
    if not argument:
        fail_with(class_, MISSING)
    arguments = new_sequence(TUPLE_HEAD, 1, 1)
    arguments.items[0] = argument
    fail_with(class_, arguments)


def raise_error(error: Value) -> NoReturn:
    if is_kind(error, CLASS):
        error = call(error, Words(0), 0, MISSING)
    is_foreign = is_kind(error, OPAQUE) and Object(error).head & TRANSIENT != 0
    if not (is_foreign or (is_kind(error, INSTANCE) and flags_of(error) & EXCEPTION)):
        refuse(error)
    throw(error)


def as_instance(value: Value) -> Value:
    if not is_kind(value, INSTANCE) or flags_of(value) & VALUE_LIKE:
        refuse(value)
    return value


def expect_file(manager: Value) -> None:
    """Before a `yield` inside a `with`. Nothing shows if a file that is read is never closed."""
    if not flags_of(manager) & FILE:
        refuse(manager)


def untouchable() -> Value:
    """A value that can be passed about, and halts if anything is asked of it."""
    return new_handle(head_for(OPAQUE) | TRANSIENT, held(state.missing))


def is_instance(value: Value) -> bool:
    return is_kind(value, INSTANCE)


def may_be_called(value: Value) -> bool:
    kind = kind_of(value)
    if kind == OPAQUE:
        refuse(value)
    return kind in (FUNCTION, METHOD, CLASS) or member(value, special("__call__")) != MISSING


def unsupported(value: Value) -> Value:
    """For the library, when it meets a case that it leaves to Python."""
    refuse(value)
