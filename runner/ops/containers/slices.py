"""Slices: copies of lists, views of arrays, and the items of any sequence to go through."""

from dataclasses import replace
from typing import NamedTuple

from runner.ir.builder import Term
from runner.ir.types import NONE, UNNAMED_VIEW, Array, Container, Family, Range, Text, Tuple
from runner.ops.containers import sequences
from runner.ops.containers.iteration import Walk, iterator
from runner.ops.containers.streams import collected, stream_of
from runner.ops.numbers.classes import as_index
from runner.ops.table import operation
from runner.ops.values import MOST_ITEMS, Context, Value, a_length, present, refuse, tuple_of


class _Span(NamedTuple):
    first: Term
    step: Term
    length: Term


def _span(b: Context, length: Term, start: Value, stop: Value, stride: Value) -> _Span:
    step = b.term(1) if stride.type == NONE else as_index(b, stride)
    b.check(step.eq(0) | step.outside(-MOST_ITEMS, MOST_ITEMS))
    forward = step > 0
    low, high = forward.choose(0, -1), forward.choose(length, length - 1)

    def clipped(bound: Value, default: Term) -> Term:
        if bound.type == NONE:
            return default
        at = as_index(b, bound)
        return (at < 0).choose(at + length, at).op("max", low).op("min", high)

    first = clipped(start, forward.choose(low, high))
    end = clipped(stop, forward.choose(high, low))
    count = sequences.steps_across(forward.choose(end - first, first - end), step)
    return _Span(first, step, count if count.constant is not None else a_length(b, count))


def _walk(b: Context, sequence: Value, *bounds: Value) -> Value:
    first, step, count = _span(b, sequences.length(b, sequence), *bounds)
    return iterator(
        Walk(lambda: count, lambda at: sequences.item_at(b, sequence, first + at * step))
    )


@operation("slicing", "a[i:j:k]")
def sliced(b: Context, sequence: Value, *bounds: Value) -> Value:
    sequence = present(b, sequence)
    match sequence.type:
        case Container(Family.LIST, space) if b.spaces[space].maker is list:
            return collected(b, stream_of(b, _walk(b, sequence, *bounds)))
        case Tuple() if (items := stream_of(b, _walk(b, sequence, *bounds)).unrolled()) is not None:
            return tuple_of([*items])
        case Array(dimensions=rank) as type_:
            first, step, count = _span(b, sequences.length(b, sequence), *bounds)
            words = list(sequence.words)
            words[1], words[2] = words[1] + first * words[2 + rank], count
            words[2 + rank] *= step
            dense = type_.dense and (rank > 1 or step.constant == 1)
            return Value(replace(type_, dense=dense, depth=UNNAMED_VIEW), tuple(words))
    raise refuse("a slice", sequence)


def to_go_through(b: Context, sequence: Value, *bounds: Value) -> Value:
    """A slice of which only the items are wanted, so that it may need no copy."""
    sequence = present(b, sequence)
    match sequence.type:
        case Container(Family.LIST, space):
            if b.spaces[space].maker in (list, tuple) and not b.spaces[space].changed:
                return _walk(b, sequence, *bounds)
        case Text() | Range():
            return _walk(b, sequence, *bounds)
    return sliced(b, sequence, *bounds)
