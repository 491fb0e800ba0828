"""Items, slices, lengths and membership, for values of any kind."""

import operator
from collections import Counter

from runner.managed.marks import stands_for
from runner.managed.runtime.comparing import equal, is_true, range_size, size_from_method
from runner.managed.runtime.control import refuse
from runner.managed.runtime.dicts import look_up, pop_key, store, table_of
from runner.managed.runtime.finding import entry_for
from runner.managed.runtime.forward import ask, call_special
from runner.managed.runtime.heap import new_record
from runner.managed.runtime.layout import (
    BYTES,
    CLASS,
    DEQUE,
    DICT,
    INSTANCE,
    LIST,
    MISSING,
    NONE,
    OPAQUE,
    RANGE,
    SET,
    SLICE,
    STR,
    TRUE,
    TUPLE,
    VIEW,
    Dict,
    List,
    Range,
    Ring,
    Sequence,
    Set,
    Sized,
    Text,
    Wrapping,
    class_in,
    fits,
    head_for,
    is_kind,
    is_object,
    is_sequence,
    is_small,
    kind_of,
    tag,
    untag,
)
from runner.managed.runtime.numbers import small_remainder
from runner.managed.runtime.rings import ring_item
from runner.managed.runtime.sequences import (
    MOST_ITEMS,
    Span,
    as_index,
    list_of,
    locate,
    measure,
    part_of_sequence,
    pop_at,
    position_in,
    remove_part,
    replace_part,
    sequence_of,
)
from runner.managed.runtime.sets import has_member
from runner.managed.runtime.state import class_member, member
from runner.managed.runtime.strings import character, code_at, part_of_text, search
from runner.managed.runtime.subset import (
    Value,
    below,
    each,
    inline,
    rare,
    scratch,
)
from runner.managed.runtime.vocabulary import ITEMS, KEYS, helper, number_of, special


@stands_for("len")
@inline
def length(value: Value, /) -> int:
    return Sized(value).size if is_object(value) and kind_of(value) <= SET else other_length(value)


@rare
def other_length(value: Value) -> int:
    kind = kind_of(value)
    if kind == INSTANCE:
        return untag(Ring(value).count) if is_kind(value, DEQUE) else size_from_method(value)
    if kind == RANGE and fits(range_size(Range(value))):
        return range_size(Range(value))
    if kind == VIEW:
        return table_of(value).size
    if kind == CLASS and (members := class_member(value, special("<members>"))):
        return Sequence(members).size
    return as_index(ask(helper(len), value, MISSING))


@inline
def item_of(container: Value, key: Value) -> Value:
    if is_sequence(container) and is_small(key) and below(untag(key), Sequence(container).size):
        return Sequence(container).items[untag(key)]
    return other_item(container, key)


@inline
def item_from_end(container: Value, key: Value) -> Value:
    if is_sequence(container) and untag(key) + Sequence(container).size >= 0:
        return Sequence(container).items[untag(key) + Sequence(container).size]
    return other_item(container, key)


@rare
def other_item(container: Value, key: Value) -> Value:
    if is_kind(container, DICT):
        return look_up(Dict(container), key)
    if is_kind(container, STR) and is_small(key) and below(untag(key), Text(container).size):
        return character(code_at(Text(container), untag(key)))
    if is_kind(container, DEQUE) and is_small(key):
        return ring_item(Ring(container), untag(key))
    return unusual_item(container, key)


@rare
def unusual_item(container: Value, key: Value) -> Value:
    kind = kind_of(container)
    if kind == INSTANCE:
        return call_special(special("__getitem__"), container, key, MISSING)
    if is_kind(key, SLICE) and kind != OPAQUE:
        return part_of(container, Range(key).start, Range(key).stop, Range(key).step)
    if 0 < kind <= BYTES:
        at = position_in(as_index(key), Sized(container).size)
        if kind <= TUPLE:
            return Sequence(container).items[at]
        code = code_at(Text(container), at)
        return character(code) if kind == STR else tag(code)
    if kind == RANGE:
        numbers = Range(container)
        return numbers.start + position_in(as_index(key), range_size(numbers)) * (numbers.step - 1)
    if kind == CLASS and (members := class_member(container, special("_member_map_"))):
        return look_up(Dict(members), key)
    return ask(helper(operator.getitem), container, key)


