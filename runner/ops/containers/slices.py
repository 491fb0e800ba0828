"""Slices: which positions one picks, and the items at those."""

from typing import NamedTuple

from runner.ir.builder import Term
from runner.ir.types import NONE
from runner.ops.numbers.classes import as_index
from runner.ops.protocols import item_at, length, ops_of
from runner.ops.table import operation
from runner.ops.values import MOST_ITEMS, Context, Value, Walk, a_length, iterator, present


class _Span(NamedTuple):
    first: Term
    step: Term
    length: Term


def steps_across(distance: Term, step: Term) -> Term:
    """The length of a range or a slice whose end is `distance` away in the step's direction."""
    return (distance + (abs(step) - 1)).op("floordiv", abs(step)).op("max", 0)


def span_of(b: Context, size: Term, start: Value, stop: Value, stride: Value) -> _Span:
    step = b.term(1) if stride.type == NONE else as_index(b, stride)
    b.check(step.eq(0) | step.outside(-MOST_ITEMS, MOST_ITEMS))
    forward = step > 0
    low, high = forward.choose(0, -1), forward.choose(size, size - 1)

    def clipped(bound: Value, default: Term) -> Term:
        if bound.type == NONE:
            return default
        at = as_index(b, bound)
        return (at < 0).choose(at + size, at).op("max", low).op("min", high)

    first = clipped(start, forward.choose(low, high))
    end = clipped(stop, forward.choose(high, low))
    count = steps_across(forward.choose(end - first, first - end), step)
    return _Span(first, step, count if count.constant is not None else a_length(b, count))


def items_between(b: Context, sequence: Value, *bounds: Value) -> Value:
    first, step, count = span_of(b, length(b, sequence), *bounds)
    return iterator(Walk(lambda: count, lambda at: item_at(b, sequence, first + at * step)))


@operation("slicing", "a[i:j:k]")
def sliced(b: Context, sequence: Value, *bounds: Value) -> Value:
    sequence = present(b, sequence)
    return ops_of(sequence).slice(b, sequence, *bounds)


def to_go_through(b: Context, sequence: Value, *bounds: Value) -> Value:
    """A slice of which only the items are wanted, so that it may need no copy."""
    sequence = present(b, sequence)
    if ops_of(sequence).is_sliced_in_place(b, sequence):
        return items_between(b, sequence, *bounds)
    return sliced(b, sequence, *bounds)
