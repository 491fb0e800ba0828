"""Ranges, which are held as a start, a step and a length."""

from functools import partial

from runner.ir.builder import Term
from runner.ir.types import Range
from runner.ops.containers.sequences import SizedOps
from runner.ops.containers.slices import steps_across
from runner.ops.numbers.classes import as_index
from runner.ops.protocols import implements
from runner.ops.table import operation
from runner.ops.values import MOST_ITEMS, Context, Value, Walk, integer, refuse

_FARTHEST = 2**61


@implements(Range)
class RangeOps(SizedOps):
    def length(self, b: Context, value: Value) -> Term:
        return value.words[2]

    def item_at(self, b: Context, value: Value, at: Term) -> Value:
        return integer(value.term + at * value.words[1])

    def contains(self, b: Context, value: Value, item: Value) -> Term:
        start, step, count = value.words
        offset = as_index(b, item).op("sub", start)
        return offset.op("mod", step).eq(0) & offset.op("floordiv", step).op("ult", count)

    def is_sliced_in_place(self, b: Context, value: Value) -> bool:
        return True

    def walk(self, b: Context, value: Value) -> Walk:
        return Walk(partial(self.length, b, value), partial(_bounded_item, value))


def _bounded_item(value: Value, at: Term) -> Value:
    """An item, marked as lying between the first and the last."""
    start, step, count = value.words
    last = start + (count - 1) * step
    if step.constant is None:
        ends = start.op("min", last), start.op("max", last)
    else:
        ends = (start, last) if step.constant > 0 else (last, start)
    return integer((start + at * step).op("within", *ends))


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
