"""What `copy` needs to know of an instance, whatever its fields are called."""

from runner.managed.runtime.control import refuse
from runner.managed.runtime.exact_decimals import is_exact_decimal
from runner.managed.runtime.instances import MOST_FIELDS, fields_in_order, new_instance
from runner.managed.runtime.layout import (
    BIG,
    BOXED,
    BYTES,
    CLASS,
    FUNCTION,
    INCOMPLETE,
    INSTANCE,
    RANGE,
    STR,
    Object,
    class_in,
    kind_of,
    tag,
)
from runner.managed.runtime.sequences import append, new_list, pair
from runner.managed.runtime.state import (
    CODED,
    DICT_LIKE,
    ENUM,
    EXCEPTION,
    LIST_LIKE,
    flags_of,
    traits_of,
)
from runner.managed.runtime.subset import Value, Words, scratch


def is_atomic(value: Value) -> bool:
    kind = kind_of(value)
    is_member = kind == INSTANCE and flags_of(value) & ENUM != 0
    is_builtin = kind in (0, STR, BYTES, BIG, BOXED, RANGE, FUNCTION, CLASS)
    return is_member or is_builtin or is_exact_decimal(value)


def address_of_value(value: Value) -> Value:
    return value | 1


def shallow_copy(instance: Value) -> Value:
    """Its fields, in a new instance of its class."""
    if Object(instance).head & INCOMPLETE or flags_of(instance) & (
        CODED | EXCEPTION | LIST_LIKE | DICT_LIKE
    ):
        refuse(instance)
    fields = traits_of(class_in(instance)).fields
    copy = Words(new_instance(Object(instance).head, fields))
    for at in range(1, fields + 1):
        copy[at] = Words(instance)[at]
    return copy


def fields_of_instance(instance: Value) -> Value:
    """The number and the value of each, in the order in which they were set."""
    order, fields = scratch(MOST_FIELDS), new_list()
    for at in range(fields_in_order(instance, order)):
        append(fields, pair(tag(order[at]), Words(instance)[order[at] + 1]))
    return fields


def set_field_number(instance: Value, number: int, value: Value) -> None:
    Words(instance)[number + 1] = value
