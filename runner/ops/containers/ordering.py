"""Lists kept in order: sorting, heaps and bisection."""

import bisect
import heapq
import operator
from functools import partial

from runner.ir.builder import Term
from runner.ir.nodes import Kind
from runner.ir.types import FLOAT32, NONE, Number, Text, Tuple
from runner.ops.comparisons import compare
from runner.ops.containers.lists import clear, copy, pop_last
from runner.ops.containers.sequences import append, is_list, put
from runner.ops.containers.streams import Stream, collected, drained
from runner.ops.numbers import floats
from runner.ops.numbers.classes import as_index
from runner.ops.protocols import item_at, length
from runner.ops.table import method, operation
from runner.ops.values import Context, Value, choose, integer, present, refuse, space_of, tuple_of


def _less(b: Context, one: Value, other: Value) -> Term:
    return compare(operator.lt, b, one, other).term


def _a_list(b: Context, name: str, value: Value) -> Value:
    value = present(b, value)
    if not is_list(b, value):
        raise refuse(name, value)
    b.contents(space_of(value))
    return value


def _check_total_order(b: Context, key: Value) -> None:
    """Under a total order every stable sort gives the same result."""
    key = present(b, key)
    match key.type:
        case Tuple():
            for item in key.items:
                _check_total_order(b, item)
        case Number(classes) if FLOAT32 not in classes or key.type.only:
            if key.term.kind is Kind.FLOAT:
                b.check(floats.is_nan(key.term))
        case Text():
            pass
        case _:
            raise refuse("sorting by a key", key)


def _merge_sorted(b: Context, rows: Value, descending: Term) -> Value:
    """A list of the rows, which are tuples, in order of their last items."""
    spare = collected(b, drained(b, rows))
    type_, count = b.spaces.join(rows.type, spare.type), length(b, rows)
    source, target = (Value(type_, (b.variable(value.term),)) for value in (rows, spare))
    width = b.variable(1)
    with b.loop() as done:
        b.leave(done, width >= count)
        left, right, middle, end = (b.variable(0) for _ in range(4))
        with b.count(count) as at:
            with b.when(at.eq(end)):
                left.set(at)
                middle.set((at + width).op("min", count))
                right.set(middle)
                end.set((middle + width).op("min", count))
            one, other = (item_at(b, source, n.op("min", count - 1)) for n in (left, right))
            x, y = one.items[-1], other.items[-1]
            ahead = _less(b, choose(b, descending, x, y), choose(b, descending, y, x))
            from_right = (right < end) & (left.eq(middle) | ahead)
            put(b, target, at, choose(b, from_right, other, one))
            right.set(right + from_right.as_word())
            left.set(left + (~from_right).as_word())
        filled = b.variable(target.term)
        target.term.set(source.term)
        source.term.set(filled)
        width.set(width * 2)
    return source


def _in_order(b: Context, iterable: Value, key: Value | None, reverse: Value | None) -> Stream:
    descending = as_index(b, reverse or b.constant(False)).ne(0)
    if key and key.type == NONE:
        key = None

    def row(item: Value) -> Value:
        parts = [item, b.apply(key, item)] if key else [item]
        _check_total_order(b, parts[-1])
        return tuple_of(parts)

    items = drained(b, iterable, any_order=key is None)
    if key:
        items = drained(b, collected(b, items))
    rows = collected(b, Stream(lambda body: items.run(lambda item: body(row(item)))))
    ordered = drained(b, _merge_sorted(b, rows, descending))
    return Stream(lambda body: ordered.run(lambda found: body(found.items[0])))


@operation(sorted, "sorted", iterates=True, keywords="key reverse")
def _sorted(
    b: Context, iterable: Value, /, *, key: Value | None = None, reverse: Value | None = None
) -> Value:
    return collected(b, _in_order(b, iterable, key, reverse))


@method(list, "sort", keywords="key reverse")
def _sort(
    b: Context, sequence: Value, *, key: Value | None = None, reverse: Value | None = None
) -> Value:
    items = copy(b, sequence)
    clear(b, sequence)  # While Python sorts a list, a key finds it empty.
    ordered = _in_order(b, items, key, reverse)
    b.check(length(b, sequence).ne(0))
    ordered.run(partial(append, b, sequence))
    return b.constant(None)


def _rise(b: Context, heap: Value, top: Term, start: Term, item: Value) -> None:
    """Put the item at `start` or above it, as `heapq._siftdown` does."""
    at = b.variable(start)
    with b.loop() as settled:
        b.leave(settled, at <= top)
        parent = item_at(b, heap, above := (at - 1) >> 1)
        b.leave(settled, ~_less(b, item, parent))
        put(b, heap, at, parent)
        at.set(above)
    put(b, heap, at, item)


def _sink(b: Context, heap: Value, top: Term, item: Value) -> None:
    """Put the item at `top` or below it, as `heapq._siftup` does: down to a leaf, then back."""
    at, count = b.variable(top), length(b, heap)
    with b.loop() as at_leaf:
        child = b.variable(at * 2 + 1)
        b.leave(at_leaf, child >= count)
        with b.when(child + 1 < count):
            stays = _less(b, item_at(b, heap, child), item_at(b, heap, child + 1))
            child.set(child + (~stays).as_word())
        put(b, heap, at, item_at(b, heap, child))
        at.set(child)
    _rise(b, heap, top, at, item)


@operation(heapq.heappush, "heapq.heappush")
def _heappush(b: Context, heap: Value, item: Value, /) -> Value:
    count = length(b, heap := _a_list(b, "heappush", heap))
    append(b, heap, item)
    _rise(b, heap, b.term(0), count, item)
    return b.constant(None)


@operation(heapq.heappop, "heapq.heappop")
def _heappop(b: Context, heap: Value, /) -> Value:
    b.check(length(b, heap := _a_list(b, "heappop", heap)).eq(0))
    least, last = item_at(b, heap, b.term(0)), pop_last(b, heap)
    with b.when(length(b, heap) > 0):
        _sink(b, heap, b.term(0), last)
    return least


@operation(heapq.heapreplace, "heapq.heapreplace")
def _heapreplace(b: Context, heap: Value, item: Value, /) -> Value:
    b.check(length(b, heap := _a_list(b, "heapreplace", heap)).eq(0))
    least = item_at(b, heap, b.term(0))
    _sink(b, heap, b.term(0), item)
    return least


@operation(heapq.heapify, "heapq.heapify")
def _heapify(b: Context, heap: Value, /) -> Value:
    # Python visits the parents of a large heap in another order, with the same result.
    parents = length(b, heap := _a_list(b, "heapify", heap)) >> 1
    with b.count(parents) as step:
        at = parents - 1 - step
        _sink(b, heap, at, item_at(b, heap, at))
    return b.constant(None)


def _bisect(rightmost: bool, b: Context, sequence: Value, item: Value, /) -> Value:
    sequence = _a_list(b, "bisect", sequence)
    low, high = b.variable(0), b.variable(length(b, sequence))
    with b.loop() as found:
        b.leave(found, low >= high)
        probe = item_at(b, sequence, middle := (low + high) >> 1)
        before = _less(b, item, probe) if rightmost else ~_less(b, probe, item)
        high.set(before.choose(middle, high))
        low.set(before.choose(low, middle + 1))
    return integer(low)


operation(bisect.bisect_left, "bisect.bisect_left")(partial(_bisect, False))
operation(bisect.bisect_right, "bisect.bisect_right")(partial(_bisect, True))
