"""Tuples of a fixed length, which are held as the words of their items."""

import operator
from functools import reduce

from runner.ir.builder import Term
from runner.ir.types import Tuple
from runner.ops.comparisons import compare, same_item
from runner.ops.containers.sequences import by_position
from runner.ops.containers.slices import items_between
from runner.ops.containers.streams import stream_of
from runner.ops.protocols import Comparison, TypeOps, implements, position
from runner.ops.values import Context, Value, Walk, choose, refuse, tuple_of


@implements(Tuple)
class TupleOps(TypeOps):
    def truth(self, b: Context, value: Value) -> Term:
        return b.term(bool(value.items))

    def compare(self, b: Context, how: Comparison, left: Value, right: Value) -> Value:
        result = b.constant(how(len(left.items), len(right.items)))
        for x, y in reversed(list(zip(left.items, right.items, strict=False))):
            differing = b.constant(False) if how is operator.eq else compare(how, b, x, y)
            result = choose(b, same_item(b, x, y), result, differing)
        return result

    def length(self, b: Context, value: Value) -> Term:
        return b.term(len(value.items))

    def item_at(self, b: Context, value: Value, at: Term) -> Value:
        found, *others = value.items
        if at.constant is not None:
            return value.items[int(at.constant)]
        for other_at, other in enumerate(others, 1):
            found = choose(b, at.eq(other_at), other, found)
        return found

    def get_item(self, b: Context, value: Value, index: Value) -> Value:
        if not value.items:
            raise refuse("an item", value)
        at = position(b, index, self.length(b, value))
        if at.constant is not None:
            at = b.term(int(at.constant) % len(value.items))
        return self.item_at(b, value, at)

    def contains(self, b: Context, value: Value, item: Value) -> Term:
        assert isinstance(value.type, Tuple)
        if value.type.record:
            return super().contains(b, value, item)
        matches = [same_item(b, other, item) for other in value.items]
        return reduce(Term.__or__, matches, b.term(False))

    def slice(self, b: Context, value: Value, *bounds: Value) -> Value:
        items = stream_of(b, items_between(b, value, *bounds)).unrolled()
        return super().slice(b, value) if items is None else tuple_of([*items])

    def walk(self, b: Context, value: Value) -> Walk:
        return by_position(b, value) if value.items else super().walk(b, value)
