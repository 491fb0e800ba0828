"""What a worker's early code hands to the late statements, as words that another fork can read.

All that was there at the fork goes by its address. An object that can change is poisoned as it is
written, since from then on it belongs to the late statements. If it comes again, it goes by number.
"""

from runner.managed.runtime.callouts import answer_of, can_be_remade, remaking_arguments
from runner.managed.runtime.capi import PyObject
from runner.managed.runtime.claims import check_claim, expect_apart, is_claimable, poison
from runner.managed.runtime.control import ascend, descend, halt, halt_over
from runner.managed.runtime.dicts import add_entry, new_dict
from runner.managed.runtime.finding import entry_at, find, quick_hash
from runner.managed.runtime.hashing import check_lasting_hash
from runner.managed.runtime.heap import allocate, allocate_leaf, exported_as
from runner.managed.runtime.instances import MOST_FIELDS, fields_in_order, new_instance, put_field
from runner.managed.runtime.layout import (
    BIG,
    BOXED,
    BYTES,
    DICT,
    FROZEN_HEAD,
    GROWING,
    INSTANCE,
    LIST,
    MISSING,
    SET,
    STR,
    TUPLE,
    Big,
    Boxed,
    Dict,
    List,
    Object,
    Opaque,
    Sequence,
    Set,
    Text,
    is_int,
    is_object,
    kind_of,
    tag,
)
from runner.managed.runtime.libc import memcpy
from runner.managed.runtime.operators import add
from runner.managed.runtime.reflection import untouchable
from runner.managed.runtime.sequences import append, new_list, sized
from runner.managed.runtime.sets import SLOT, new_set, slot_at
from runner.managed.runtime.state import EXCEPTION, UNCHANGING, flags_of, state, traits_of
from runner.managed.runtime.strings import bytes_in, copy_bytes, new_text
from runner.managed.runtime.subset import (
    WORD,
    Struct,
    Value,
    Words,
    below,
    inline,
    scratch,
    size_of,
    static,
)
from runner.managed.runtime.vocabulary import ADD, Halt

NEW, AGAIN, STALE, REMADE = 44, 52, 60, 68
"""Marks that no value's word can equal. A stale value is a variable's that cannot travel."""
OUTPUT, SUMS, LAST_VALUES, FIRST_STEP = range(4)
"""The numbers of records. The second ends the rounds, and the third the batch."""
MOST_BYTES, LAST_VALUE_BYTES = 2**26, 2**16
_LOW = 0xFFFFFFFF
_DEEPEST_LAST_VALUE = 50


class Tape(Struct):
    start: Words
    at: Words
    patience: int
    """While a variable's last value is written, the address past which its parts are stale."""
    least_depth: int
    is_in_record: int


tape = static(Tape)


def begin_writing(words: Words) -> None:
    for at in range(List(state.received).size if state.received else 0):
        exported_as(List(state.received).items[at])[0] = 0
    tape.start, tape.at, state.received = words, words, new_list()
    tape.patience = tape.is_in_record = state.output_pieces = 0


@inline
def tape_room(size: int) -> Words:
    place, tape.at = tape.at, Words(tape.at + (size + WORD - 1 & -WORD))
    state.tape_bytes = tape.at - tape.start
    if state.tape_bytes > MOST_BYTES:
        halt(Halt.MEMORY, 0)
    return place


@inline
def put_word(word: int) -> None:
    tape_room(WORD)[0] = word


@inline
def put_value(value: Value) -> None:
    if is_object(value) and below(value - state.heap, state.region):
        put_object(value)
        return
    if is_claimable(value):  # The round may have changed it, and may change it back.
        check_claim(value)
    put_word(value)


def put_object(value: Value) -> None:
    head, kind = Object(value).head, kind_of(value)
    if kind in (STR, BYTES):
        words = tape_room(4 * WORD + bytes_in(Text(value)))
        words[0], words[1], words[2], words[3] = NEW, head, Text(value).size, Text(value).hash
        copy_bytes(words + 4 * WORD, Text(value).data, bytes_in(Text(value)))
    elif kind in (BIG, BOXED):
        put_word(NEW)
        memcpy(tape_room(bytes_of_number(value)), value, bytes_of_number(value))
    elif number := exported_as(value)[0]:
        put_word(AGAIN)
        put_word(number - 1)
    elif can_be_remade(value):
        put_word(REMADE)
        put_word(PyObject(Opaque(value).object).type)
        put_value(remaking_arguments(value))
        note_received(value)
    elif may_travel(value):
        put_word(NEW)
        put_word(head & _LOW)
        depth = descend(1)
        put_parts(value)
        ascend(depth)
    elif tape.patience:
        put_word(STALE)
    else:
        halt_over(Halt.UNEXPORTABLE, value, 0)


@inline
def bytes_of_number(number: Value) -> int:
    return size_of(Big) + Big(number).size * WORD if kind_of(number) == BIG else size_of(Boxed)


def may_travel(value: Value) -> bool:
    if tape.patience and (tape.at > tape.patience or state.depth < tape.least_depth):
        return False
    return kind_of(value) <= INSTANCE and not flags_of(value) & EXCEPTION


def note_received(value: Value) -> None:
    append(List(state.received), value)
    exported_as(value)[0] = List(state.received).size


