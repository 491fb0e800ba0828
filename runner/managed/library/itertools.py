"""`itertools`. Like the real ones, these take their iterators at once and their items late."""

import itertools
from collections.abc import Iterator
from typing import Any

from runner.managed.library.builtins import NOTHING
from runner.managed.library.native import (
    expect_true,
    is_small,
    iterator_if_table,
    next_or,
    picked_tuple,
    unsupported,
)
from runner.managed.marks import stands_for


@stands_for("itertools.count")
class Count:
    __slots__ = ("_next", "_step")

    def __init__(self, start: Any = 0, step: Any = 1) -> None:
        if not (is_small(start) and is_small(step)):
            unsupported(start)
        self._next, self._step = start, step

    def __iter__(self) -> Any:
        return _counting(self)

    @stands_for("itertools.count.__next__")
    def __next__(self) -> Any:
        number = self._next
        self._next = number + self._step
        return number

    @staticmethod
    def host_fields(real: object) -> tuple[int, ...] | None:
        numbers = repr(real).removeprefix("count(").removesuffix(")").split(", ")
        are_ints = all(number.lstrip("-").isdigit() for number in numbers)
        return (*map(int, numbers), 1)[:2] if are_ints else None

    @staticmethod
    def host_object(start: int, step: int) -> object:
        return itertools.count(start, step)

    @staticmethod
    def host_restore(real: Iterator[int], number: int, step: int) -> None:
        taken = (number - (Count.host_fields(real) or (0,))[0]) // (step or 1)
        next(itertools.islice(real, taken, taken), None)


def _counting(counter: Any) -> Iterator[Any]:
    while True:
        yield counter.__next__()


@stands_for("itertools.repeat")
def repeat(item: Any, /, times: Any = NOTHING) -> Any:
    return _for_ever(item) if times is NOTHING else (item for _ in range(times))


def _for_ever(item: Any) -> Iterator[Any]:
    while True:
        yield item


@stands_for("itertools.cycle")
def cycle(iterable: Any, /) -> Any:
    return _cycling(iterator_if_table(iterable))


def _cycling(source: Any) -> Iterator[Any]:
    saved = []
    for item in source:
        saved.append(item)
        yield item
    while saved:
        yield from saved


@stands_for("itertools.chain")
def chain(*iterables: Any) -> Any:
    return from_iterable(iterables)


def from_iterable(iterables: Any, /) -> Any:
    return (item for iterable in iterables for item in iterable)


@stands_for("itertools.islice")
def islice(iterable: Any, first: Any, stop: Any = NOTHING, step: Any = 1, /) -> Any:
    start, stop = (0, first) if stop is NOTHING else (first or 0, stop)
    step = 1 if step is None else step
    if not (is_small(start) and is_small(step) and (stop is None or is_small(stop))):
        unsupported(stop)
    expect_true(start >= 0 and step > 0 and (stop is None or stop >= 0))
    return _sliced(iter(iterable), start, stop, step)


def _sliced(iterator: Any, wanted: Any, stop: Any, step: Any) -> Iterator[Any]:
    at = 0
    while stop is None or at < stop or at < wanted:
        item = next_or(iterator, NOTHING)
        if item is NOTHING:
            return
        if at == wanted:
            yield item
            wanted = wanted + step if stop is None else min(wanted + step, stop)
        at += 1


@stands_for("itertools.accumulate")
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Any:
    return _accumulating(iterator_if_table(iterable), func, NOTHING if initial is None else initial)


def _accumulating(source: Any, function: Any, total: Any) -> Iterator[Any]:
    if total is not NOTHING:
        yield total
    for item in source:
        if total is NOTHING:
            total = item
        else:
            total = total + item if function is None else function(total, item)
        yield total


@stands_for("itertools.pairwise")
def pairwise(iterable: Any, /) -> Any:
    return _neighbours(iterator_if_table(iterable))


def _neighbours(source: Any) -> Iterator[Any]:
    before = NOTHING
    for item in source:
        if before is not NOTHING:
            yield before, item
        before = item


@stands_for("itertools.starmap")
def starmap(function: Any, iterable: Any, /) -> Any:
    return (function(*row) for row in iterable)


@stands_for("itertools.compress")
def compress(data: Any, selectors: Any) -> Any:
    return (item for item, is_kept in zip(data, selectors) if is_kept)  # noqa: B905


@stands_for("itertools.filterfalse")
def filterfalse(function: Any, iterable: Any, /) -> Any:
    return (item for item in iterable if not (item if function is None else function(item)))


@stands_for("itertools.takewhile")
def takewhile(test: Any, iterable: Any, /) -> Any:
    return _taking(test, iterator_if_table(iterable))


def _taking(test: Any, source: Any) -> Iterator[Any]:
    for item in source:
        if not test(item):
            return
        yield item


