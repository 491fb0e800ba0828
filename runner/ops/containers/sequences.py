"""Lists, arrays, strings, tuples and ranges: their lengths and their items."""

from dataclasses import replace

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.nodes import WORD, Kind
from runner.ir.stops import Stop
from runner.ir.types import (
    Array,
    Container,
    Family,
    Number,
    Range,
    Space,
    Text,
    Tuple,
    Type,
    is_data,
)
from runner.ops.numbers.classes import (
    as_float,
    as_index,
    as_int,
    as_single,
    check_fits,
    number,
    truncated,
)
from runner.ops.spaces import Unsupported
from runner.ops.table import Attribute, method, operation
from runner.ops.values import (
    MOST_ITEMS,
    Context,
    Value,
    a_length,
    choose,
    coerce,
    integer,
    present,
    refuse,
    tuple_of,
)

_FARTHEST = 2**61


def space_of(value: Value) -> int:
    assert isinstance(value.type, (Container, Array))
    return value.type.space


def is_a(family: Family, value: Value) -> bool:
    return isinstance(value.type, Container) and value.type.family is family


def is_list_like(b: Context, value: Value) -> bool:
    """A bytearray is held as a list too, but NumPy and `in` treat it as bytes."""
    return is_a(Family.LIST, value) and b.spaces[space_of(value)].maker is not bytearray


def length(b: Context, value: Value) -> Term:
    value = present(b, value)
    match value.type:
        case Tuple(items):
            return b.term(len(items))
        case Range():
            return value.words[2]
        case Array():
            return a_length(b, value.words[2])
        case Text():
            return (value.term < 0).choose(1, a_length(b, _text_field(b, value, layout.LENGTH)))
        case Container(Family.LIST | Family.DICT | Family.SET, space):
            b.contents(space)
            return a_length(b, b.load(layout.header(space), value.term + layout.LENGTH))
    raise refuse("len", value)


@operation(len, "len")
def _len(b: Context, value: Value) -> Value:
    return integer(length(b, value))


def position(b: Context, index: Value, count: Term, *, wraps: bool = True) -> Term:
    """The index, checked, and counted from the end if it is negative."""
    at = as_index(b, index)
    hopeful = Stop.INDEX in b.hopes and at.constant is None
    if wraps and not hopeful:
        at = (at < 0).choose(at + count, at)
    b.check(count.op("ule", at), Stop.INDEX if hopeful else Stop.FAULT)
    return at


def item_at(b: Context, value: Value, at: Term) -> Value:
    """The item at a position that is known to be in bounds."""
    match value.type:
        case Range():
            return integer(value.term + at * value.words[1])
        case Array():
            return _array_item(b, value, at)
        case Text():
            code = b.load(layout.TEXT, _text_field(b, value, layout.DATA) + at * 4, "I")
            return Value(Text(), ((value.term < 0).choose(value.term, -1 - code),))
        case Tuple():
            found, *others = value.items
            if at.constant is not None:
                return value.items[int(at.constant)]
            for other_at, other in enumerate(others, 1):
                found = choose(b, at.eq(other_at), other, found)
            return found
    space = b.contents(space_of(value))
    if space.item is None:
        raise Unsupported(f"{space.name} is empty when the loop begins, and is read")
    return load(b, space_of(value), entry_address(b, value, at), space.item)


def _text_field(b: Context, text: Value, field: int) -> Term:
    return b.load(layout.TEXT, text.term.op("max", layout.NOWHERE) + field)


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
        raise Unsupported(f"{value.type} is put in a container")
    if b.spaces[space].maker in (tuple, frozenset):
        raise Unsupported(f"{b.spaces[space].name} cannot be changed")
    if b.spaces[space].maker is bytearray:
        b.check((byte := as_index(b, value)).outside(0, 255))
        value = integer(byte)
    b.spaces.note(space, written=True)
    return coerce(b, value, b.spaces.admit(space, part, value.type))


def get_item(b: Context, sequence: Value, index: Value) -> Value:
    if isinstance(sequence.type, Array):
        for part in _array_indexes(b, sequence, index):
            sequence = item_at(b, sequence, position(b, part, length(b, sequence)))
        return sequence
    if isinstance(sequence.type, Tuple) and not sequence.items:
        raise refuse("an item", sequence)
    at = position(b, index, length(b, sequence))
    if isinstance(sequence.type, Tuple) and at.constant is not None:
        at = b.term(int(at.constant) % len(sequence.items))
    return item_at(b, sequence, at)