@inline
def set_item(container: Value, key: Value, value: Value) -> None:
    if is_kind(container, LIST) and is_small(key) and below(untag(key), List(container).size):
        List(container).items[untag(key)] = value
    else:
        set_other_item(container, key, value)


@rare
def set_other_item(container: Value, key: Value, value: Value) -> None:
    if is_kind(container, DICT):
        store(Dict(container), key, value)
    elif not is_kind(container, LIST):
        call_special(special("__setitem__"), container, key, value)
    elif is_kind(key, SLICE):
        set_part(container, Range(key).start, Range(key).stop, Range(key).step, value)
    else:
        at = position_in(as_index(key), List(container).size)
        List(container).items[at] = value


def delete_item(container: Value, key: Value) -> None:
    if is_kind(container, DICT):
        is_counter = class_in(container) == number_of(Counter)
        pop_key(Dict(container), key, NONE if is_counter else MISSING)
    elif not is_kind(container, LIST):
        call_special(special("__delitem__"), container, key, MISSING)
    elif is_kind(key, SLICE):
        list_, part = List(container), Range(key)
        remove_part(list_, measure(Span(scratch(3)), list_.size, part.start, part.stop, part.step))
    else:
        pop_at(List(container), as_index(key))


def new_slice(start: Value, stop: Value, step: Value) -> Value:
    part = Range(new_record(head_for(SLICE, slice), 3))
    part.start, part.stop, part.step = start, stop, step
    return part


def part_of(container: Value, start: Value, stop: Value, step: Value) -> Value:
    kind, room = kind_of(container), Span(scratch(3))
    if 0 < kind <= BYTES:
        span = measure(room, Sized(container).size, start, stop, step)
        if kind <= TUPLE:
            return part_of_sequence(Sequence(container), span)
        return part_of_text(Text(container), span)
    if kind not in (INSTANCE, OPAQUE):
        refuse(container)
    return other_item(container, new_slice(start, stop, step))


def set_part(container: Value, start: Value, stop: Value, step: Value, value: Value) -> None:
    if not is_kind(container, LIST):
        set_other_item(container, new_slice(start, stop, step), value)
        return
    size = List(container).size
    span = measure(Span(scratch(3)), size, start, stop, step)
    items = list_of(value) if value == container else sequence_of(value)
    if List(container).size != size:
        refuse(container)
    replace_part(List(container), span, items)


def contains(container: Value, item: Value) -> bool:
    kind = kind_of(container)
    if kind == SET:
        return has_member(Set(container), item)
    if kind == DICT:
        return entry_for(Dict(container), item) != 0
    if kind in (LIST, TUPLE):
        return locate(Sequence(container), item, 0, MOST_ITEMS) >= 0
    if kind == STR and is_kind(item, STR):
        return search(Text(container), Text(item), 0, Text(container).size) >= 0
    if kind == RANGE and is_small(item):
        numbers = Range(container)
        is_up, offset = numbers.step > 0, untag(item) - untag(numbers.start)
        is_inside = (
            numbers.start <= item < numbers.stop if is_up else numbers.stop < item <= numbers.start
        )
        return is_inside and not small_remainder(offset, untag(numbers.step))
    if kind == VIEW and class_in(container) == number_of(KEYS):
        return contains(Wrapping(container).inner, item)
    if kind == INSTANCE and member(container, special("__contains__")):
        return is_true(call_special(special("__contains__"), container, item, MISSING))
    if kind in (STR, BYTES, OPAQUE, CLASS, RANGE):
        return ask(helper(operator.contains), container, item) == TRUE
    if kind == VIEW and class_in(container) == number_of(ITEMS):
        refuse(container)
    for other in each(container):
        if equal(other, item):
            return True
    return False
