"""Finding, adding and removing the entries of dicts and sets."""

from collections import Counter
from typing import Any

from runner.ir import layout
from runner.ir.builder import Term
from runner.ir.nodes import WORD, Kind
from runner.ir.stops import Stop
from runner.ir.types import FLOAT32, Family, Number, Optional, Space, Text, Tuple, Type, spaces_in
from runner.ops.containers.sequences import (
    admitted,
    entry_address,
    list_of,
    load,
    new_container,
)
from runner.ops.containers.sequences import store as store_words
from runner.ops.numbers import floats
from runner.ops.spaces import Unsupported
from runner.ops.table import method
from runner.ops.values import Context, Value, assign, blank, coerce, space_of, variable
from runner.reasons import Why


def check_hashable(type_: Type) -> None:
    match type_:
        case Tuple(items):
            for item in items:
                check_hashable(item)
        case Optional(inner):
            check_hashable(inner)
        case Number(classes) if FLOAT32 not in classes:
            pass
        case Text():
            pass
        case _:
            raise Unsupported(Why.OPERANDS("a key", type_))


def _compared(b: Context, table: Value, key: Value) -> list[Term]:
    """Words that are equal exactly when the keys are."""
    check_hashable(key.type)
    space = space_of(table)
    held = b.contents(space).key
    joined = b.spaces.join(held or key.type, key.type)
    if held is None or _compared_kinds(joined) != _compared_kinds(held):
        b.spaces.admit(space, "key", joined)
    if not 0 < len(layout.entry_words(b.spaces[space])) <= layout.MOST_ENTRY_WORDS:
        raise Unsupported(
            Why.FOREIGN_FORM(b.spaces[space].name, "a table whose entries are too large")
        )
    words = []
    for word, counts in zip(
        coerce(b, key, joined).words, layout.compared_words(joined), strict=True
    ):
        if counts and word.kind is Kind.FLOAT:
            b.check(floats.is_nan(word))  # Python tells NaNs apart by identity.
            words.append((word + 0.0).as_word())
        elif counts:
            words.append(word.as_word())
    return words


def _compared_kinds(type_: Type) -> list[object]:
    flags = layout.compared_words(type_)
    kinds = [kind for kind, counts in zip(type_.words, flags, strict=True) if counts]
    return [*kinds, getattr(type_, "unsigned", False)]


def _find(b: Context, table: Value, key: Value) -> Term:
    """Negative if the key is absent. Otherwise, in a dict, the position of its entry."""
    args = table.term, *_compared(b, table, key)
    return b.access("find", space_of(table), args, Kind.INT, writes=False)[0]


def has(b: Context, table: Value, key: Value) -> Term:
    return _find(b, table, key) >= 0


def _insert(b: Context, table: Value, key: Value, *value: Value) -> None:
    """Add an entry for a key that is absent."""
    b.spaces.note(space := space_of(table), resized=True)
    words = [*admitted(b, space, "key", key).words]
    words += [word for item in value for word in admitted(b, space, "item", item).words]
    b.access("insert", space, (table.term, *_compared(b, table, key), *words), writes=True)


def _value_address(b: Context, table: Value, at: Term) -> Term:
    key = b.spaces[space_of(table)].key
    return entry_address(b, table, at) + WORD * len(key.words if key else ())


def key_at(b: Context, table: Value, at: Term) -> Value:
    if (key := b.contents(space_of(table)).key) is None:
        raise Unsupported(Why.EMPTY("a dict or set"))
    return load(b, space_of(table), entry_address(b, table, at), key)


def value_at(b: Context, table: Value, at: Term) -> Value:
    if (item := b.contents(space_of(table)).item) is None:
        raise Unsupported(Why.EMPTY("a dict"))
    return load(b, space_of(table), _value_address(b, table, at), item)


def get_item(b: Context, table: Value, key: Value) -> Value:
    space = b.contents(space_of(table))
    if space.maker is Counter:
        return _get(b, table, key, b.constant(0))
    if space.default is None or _is_only_read(b, space):
        b.check((at := _find(b, table, key)) < 0, Stop.ABSENT if space.default else Stop.FAULT)
        return value_at(b, table, at)
    at = b.variable(_find(b, table, key))
    with b.when(at < 0):
        _add_default(b, table, key, _made_by(b, space.default), at)
    return value_at(b, table, at)