def set_item(b: Context, sequence: Value, index: Value, value: Value) -> None:
    if isinstance(sequence.type, Array):
        _set_array_item(b, sequence, sequence.type, index, value)
    elif is_a(Family.LIST, sequence):
        put(b, sequence, position(b, index, length(b, sequence)), value)
    else:
        raise refuse("assigning to an item", sequence)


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


def steps_across(distance: Term, step: Term) -> Term:
    """The length of a range or a slice whose end is `distance` away in the step's direction."""
    return (distance + (abs(step) - 1)).op("floordiv", abs(step)).op("max", 0)


@operation(range, "range")
def make_range(b: Context, first: Value, *rest: Value) -> Value:
    if len(rest) > 2:
        raise refuse("range", first, *rest)
    given = [as_index(b, value) for value in (first, *rest)]
    for term in given:
        b.check(term.outside(-_FARTHEST, _FARTHEST))
    start, stop, step = [*(given if rest else [b.term(0), *given]), b.term(1)][:3]
    b.check(step.eq(0))
    count = steps_across((step > 0).choose(stop - start, start - stop), step)
    b.check(count > MOST_ITEMS)
    return Value(Range(), (start, step, count))


def _array_indexes(b: Context, array: Value, index: Value) -> list[Value]:
    assert isinstance(array.type, Array)
    parts = index.items if isinstance(index.type, Tuple) else [index]
    if not 0 < len(parts) <= array.type.dimensions:
        raise refuse("this indexing", array)
    if any(s.kind is Kind.BOOL for part in parts for s in number(b, part)[1].classes):
        raise Unsupported("an array is indexed by a bool")
    return parts


def array_address(array: Value, at: Term) -> Term:
    assert isinstance(array.type, Array)
    known_stride = array.type.dimensions == 1 and array.type.dense
    stride = array.type.scalar.size if known_stride else array.words[2 + array.type.dimensions]
    return array.words[1] + at * stride


def _array_item(b: Context, array: Value, at: Term) -> Value:
    type_ = array.type
    assert isinstance(type_, Array)
    address, rank = array_address(array, at), type_.dimensions
    if rank > 1:
        words = array.term, address, *array.words[3 : 2 + rank], *array.words[3 + rank :]
        return Value(replace(type_, dimensions=rank - 1, depth=type_.depth + 1), words)
    b.spaces.note(type_.space, read=True)
    cell = b.load(layout.items(type_.space), address, type_.scalar.element)
    return Value(Number.of(type_.scalar), (cell.ne(0) if type_.scalar.kind is Kind.BOOL else cell,))


def _set_array_item(b: Context, array: Value, type_: Array, index: Value, value: Value) -> None:
    *leading, last = _array_indexes(b, array, index)
    if len(leading) + 1 < type_.dimensions:
        raise Unsupported("a whole row of an array is assigned")
    row = get_item(b, array, tuple_of(leading)) if leading else array
    address = array_address(row, position(b, last, length(b, row)))
    b.spaces.note(type_.space, written=True, changed=True)
    b.store(layout.items(type_.space), address, _as_cell(b, value, type_), type_.scalar.element)


def _as_cell(b: Context, value: Value, array: Array) -> Term:
    value, type_ = number(b, value)
    if array.scalar.kind is Kind.BOOL:
        return as_float(b, value).ne(0.0)
    if array.scalar.kind is Kind.FLOAT:
        term = as_float(b, value)
        if array.scalar.narrow and type_.kind is Kind.INT:
            b.check(abs(term) >= 2.0**53)  # Rounding twice might differ from rounding once.
        return as_single(b, term) if array.scalar.narrow else term
    term = truncated(b, value.term) if type_.kind is Kind.FLOAT else as_int(b, value)
    check_fits(b, term, Number.of(array.scalar))
    return term


@operation(Attribute(Array, "shape"), "ndarray.shape")
def _shape(b: Context, array: Value) -> Value:
    assert isinstance(array.type, Array)
    return tuple_of([integer(a_length(b, n)) for n in array.words[2 : 2 + array.type.dimensions]])


@operation(Attribute(Array, "size"), "ndarray.size")
def _size(b: Context, array: Value) -> Value:
    size = b.term(1)
    for extent in _shape(b, array).words:
        size *= extent
    return integer(a_length(b, size))
