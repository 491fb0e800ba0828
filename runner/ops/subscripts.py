"""Subscripts and `in`, each sent to the family of its container."""

import operator
from collections import Counter
from functools import reduce

from runner.ir.builder import Term
from runner.ir.types import Array, Container, Family, Range, Static, Text, Tuple
from runner.ops.comparisons import same_item
from runner.ops.containers import lists, records, sequences, tables
from runner.ops.containers.sequences import space_of
from runner.ops.numbers.classes import as_index
from runner.ops.numpy import vectors
from runner.ops.table import operation
from runner.ops.values import Context, Value, boolean, present, refuse


@operation(operator.getitem, "a[i]")
def get_item(b: Context, container: Value, index: Value) -> Value:
    container = present(b, container)
    if sequences.is_a(Family.RECORD, container):
        return records.get_field(b, container, records.key_name(b, container, index))
    if sequences.is_a(Family.SET, container):
        raise refuse("an item", container)
    family = tables if sequences.is_a(Family.DICT, container) else sequences
    item: Value = family.get_item(b, container, index)
    return item


def _picks_a_row(array: Array, index: Value) -> bool:
    return array.dimensions == 1 + (len(index.items) if isinstance(index.type, Tuple) else 1)


@operation(operator.setitem, "a[i] = b")
def set_item(b: Context, container: Value, index: Value, value: Value) -> Value:
    container = present(b, container)
    if sequences.is_a(Family.RECORD, container):
        records.set_field(b, container, records.key_name(b, container, index), value)
    elif isinstance(container.type, Array) and _picks_a_row(container.type, index):
        vectors.update(b, lambda old, new: new, get_item(b, container, index), present(b, value))
    else:
        family = tables if sequences.is_a(Family.DICT, container) else sequences
        family.set_item(b, container, index, value)
    return b.constant(None)


@operation(operator.delitem, "del a[i]")
def _delete_item(b: Context, container: Value, index: Value) -> Value:
    container = present(b, container)
    if (
        sequences.is_a(Family.DICT, container)
        and b.spaces[space_of(container)].maker is not Counter
    ):
        return tables.remove(b, container, index)
    if sequences.is_a(Family.LIST, container) and b.spaces[space_of(container)].maker is list:
        lists.pop(b, container, index)
        return b.constant(None)
    raise refuse("deleting an item", container)


@operation(operator.contains, "a in b")
def contains(b: Context, container: Value, item: Value) -> Value:
    container = present(b, container)
    if sequences.is_a(Family.DICT, container) or sequences.is_a(Family.SET, container):
        return boolean(tables.has(b, container, item))
    match container.type:
        case Container(Family.RECORD):
            return boolean(records.has_field(b, container, records.key_name(b, container, item)))
        case Tuple(record=None):
            matches = [same_item(b, other, item) for other in container.items]
            return boolean(reduce(Term.__or__, matches, b.term(False)))
        case Range():
            start, step, count = container.words
            offset = as_index(b, item).op("sub", start)
            return boolean(
                offset.op("mod", step).eq(0) & offset.op("floordiv", step).op("ult", count)
            )
        case Text() if isinstance(item.type, Text):
            b.check(item.term >= 0)  # Only single characters are searched for here.
        case Text() | Static() | Tuple():
            raise refuse("in", item, container)
        case _ if not sequences.is_list_like(b, container):
            raise refuse("in", item, container)
    found = b.variable(False)
    with b.block() as done, b.count(sequences.length(b, container)) as at:
        found.set(same_item(b, sequences.item_at(b, container, at), item))
        b.leave(done, found)
    return boolean(found)
