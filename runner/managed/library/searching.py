"""`bisect`, and the parts of `heapq` that the runtime does not have."""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush, heapreplace
from typing import Any

from runner.managed.library.builtins import NOTHING
from runner.managed.library.native import (
    expect_true,
    is_float,
    is_plainly_ordered,
    is_small,
    unsupported,
)
from runner.managed.marks import stands_for


@stands_for("_bisect.bisect_left")
def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    hi = _end(a, lo, hi)
    while lo < hi:
        middle = lo + hi >> 1
        if (a[middle] if key is None else key(a[middle])) < x:
            lo = middle + 1
        else:
            hi = middle
    return lo


@stands_for("_bisect.bisect_right")
def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> Any:
    hi = _end(a, lo, hi)
    while lo < hi:
        middle = lo + hi >> 1
        if x < (a[middle] if key is None else key(a[middle])):
            hi = middle
        else:
            lo = middle + 1
    return lo


def _as_list(sequence: Any) -> Any:
    return sequence if isinstance(sequence, list) else unsupported(sequence)


def _end(sequence: Any, lo: Any, hi: Any) -> Any:
    expect_true(lo >= 0)
    return len(sequence) if hi is None or hi == -1 else hi


@stands_for("_bisect.insort_left")
def insort_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    _as_list(a).insert(bisect_left(a, x if key is None else key(x), lo, hi, key=key), x)


@stands_for("_bisect.insort_right")
def insort_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    _as_list(a).insert(bisect_right(a, x if key is None else key(x), lo, hi, key=key), x)


@stands_for("heapq.nsmallest")
def nsmallest(n: Any, iterable: Any, key: Any = None) -> Any:
    return _best(n, iterable, key, False)


@stands_for("heapq.nlargest")
def nlargest(n: Any, iterable: Any, key: Any = None) -> Any:
    return _best(n, iterable, key, True)


@stands_for("heapq.merge")
def merge(*iterables: Any, key: Any = None) -> Iterator[Any]:
    """Its entries compare as CPython's do, and the last source left needs no keys."""
    heap: list[Any] = []
    for order, iterable in enumerate(iterables):
        rest = iter(iterable)
        if (item := next(rest, NOTHING)) is not NOTHING:
            heap.append([item if key is None else key(item), order, item, rest])
    heapify(heap)
    while len(heap) > 1:
        entry = heap[0]
        yield entry[2]
        if (item := next(entry[3], NOTHING)) is NOTHING:
            heappop(heap)
        else:
            entry[0], entry[2] = item if key is None else key(item), item
            heapreplace(heap, entry)
    if heap:
        yield heap[0][2]
        yield from heap[0][3]


def _best(count: Any, iterable: Any, key: Any, is_largest: bool) -> Any:
    """A stable sort gives the same, if the keys have a plain order."""
    if count < 1:
        unsupported(count)
    items, keys = [], []
    for item in iterable:
        items.append(item)
        keys.append(item if key is None else key(item))
    places = _contenders(keys, count, 1 if is_largest else -1)
    if not is_plainly_ordered([keys[at] for at in places]):
        unsupported(iterable)
    places.sort(key=lambda at: keys[at], reverse=is_largest)
    return [items[at] for at in places[:count]]


def _contenders(keys: Any, count: Any, sign: Any) -> Any:
    """The places of those that may be among the best. Only numbers are ruled out."""
    best: list[Any] = []
    for key in keys:
        if not (is_small(key) or (is_float(key) and key == key)):
            return list(range(len(keys)))
        if len(best) < count:
            heappush(best, sign * key)
        elif sign * key > best[0]:
            heapreplace(best, sign * key)
    return [at for at in range(len(keys)) if sign * keys[at] >= best[0]]
