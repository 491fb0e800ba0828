"""What all sequences share, and the row of entries that lists, dicts and sets have in the heap."""

from functools import partial

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.nodes import WORD, Kind
from runner.ir.types import (
    Container,
    Family,
    Space,
    Type,
    is_data,
)
from runner.ops.comparisons import same_item
from runner.ops.numbers.classes import (
    as_index,
)
from runner.ops.protocols import TypeOps, item_at, length
from runner.ops.spaces import Unsupported
from runner.ops.table import method
from runner.ops.values import (
    Context,
    Value,
    Walk,
    a_length,
    coerce,
    integer,
    is_a,
    space_of,
)
from runner.reasons import Why


class SizedOps(TypeOps):
    """A type that has a length, and is true unless that is 0."""

    def truth(self, b: Context, value: Value) -> Term:
        return self.length(b, value).ne(0)


class EntriesOps(SizedOps):
    """A container that is a header and a row of entries."""

    def length(self, b: Context, value: Value) -> Term:
        b.contents(space := space_of(value))
        return a_length(b, b.load(layout.header(space), value.term + layout.LENGTH))


def by_position(b: Context, sequence: Value) -> Walk:
    return Walk(partial(length, b, sequence), partial(item_at, b, sequence))


def search(b: Context, sequence: Value, item: Value) -> Term:
    """Whether any item of the sequence equals this one."""
    found = b.variable(False)
    with b.block() as done, b.count(length(b, sequence)) as at:
        found.set(same_item(b, item_at(b, sequence, at), item))
        b.leave(done, found)
    return found


def is_list(b: Context, value: Value) -> bool:
    """Whether its class is `list`, and not another that is laid out like it."""
    return is_a(Family.LIST, value) and b.spaces[space_of(value)].maker is list


def is_list_like(b: Context, value: Value) -> bool:
    """A bytearray is held as a list too, but NumPy and `in` treat it as bytes."""
    return is_a(Family.LIST, value) and b.spaces[space_of(value)].maker is not bytearray


def entry_address(b: Context, container: Value, at: Term) -> Term:
    space = space_of(container)
    size = WORD * len(layout.entry_words(b.spaces[space]))
    return b.load(layout.header(space), container.term + layout.DATA) + at * size


def load(b: Context, space: int, address: Term, type_: Type) -> Value:
    region, kinds = layout.items(space), enumerate(type_.words)
    return Value(type_, tuple(b.load_word(region, address + WORD * n, kind) for n, kind in kinds))


def store(b: Context, space: int, address: Term, value: Value) -> None:
    for number_, word in enumerate(value.words):
        b.store(layout.items(space), address + WORD * number_, word)


def admitted(b: Context, space: int, part: str, value: Value) -> Value:
    """The value in the form in which the space keeps its keys or its items."""
    if not is_data(value.type, arrays=False):
        raise Unsupported(Why.STORED(value.type, "a container"))
    if b.spaces[space].maker in (tuple, frozenset):
        raise Unsupported(Why.CONSTRUCT(f"changing {b.spaces[space].name}"))
    if b.spaces[space].maker is bytearray:
        b.check((byte := as_index(b, value)).outside(0, 255))
        value = integer(byte)
    b.spaces.note(space, written=True)
    return coerce(b, value, b.spaces.admit(space, part, value.type))


def put(b: Context, sequence: Value, at: Term, value: Value) -> None:
    """Replace the item of a list at a position that is known to be in bounds."""
    value = admitted(b, space_of(sequence), "item", value)
    b.spaces.note(space_of(sequence), changed=True)
    store(b, space_of(sequence), entry_address(b, sequence, at), value)


def new_container(b: Context, family: Family, maker: type, default: object = None) -> Value:
    space = b.space_made_here(
        Space(family, f"a new {maker.__name__}", maker=maker, default=default, private=True)
    )
    return Value(Container(family, space), tuple(b.access("new", space, (), Kind.INT, writes=True)))


@method(list, "append")
def append(b: Context, sequence: Value, value: Value) -> Value:
    b.spaces.note(space := space_of(sequence), resized=True)
    b.access(
        "append", space, (sequence.term, *admitted(b, space, "item", value).words), writes=True
    )
    return b.constant(None)


def list_of(b: Context, values: list[Value]) -> Value:
    made = new_container(b, Family.LIST, list)
    for value in values:
        append(b, made, value)
    return made


def repeated(b: Context, values: list[Value], times: Value) -> Value:
    """`[a, b] * times`."""
    made = list_of(b, [])
    with b.count(as_index(b, times)):
        for value in values:
            append(b, made, value)
    return made
