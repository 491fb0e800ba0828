"""Dicts and sets as containers: their subscripts, membership, iteration and views."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from runner.ir.builder import Term
from runner.ir.types import Family
from runner.ops.containers import tables
from runner.ops.containers.sequences import EntriesOps
from runner.ops.containers.tables import key_at, require_order, value_at
from runner.ops.protocols import implements, length, walk_of
from runner.ops.spaces import Unsupported
from runner.ops.table import method
from runner.ops.values import Context, Value, Walk, iterator, refuse, space_of, tuple_of
from runner.reasons import Why


class _TableOps(EntriesOps):
    def contains(self, b: Context, value: Value, item: Value) -> Term:
        return tables.has(b, value, item)


@implements(Family.DICT)
class DictOps(_TableOps):
    def get_item(self, b: Context, value: Value, index: Value) -> Value:
        return tables.get_item(b, value, index)

    def set_item(self, b: Context, value: Value, index: Value, item: Value) -> None:
        tables.set_item(b, value, index, item)

    def delete_item(self, b: Context, value: Value, index: Value) -> None:
        if b.spaces[space_of(value)].maker is Counter:
            super().delete_item(b, value, index)
        else:
            tables.remove(b, value, index)

    def walk(self, b: Context, value: Value) -> Walk:
        return _entries(b, value, partial(key_at, b, value))

    def drain(self, b: Context, value: Value, *, any_order: bool) -> Walk:
        if not any_order:
            require_order(b, value)
        return _stored_keys(b, value)


@implements(Family.SET)
class SetOps(_TableOps):
    def get_item(self, b: Context, value: Value, index: Value) -> Value:
        raise refuse("an item", value)

    def walk(self, b: Context, value: Value) -> Walk:
        # Only a set that Python filled is mirrored in the order that Python goes through it.
        if (space := b.contents(space_of(value))).written:
            raise Unsupported(Why.ITERATED(space.name, "fills that set"))
        b.spaces.note(space_of(value), order_is_read=True)
        return _stored_keys(b, value)

    def drain(self, b: Context, value: Value, *, any_order: bool) -> Walk:
        return _stored_keys(b, value) if any_order else self.walk(b, value)


def _stored_keys(b: Context, table: Value) -> Walk:
    """The keys in the order in which they lie in the heap."""
    return Walk(partial(length, b, table), partial(key_at, b, table))


def _entries(b: Context, table: Value, item: Callable[[Term], Value]) -> Walk:
    count = length(b, table)
    require_order(b, table)

    def unchanged() -> Term:
        b.check(length(b, table).ne(count))
        return count

    return Walk(unchanged, item, frozenset({space_of(table)}))


@method(dict, "keys")
def _keys(b: Context, table: Value) -> Value:
    return iterator(walk_of(b, table))


@method(dict, "values")
def _values(b: Context, table: Value) -> Value:
    return iterator(_entries(b, table, partial(value_at, b, table)))


@method(dict, "items")
def _items(b: Context, table: Value) -> Value:
    def item(at: Term) -> Value:
        return tuple_of([key_at(b, table, at), value_at(b, table, at)])

    return iterator(_entries(b, table, item))
