"""The usual cases of `sum`, `min`, `max` and `zip`. Some give `UNSUPPORTED` for any other."""

import sys

from runner.managed.runtime.control import refuse
from runner.managed.runtime.heap import from_float
from runner.managed.runtime.layout import (
    NONE,
    TUPLE_HEAD,
    UNSUPPORTED,
    Sequence,
    decoded,
    is_float,
    is_sequence,
    is_small,
)
from runner.managed.runtime.numbers import double_of, has_double
from runner.managed.runtime.reals import are_real, as_double
from runner.managed.runtime.sequences import sized
from runner.managed.runtime.subset import Value, sum_overflows

COMPENSATES_SUMS = sys.version_info >= (3, 12)


def plain_sum(iterable: Value, start: Value) -> Value:
    if not (is_sequence(iterable) and is_small(start)):
        return UNSUPPORTED
    items, size, at = Sequence(iterable).items, Sequence(iterable).size, 0
    while at < size and is_small(items[at]) and not sum_overflows(start, items[at] - 1):
        start, at = start + (items[at] - 1), at + 1
    if at == size:
        return start
    if COMPENSATES_SUMS or not is_float(items[at]):
        return UNSUPPORTED
    total = double_of(start)
    for later in range(at, size):
        if not has_double(items[later]):
            return UNSUPPORTED
        total += double_of(items[later])
    return from_float(total)


def plain_extreme(iterable: Value, is_greatest: bool) -> Value:
    if not (is_sequence(iterable) and Sequence(iterable).size):
        return UNSUPPORTED
    items = Sequence(iterable).items
    best = items[0]
    for at in range(Sequence(iterable).size):
        item = items[at]
        if is_small(item & best):
            best = max(best, item) if is_greatest else min(best, item)
        elif are_real(item, best):
            x, y = as_double(item, decoded(item)), as_double(best, decoded(best))
            best = item if (x > y if is_greatest else x < y) else best
        else:
            return UNSUPPORTED
    return best


def row_at(iterables: Sequence, position: int) -> Value:
    """Of sequences only. It is None once one of them has ended."""
    row = sized(TUPLE_HEAD, iterables.size)
    for at in range(iterables.size):
        if not is_sequence(source := Sequence(iterables.items[at])):
            refuse(source)
        if position >= source.size:
            return NONE
        row.items[at] = source.items[position]
    return row
