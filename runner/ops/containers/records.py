"""Records: objects, and dicts that are used only with keys written in the code.

A record has an identity, so it is mirrored like a container. Only the fields that the loop names
are copied, and each lies in a region of its own, so a load of one never depends on a store to
another.
"""

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.nodes import WORD, Kind, Region
from runner.ir.types import Container, Family, Space, Type, is_data
from runner.ops.protocols import TypeOps, implements
from runner.ops.spaces import Unsupported
from runner.ops.table import Method, operation
from runner.ops.values import Context, Value, choose, coerce, space_of
from runner.reasons import Why


class DictRecord:
    """Stands for the class of a dict that is held as a record."""


@implements(Family.RECORD)
class RecordOps(TypeOps):
    def get_item(self, b: Context, value: Value, index: Value) -> Value:
        return get_field(b, value, key_name(b, value, index))

    def set_item(self, b: Context, value: Value, index: Value, item: Value) -> None:
        set_field(b, value, key_name(b, value, index), item)

    def contains(self, b: Context, value: Value, item: Value) -> Term:
        return has_field(b, value, key_name(b, value, item))


def new_record(b: Context, maker: type) -> Value:
    name = f"a new {maker.__name__}"
    space = b.space_made_here(Space(Family.RECORD, name, maker=maker, private=True))
    size = b.term(layout.record_size(b.spaces[space]))
    made = b.access("new", space, (size,), Kind.INT, writes=True)
    return Value(Container(Family.RECORD, space), tuple(made))


def key_name(b: Context, record: Value, key: Value) -> str:
    if b.spaces[space_of(record)].maker is not dict:
        raise Unsupported(Why.OPERANDS("an item", b.spaces[space_of(record)].name))
    if (name := b.spelling(key)) is None:
        raise Unsupported(Why.CONSTRUCT("a computed key of a dict of fields"))
    return name


def _place(b: Context, record: Value, name: str) -> tuple[Region, Term, Type] | None:
    """Where the field's stamp lies, and the type of the value after it, if any record has one."""
    found = layout.fields(b.field(space := space_of(record), name)).get(name)
    return found and (layout.field(space, name), record.term + found.offset, found.type)


def has_field(b: Context, record: Value, name: str) -> Term:
    if (place := _place(b, record, name)) is None:
        return b.term(False)
    return b.load(*place[:2]).ne(layout.UNSET)


def _load(b: Context, record: Value, name: str) -> Value:
    if (place := _place(b, record, name)) is None:
        raise Unsupported(Why.NO_VALUE(f"the field {name} of {b.spaces[space_of(record)].name}"))
    region, address, type_ = place
    kinds = enumerate(type_.words, 1)
    return Value(type_, tuple(b.load_word(region, address + WORD * n, kind) for n, kind in kinds))


def get_field(b: Context, record: Value, name: str) -> Value:
    b.check(~has_field(b, record, name))
    return _load(b, record, name)


def set_field(b: Context, record: Value, name: str, value: Value) -> None:
    if not is_data(value.type, arrays=False):
        raise Unsupported(Why.STORED(value.type, "a field"))
    b.field(space := space_of(record), name)
    b.spaces.admit_field(space, name, value.type)
    b.spaces.note(space, written=True, changed=True)
    place = _place(b, record, name)
    assert place is not None
    region, address, type_ = place
    for number, word in enumerate(coerce(b, value, type_).words, 1):
        b.store(region, address + WORD * number, word)
    with b.when(b.load(region, address) <= layout.UNSET):
        stamp = b.load(layout.header(space), record.term) + 1
        b.store(layout.header(space), record.term, stamp)
        b.store(region, address, stamp)


@operation(Method(DictRecord, "get"), "dict.get")
def _get(b: Context, record: Value, key: Value, default: Value | None = None, /) -> Value:
    name, default = key_name(b, record, key), default or b.constant(None)
    there = has_field(b, record, name)
    return default if there.constant is False else choose(b, there, _load(b, record, name), default)
