"""Attributes by their names, and what class or sort of thing a value is."""

from runner.managed.marks import stands_for
from runner.managed.runtime.attributes import (
    attribute,
    attribute_or_missing,
    offset_in,
    set_attribute,
)
from runner.managed.runtime.capi import Py_DecRef, PyObject
from runner.managed.runtime.control import object_in, refuse, request
from runner.managed.runtime.dicts import get
from runner.managed.runtime.forward import ask
from runner.managed.runtime.heap import new_handle
from runner.managed.runtime.instances import put_field
from runner.managed.runtime.layout import (
    CLASS,
    ENTERED,
    FUNCTION,
    INCOMPLETE,
    INSTANCE,
    ITERATOR,
    LAZY,
    METHOD,
    MISSING,
    NONE,
    OPAQUE,
    RANGE,
    STR,
    TRANSIENT,
    TRUE,
    TUPLE,
    UNSTARTED,
    UNSUPPORTED,
    Class,
    Dict,
    Generator,
    Object,
    Sequence,
    Text,
    class_of,
    head_for,
    is_kind,
    kind_of,
    untag,
)
from runner.managed.runtime.raising import fail
from runner.managed.runtime.scalars import held
from runner.managed.runtime.state import (
    CODED,
    ENUM,
    EXCEPTION,
    FILE,
    UNSURE,
    VALUE_LIKE,
    YES,
    classes,
    flags_of,
    member,
    origin,
    state,
    traits_of,
)
from runner.managed.runtime.subset import WORD, Bytes, Value, inline, rare
from runner.managed.runtime.vocabulary import Request, class_name, helper, number_of, special


def attribute_if_any(value: Value, name: int) -> Value:
    """A property that raises is left to Python, since its exception may mean that there is none."""
    outer, state.handler = state.handler, 0
    found = attribute_or_missing(value, name)
    state.handler = outer
    return found


def number_of_name(value: Value, name: Text) -> int:
    number = get(Dict(state.name_numbers), name, MISSING)
    if flags_of(value) & CODED and name.size and name.data[0] == ord("_"):
        refuse(value)  # A stand-in's private names are not those of the real class.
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
        is_container = number_of(list) <= untag(Class(class_).number) <= number_of(dict)
        if is_container and kind_of(value) in (LAZY, ITERATOR):
            return False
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


def as_manager(value: Value) -> Value:
    if not is_kind(value, INSTANCE) or flags_of(value) & VALUE_LIKE:
        refuse(value)
    state.entering = value
    return value


def entered_by(generator: Generator, manager: Value) -> Value:
    if manager != state.entering or generator.point != UNSTARTED:
        refuse(manager)
    generator.head |= ENTERED
    return generator


@inline
def expect_entered(generator: Generator) -> None:
    if not generator.head & ENTERED:
        refuse(generator)


def expect_file(manager: Value) -> None:
    """Before a `yield` inside a `with`. Nothing shows if a file that is read is never closed."""
    if not flags_of(manager) & FILE:
        refuse(manager)


def untouchable() -> Value:
    """A value that can be passed about, and halts if anything is asked of it."""
    return new_handle(head_for(OPAQUE) | TRANSIENT, held(state.missing))


@inline
def is_exact_text(value: Value) -> bool:
    """`isinstance` would also take a member of an enum of strings."""
    return is_kind(value, STR)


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