def put_parts(value: Value) -> None:
    head, order = Object(value).head & _LOW, scratch(MOST_FIELDS)
    kind = head & 0xFF
    size = fields_in_order(value, order) if kind == INSTANCE else Sequence(value).size
    note_received(value)
    if kind != TUPLE and head != FROZEN_HEAD and not flags_of(value) & UNCHANGING:
        poison(value)
    put_word(size)
    if kind in (LIST, TUPLE):
        for at in range(size):
            put_value(Sequence(value).items[at])
    elif kind == INSTANCE:
        for at in range(size):
            put_word(order[at])
            put_value(Words(value)[order[at] + 1])
    elif kind == DICT:
        put_value(Dict(value).factory)
        for number in range(Dict(value).first, Dict(value).used):
            if (entry := entry_at(Dict(value), number)).key:
                put_key(entry.key, entry.hash)
                put_value(entry.value)
    else:
        words = tape_room(3 * WORD)
        words[0], words[1], words[2] = Set(value).fill, Set(value).mask, Set(value).finger
        for number in range(Set(value).mask + 1):
            put_key(slot_at(Set(value), number)[0], slot_at(Set(value), number)[1])


def put_key(key: Value, hashed: int) -> None:
    if key and state.has_keyed_instance:
        check_lasting_hash(key)
    put_word(hashed)
    put_value(key)


def put_last_value(value: Value) -> None:
    tape.patience, tape.least_depth = tape.at + LAST_VALUE_BYTES, state.depth - _DEEPEST_LAST_VALUE
    put_value(value)


def put_output(file: Value, text: Value, may_join: bool) -> None:
    expect_apart(not tape.is_in_record)
    state.output_pieces += 1
    put_word(OUTPUT)
    put_value(file)
    put_value(text)
    put_word(int(may_join))


@inline
def enter_record() -> int:
    """For an operand that Python would work out in the middle of a late statement."""
    handler, state.handler, tape.is_in_record = state.handler, 0, 1
    return handler


@inline
def leave_record(handler: int) -> None:
    state.handler, tape.is_in_record = handler, 0


@inline
def summed(total: Value, amount: Value) -> Value:
    """Ints may be added in any order, so a batch hands over their sum."""
    result = add(total, amount, ADD) if kind_of(amount) != INSTANCE else amount
    expect_apart(is_int(result))
    return result


def is_lasting_key(key: Value) -> bool:
    """Whether it is sure to be the same when the batch ends."""
    for at in range(Sequence(key).size if kind_of(key) == TUPLE else 0):
        if not is_lasting_key(Sequence(key).items[at]):
            return False
    return kind_of(key) != INSTANCE or not below(key - state.heap, state.region)


def count_under(sums: Dict, key: Value, amount: Value) -> None:
    hashed = quick_hash(key)
    if entry := find(sums, key, hashed):
        entry.value = summed(entry.value, amount)
    else:
        expect_apart(is_lasting_key(key))
        add_entry(sums, key, summed(tag(0), amount), hashed)


def put_counts(step: int, sums: Dict) -> None:
    for number in range(sums.used):
        put_word(step)
        put_value(entry_at(sums, number).key)
        put_value(entry_at(sums, number).value)


def begin_reading(words: Words) -> None:
    tape.at, state.received = words, new_list()


@inline
def take_word() -> int:
    word, tape.at = tape.at[0], Words(tape.at + WORD)
    return word


@inline
def take_value() -> Value:
    word = take_word()
    return take_object(word) if word in (NEW, AGAIN, STALE, REMADE) else word


@inline
def take_bytes(target: int, size: int) -> None:
    copy_bytes(target, tape.at, size)
    tape.at = Words(tape.at + (size + WORD - 1 & -WORD))


def take_object(mark: int) -> Value:
    if mark == AGAIN:
        return List(state.received).items[take_word()]
    if mark == STALE:
        state.has_stale = 1
        return untouchable()
    if mark == REMADE:
        class_, arguments = take_word(), Sequence(take_value())
        append(
            List(state.received),
            value := answer_of(class_, arguments.items, arguments.size, MISSING, False),
        )
        return value
    if kind_of(tape.at) in (BIG, BOXED):
        size = bytes_of_number(tape.at)
        take_bytes(number := allocate_leaf(size), size)
        return number
    head, size = take_word(), take_word()
    if head & 0xFF in (STR, BYTES):
        text = new_text(head & ~GROWING, size)
        text.hash = take_word()
        take_bytes(text.data, bytes_in(text))
        return text
    depth, value = descend(1), blank_for(head, size)
    append(List(state.received), value)
    take_parts(value, size)
    ascend(depth)
    return value


def blank_for(head: int, size: int) -> Value:
    if head & 0xFF == INSTANCE:
        return new_instance(head, traits_of(head >> 16).fields)
    if head & 0xFF == DICT:
        return new_dict(head, size)
    return new_set(head) if head & 0xFF == SET else sized(head, size)


def take_parts(value: Value, size: int) -> None:
    kind = kind_of(value)
    if kind in (LIST, TUPLE):
        for at in range(size):
            Sequence(value).items[at] = take_value()
    elif kind == INSTANCE:
        for _ in range(size):
            put_field(value, WORD + take_word() * WORD, take_value())
    elif kind == DICT:
        Dict(value).factory = take_value()
        for _ in range(size):
            hashed = take_word()
            add_entry(Dict(value), take_value(), take_value(), hashed)
    else:
        members = Set(value)
        members.size, members.fill, members.mask = size, take_word(), take_word()
        members.finger, members.table = take_word(), Words(allocate((members.mask + 1) * SLOT))
        for number in range(members.mask + 1):
            slot_at(members, number)[1], slot_at(members, number)[0] = take_word(), take_value()
