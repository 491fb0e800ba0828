"""Keeps the two parts of a round apart: what late statements may change, early code cannot use.

Before it forks, the script's process claims what it expects late statements to change. Workers
poison that. Afterwards both check that nothing else has changed, so a poor claim costs only time.
"""

from runner.managed.runtime.arenas import Label, arenas, label_of
from runner.managed.runtime.control import halt, halt_over
from runner.managed.runtime.finding import entry_at
from runner.managed.runtime.heap import allocate_leaf, space
from runner.managed.runtime.layout import (
    CELL,
    DICT,
    INSTANCE,
    LAZY,
    LIST,
    MISSING,
    NONE,
    POISON_HEAD,
    SET,
    Cell,
    Dict,
    Lazy,
    Object,
    Sequence,
    class_in,
    is_int,
    is_kind,
    is_object,
    is_sequence,
    kind_of,
)
from runner.managed.runtime.libc import memcmp, memset
from runner.managed.runtime.state import ENUM, FILE, classes, flags_of, shadow, state, traits_of
from runner.managed.runtime.subset import Bytes, Value, Words, below, inline, size_of
from runner.managed.runtime.vocabulary import Halt, number_of

UNCLAIMED, LATE, SHARED = range(3)
"""Both parts may change what is shared, and neither reads what the other has put there."""
_LEAST_OBJECT = 32


@inline
def is_claimable(value: Value) -> bool:
    return is_object(value) and below(value - state.arenas, state.region)


@inline
def claim_on(value: Value) -> Bytes:
    return Bytes(state.claims + (value - state.arenas) // _LEAST_OBJECT)


def open_claims() -> None:
    size = (arenas.mutable_end - state.arenas) // _LEAST_OBJECT + 1
    state.claims = memset(allocate_leaf(size), UNCLAIMED, size)
    state.has_unborn = 0
    claim_one(state.output, SHARED)
    claim_one(state.variables, SHARED)


def expect_birth(value: Value) -> None:
    state.has_unborn |= int(not value)


def claim_one(value: Value, claim: int) -> None:
    if is_claimable(value):
        claim_on(value)[0] = claim


def claim_all(root: Value) -> None:
    """Claim it and its parts. Only tuples that hold no tuples are looked into."""
    pending, count = space.pending, add_claim(root, 0)
    while count:
        count -= 1
        value = pending[count]
        if is_sequence(value):
            for at in range(Sequence(value).size):
                item = Sequence(value).items[at]
                if is_claimable(value) or is_claimable(item):
                    count = add_claim(item, count)
        elif kind_of(value) == DICT:
            for number in range(Dict(value).used):
                count = add_claim(entry_at(Dict(value), number).value, count)
        elif kind_of(value) == INSTANCE:
            for at in range(traits_of(class_in(value)).fields):
                count = add_claim(Words(value)[at + 1], count)


def claim_outside(root: Value) -> None:
    """Early code may go on using what a builtin container has collected."""
    if kind_of(root) in (LIST, DICT, SET):
        claim_one(root, LATE)
    else:
        claim_all(root)


def add_claim(value: Value, count: int) -> int:
    if is_claimable(value):
        if claim_on(value)[0] or flags_of(value) & (ENUM | FILE):
            return count
        claim_on(value)[0] = LATE
    elif not (value and is_sequence(value)):
        return count
    space.pending[count] = value
    return count + 1


def claim_counts(table: Value) -> bool:
    """Claim a dict. Gives whether it seems to hold ints, and nothing else has led to it."""
    is_own = is_claimable(table) and is_kind(table, DICT) and not claim_on(table)[0]
    claim_all(table)
    if not is_own or Dict(table).factory not in (NONE, classes[number_of(int)]):
        return False
    used = Dict(table).used
    return not used or is_int(entry_at(Dict(table), used - 1).value)


@inline
def poison(value: Value) -> int:
    """Gives the head that it had."""
    head, Object(value).head = Object(value).head, POISON_HEAD
    return head


@inline
def cure(value: Value, head: int) -> None:
    Object(value).head = head


def poison_claimed() -> None:
    label = Label(state.arenas)
    while label < arenas.mutable_end:
        value = label + size_of(Label)
        if claim_on(value)[0] == LATE:
            if kind_of(value) == CELL:
                Cell(value).content = MISSING
            else:
                poison(value)
        label = Label(label + label.size)


@inline
def check_claim(value: Value) -> None:
    size = label_of(value).size - size_of(Label)
    if not claim_on(value)[0] and memcmp(value, value + shadow(), size):
        halt_over(Halt.UNCLAIMED, value, 0)


def check_claims() -> None:
    label = Label(state.arenas)
    while label < arenas.mutable_end:
        value = label + size_of(Label)
        if not (kind_of(value) == LAZY and Lazy(value).is_loops_own == NONE):
            check_claim(value)
        label = Label(label + label.size)


@inline
def expect_apart(holds: bool) -> None:
    if not holds:
        halt(Halt.ENTANGLED, 0)