@stands_for("itertools.dropwhile")
def dropwhile(test: Any, iterable: Any, /) -> Any:
    return _dropping(test, iterator_if_table(iterable))


def _dropping(test: Any, source: Any) -> Iterator[Any]:
    has_begun = False
    for item in source:
        if has_begun or not test(item):
            has_begun = True
            yield item


@stands_for("itertools.zip_longest")
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Any:
    return _longest([iter(iterable) for iterable in iterables], fillvalue)


def _longest(iterators: Any, filler: Any) -> Iterator[Any]:
    active = len(iterators)
    while active:
        row = []
        for at, iterator in enumerate(iterators):
            item = NOTHING if iterator is None else next_or(iterator, NOTHING)
            if item is NOTHING and iterator is not None:
                iterators[at], active = None, active - 1
                if not active:
                    return
            row.append(filler if item is NOTHING else item)
        yield tuple(row)


@stands_for("itertools.groupby")
def groupby(iterable: Any, key: Any = None) -> Any:
    return _groups(iter(iterable), key)


def _groups(iterator: Any, key: Any) -> Iterator[Any]:
    item = rank = target = NOTHING
    number = 0

    def step() -> bool:
        nonlocal item, rank
        following = next_or(iterator, NOTHING)
        if following is NOTHING:
            return False
        item, rank = following, following if key is None else key(following)
        return True

    def group(own: Any, own_number: int) -> Iterator[Any]:
        nonlocal item, rank
        while own_number == number and (item is not NOTHING or step()) and rank in [own]:
            taken, item, rank = item, NOTHING, NOTHING
            yield taken

    while True:
        number += 1
        while rank is NOTHING or (target is not NOTHING and rank in [target]):
            if not step():
                return
        target = rank
        yield rank, group(rank, number)


@stands_for("itertools.product")
def product(*iterables: Any, repeat: Any = 1) -> Any:
    expect_true(repeat >= 0)
    pools = [tuple(iterable) for iterable in iterables] * repeat
    if len(pools) == 2:
        return _grid(pools[0], pools[1])
    return _products(pools)


def _grid(firsts: Any, seconds: Any) -> Iterator[Any]:
    for first in firsts:
        for second in seconds:
            yield first, second


def _products(pools: Any) -> Iterator[Any]:
    if not all(pool for pool in pools):
        return
    places, row = [0] * len(pools), [pool[0] for pool in pools]
    while True:
        yield tuple(row)
        at = len(pools) - 1
        while at >= 0 and places[at] + 1 == len(pools[at]):
            places[at], row[at] = 0, pools[at][0]
            at -= 1
        if at < 0:
            return
        places[at] += 1
        row[at] = pools[at][places[at]]


@stands_for("itertools.combinations")
def combinations(iterable: Any, r: Any) -> Any:
    expect_true(r >= 0)
    pool = tuple(iterable)
    return _pairs(pool) if is_small(r) and r == 2 else _choices(pool, r, 1)


def _pairs(pool: Any) -> Iterator[Any]:
    for first in range(len(pool)):
        for second in range(first + 1, len(pool)):
            yield pool[first], pool[second]


@stands_for("itertools.combinations_with_replacement")
def combinations_with_replacement(iterable: Any, r: Any) -> Any:
    expect_true(r >= 0)
    return _choices(tuple(iterable), r, 0)


def _choices(pool: Any, size: Any, gap: Any) -> Iterator[Any]:
    """Each position is at least `gap` past the one before."""
    places, last = [at * gap for at in range(size)], len(pool) - 1
    if size and places[-1] > last:
        return
    while True:
        yield picked_tuple(pool, places, size)
        at = size - 1
        while at >= 0 and places[at] == last - (size - 1 - at) * gap:
            at -= 1
        if at < 0:
            return
        places[at] += 1
        for later in range(at + 1, size):
            places[later] = places[later - 1] + gap


@stands_for("itertools.permutations")
def permutations(iterable: Any, r: Any = None) -> Any:
    pool = tuple(iterable)
    expect_true(r is None or r >= 0)
    return _orders(pool, len(pool) if r is None else r)


def _orders(pool: Any, size: Any) -> Iterator[Any]:
    """The next order in lexical order, once the unused places have been put in falling order."""
    places, last = list(range(len(pool))), len(pool) - 1
    while size <= len(pool):
        yield picked_tuple(pool, places, size)
        _turn_tail(places, size)
        at = last - 1
        while at >= 0 and places[at] > places[at + 1]:
            at -= 1
        if at < 0:
            return
        other = last
        while places[other] < places[at]:
            other -= 1
        places[at], places[other] = places[other], places[at]
        _turn_tail(places, at + 1)


def _turn_tail(places: Any, low: Any) -> None:
    high = len(places) - 1
    while low < high:
        places[low], places[high] = places[high], places[low]
        low, high = low + 1, high - 1