def _is_only_read(b: Context, space: Space) -> bool:
    """Whether to hope that a defaultdict has every key, so that rounds stay independent."""
    changes = space.written or any(b.spaces[inner].written for inner in spaces_in(space.item))
    return Stop.ABSENT in b.hopes and space.item is not None and not changes


def _made_by(b: Context, factory: Any) -> Value:
    if factory is list:
        return list_of(b, [])
    if factory is set:
        return set_of(b, [])
    if factory in (int, float, bool):
        return b.constant(factory())
    raise Unsupported(Why.FACTORY("a defaultdict"))


def _add_default(b: Context, table: Value, key: Value, default: Value, at: Term) -> None:
    at.set(b.load(layout.header(space_of(table)), table.term + layout.LENGTH))
    _insert(b, table, key, default)


def set_item(b: Context, table: Value, key: Value, value: Value) -> None:
    space = space_of(table)
    b.contents(space)
    value = admitted(b, space, "item", value)
    b.spaces.note(space, changed=True)
    with b.when((at := _find(b, table, key)) < 0):
        _insert(b, table, key, value)
    with b.otherwise():
        store_words(b, space, _value_address(b, table, at), value)


@method(dict, "get")
def _get(b: Context, table: Value, key: Value, default: Value | None = None, /) -> Value:
    default = default or b.constant(None)
    at, item = _find(b, table, key), b.spaces[space_of(table)].item
    if item is None:
        return default
    result = variable(b, blank(b, b.spaces.join(item, default.type)))
    with b.when(at < 0):
        assign(b, result, default)
    with b.otherwise():
        assign(b, result, value_at(b, table, at))
    return result


@method(dict, "setdefault")
def _setdefault(b: Context, table: Value, key: Value, default: Value, /) -> Value:
    at = b.variable(_find(b, table, key))
    with b.when(at < 0):
        _add_default(b, table, key, default, at)
    return value_at(b, table, at)


@method(set, "add")
def add(b: Context, table: Value, key: Value, /) -> Value:
    with b.when(_find(b, table, key) < 0):
        _insert(b, table, key)
    return b.constant(None)


def give_up_order(b: Context, table: Value) -> None:
    """Give up Python's order of the entries, which is safe only if Python never sees them."""
    if not (space := b.spaces[space_of(table)]).private:
        raise Unsupported(Why.ORDER_LOST(space.name))
    b.spaces.note(space_of(table), order_is_lost=True)


def require_order(b: Context, table: Value) -> None:
    if (space := b.spaces[space_of(table)]).order_is_lost:
        raise Unsupported(Why.ITERATED(space.name, "removes keys from it"))


def _take_out(b: Context, table: Value, key: Value) -> None:
    """Remove the entry of a key that is present."""
    b.spaces.note(space := space_of(table), written=True, changed=True, resized=True)
    b.access("remove", space, (table.term, *_compared(b, table, key)), writes=True)


@method(set, "remove")
def remove(b: Context, table: Value, key: Value, /) -> Value:
    give_up_order(b, table)
    b.check(~has(b, table, key))
    _take_out(b, table, key)
    return b.constant(None)


@method(set, "discard")
def _discard(b: Context, table: Value, key: Value, /) -> Value:
    give_up_order(b, table)
    with b.when(has(b, table, key)):
        _take_out(b, table, key)
    return b.constant(None)


@method(dict, "pop")
def _pop(b: Context, table: Value, key: Value, default: Value | None = None, /) -> Value:
    if default is None:
        b.check((at := _find(b, table, key)) < 0)
    value = _get(b, table, key, default) if default else value_at(b, table, at)
    _discard(b, table, key)
    return value


def new_dict(b: Context) -> Value:
    return new_container(b, Family.DICT, dict)


def set_of(b: Context, keys: list[Value]) -> Value:
    made = new_container(b, Family.SET, set)
    for key in keys:
        add(b, made, key)
    return made
