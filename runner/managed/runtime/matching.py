"""The tests of `match` on the shape of a value."""

from runner.managed.runtime.attributes import own_attribute
from runner.managed.runtime.control import refuse
from runner.managed.runtime.layout import (
    DICT,
    INSTANCE,
    Sequence,
    is_kind,
    is_sequence,
    kind_of,
)
from runner.managed.runtime.reflection import attribute_if_any
from runner.managed.runtime.state import member
from runner.managed.runtime.subset import Value, inline
from runner.managed.runtime.vocabulary import special


def rule_out(value: Value) -> bool:
    """False, if the value is surely of no other class of sequence or mapping."""
    kind = kind_of(value)
    if kind > INSTANCE or (kind == INSTANCE and member(value, special("__getitem__"))):
        refuse(value)
    return False


@inline
def has_items(value: Value, count: int, may_have_more: bool) -> bool:
    if not is_sequence(value):
        return rule_out(value)
    return Sequence(value).size == count or (may_have_more and Sequence(value).size > count)


@inline
def is_mapping(value: Value) -> bool:
    return is_kind(value, DICT) or rule_out(value)


@inline
def part_named(value: Value, name: int) -> Value:
    found = own_attribute(value, name)
    return found if found else attribute_if_any(value, name)
