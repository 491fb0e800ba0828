"""Raising CPython's own exceptions, and the script's."""

from typing import NoReturn

from runner.managed.runtime.control import refuse, throw
from runner.managed.runtime.forward import call
from runner.managed.runtime.instances import ARGUMENTS, blank_instance
from runner.managed.runtime.layout import (
    CLASS,
    INSTANCE,
    MISSING,
    OPAQUE,
    TRANSIENT,
    TUPLE_HEAD,
    Class,
    Object,
    is_kind,
)
from runner.managed.runtime.sequences import new_sequence
from runner.managed.runtime.state import EXCEPTION, classes, flags_of
from runner.managed.runtime.subset import Value, Words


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
