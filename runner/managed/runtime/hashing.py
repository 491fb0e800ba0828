"""Hashes, which are CPython's own, and `id`."""

from runner.managed.marks import stands_for
from runner.managed.runtime.bigints import from_signed, hash_of_int, low_bits
from runner.managed.runtime.capi import PyObject_Hash
from runner.managed.runtime.comparing import equal
from runner.managed.runtime.control import (
    ascend,
    descend_through_c,
    halt,
    halt_over,
    object_in,
    refuse,
)
from runner.managed.runtime.forward import ask, call_special
from runner.managed.runtime.heap import exported_as
from runner.managed.runtime.layout import (
    BYTES,
    CLASS,
    FROZEN_HEAD,
    FUNCTION,
    INSTANCE,
    MISSING,
    NONE,
    OPAQUE,
    PURE,
    SET,
    STR,
    TUPLE,
    Object,
    Sequence,
    Set,
    Text,
    float_in,
    is_int,
    is_kind,
    is_small,
    kind_of,
)
from runner.managed.runtime.moments import moment_rank
from runner.managed.runtime.numbers import (
    as_number,
    hash_of_float,
)
from runner.managed.runtime.sequences import ENUM_NAME
from runner.managed.runtime.sets import slot_at
from runner.managed.runtime.state import (
    ENUM,
    LOUD_KEYS,
    flags_of,
    is_imported,
    member,
    origin,
    state,
)
from runner.managed.runtime.strings import hash_of_text
from runner.managed.runtime.subset import Value, Words, inline, rare, rotated, shift_down
from runner.managed.runtime.tuple_hashes import (
    NO_ITEMS,
    hash_of_modest,
    is_modest,
    with_item,
    with_size,
)
from runner.managed.runtime.vocabulary import (
    Halt,
    helper,
    special,
)


def hash_of(value: Value) -> int:
    if is_kind(value, TUPLE):
        return hash_of_items(Sequence(value))
    if is_modest(value):
        return hash_of_modest(value)
    return hash_of_text(Text(value)) if kind_of(value) in (STR, BYTES) else other_hash(value)


@rare
def hash_inside(item: Value) -> int:
    depth = descend_through_c(0)
    hashed = hash_of(item)
    ascend(depth)
    return hashed


@rare
def other_hash(value: Value) -> int:
    kind = kind_of(value)
    state.has_keyed_instance |= int(kind in (INSTANCE, FUNCTION))
    if kind == INSTANCE and member(value, special("__hash__")):
        if flags_of(value) & LOUD_KEYS:
            refuse(value)
        answer = call_special(special("__hash__"), value, MISSING, MISSING)
        if not is_int(answer):
            refuse(answer)
        return hash_from_method(answer)
    if number := as_number(value):
        if is_int(number):
            return hash_of_int(number)
        if float_in(number) != float_in(number):
            halt(Halt.IDENTITY, 0)
        return hash_of_float(float_in(number))
    if value == NONE:
        return state.hash_of_none
    if kind == SET and Object(value).head == FROZEN_HEAD:
        return hash_of_members(Set(value))
    if kind == OPAQUE and moment_rank(value):
        return PyObject_Hash(object_in(value))
    if kind == OPAQUE and Object(value).head & PURE:
        return hash_from_method(ask(helper(hash), value, MISSING))
    if kind not in (INSTANCE, FUNCTION, CLASS):
        refuse(value)
    if kind == INSTANCE and flags_of(value) & ENUM:
        return hash_of_text(Text(Words(value)[ENUM_NAME]))
    if flags_of(value) & LOUD_KEYS:
        refuse(value)
    if is_imported(value):
        return rotated(origin(value), 60) if kind == INSTANCE else PyObject_Hash(origin(value))
    state.has_hashed_address = 1
    return rotated(exported_as(value)[0] if exported_as(value)[0] else value, 60)


def hash_from_method(answer: Value) -> int:
    """One that fits a word is taken as it is."""
    hashed = low_bits(answer)
    if not is_small(answer) and not equal(from_signed(hashed), answer):
        return hash_of_int(answer)
    return -2 if hashed == -1 else hashed


@inline
def hash_of_items(items: Sequence) -> int:
    hashed = NO_ITEMS
    for at in range(items.size):
        item = items.items[at]
        if is_modest(item):
            lane = hash_of_modest(item)
        elif is_kind(item, STR) and Text(item).hash != -1:
            lane = Text(item).hash
        else:
            lane = hash_inside(item)
        hashed = with_item(hashed, lane)
    return with_size(hashed, items.size)


def hash_of_members(members: Set) -> int:
    if members.hash == -1:
        hashed = 0
        for number in range(members.mask + 1):
            key, lane = slot_at(members, number)[0], slot_at(members, number)[1]
            if key:
                if kind_of(key) in (INSTANCE, FUNCTION, TUPLE, SET):
                    check_lasting_hash(key)
                hashed ^= (lane ^ 89869747 ^ lane << 16) * 3644798167
        hashed ^= (members.size + 1) * 1927868237
        hashed ^= shift_down(hashed, 11) ^ shift_down(hashed, 25)
        hashed = hashed * 69069 + 907133923
        members.hash = 590923713 if hashed == -1 else hashed
    return members.hash


def check_lasting_hash(value: Value) -> int:
    """The hash, unless it comes from an address that the object will not have in Python."""
    before, state.has_hashed_address = state.has_hashed_address, 0
    hashed = hash_of(value)
    if state.has_hashed_address:
        halt_over(Halt.IDENTITY, value, 0)
    state.has_hashed_address = before
    return hashed


@stands_for("hash")
def hash_as_value(value: Value, /) -> Value:
    return from_signed(check_lasting_hash(value))


def hash_of_any(value: Value) -> Value:
    return from_signed(hash_of(value))


@stands_for("id")
def identity(value: Value, /) -> int:
    if not is_imported(value):
        halt(Halt.IDENTITY, 0)
    return origin(value)
