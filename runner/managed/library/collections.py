"""`deque`, and the methods of `defaultdict`, `Counter` and `OrderedDict`."""

from collections import Counter, deque
from collections.abc import Iterator
from operator import is_
from typing import Any

from runner.managed.library.builtins import updated
from runner.managed.library.native import (
    as_small,
    blank_dict,
    expect_true,
    extend_ring,
    is_instance,
    iterator_of,
    merge_any,
    move_to_end,
    pop_end,
    pop_left,
    pop_right,
    push_left,
    push_right,
    retyped_tuple,
    ring_item,
    ring_length,
    rotate_ring,
    set_ring_item,
    unsupported,
)
from runner.managed.marks import stands_for
from runner.managed.runtime.layout import DEQUE


@stands_for("collections.defaultdict")
class DefaultDict:
    def __new__(cls, factory: Any = None, source: Any = (), /, **named: Any) -> Any:
        if not (factory is None or callable(factory)):
            unsupported(factory)
        return updated(blank_dict(cls, factory), source, named)


@stands_for("collections.OrderedDict")
class Ordered:
    def __new__(cls, source: Any = (), /, **named: Any) -> Any:
        return updated(blank_dict(cls, None), source, named)

    def update(self, source: Any = (), /, **named: Any) -> None:
        updated(self, source, named)

    def popitem(self: Any, last: Any = True) -> Any:
        return pop_end(self, last)

    def move_to_end(self: Any, key: Any, last: Any = True) -> None:
        move_to_end(self, key, last)


def _count_of(pair: Any) -> Any:
    return pair[1]


def _as_counter(other: Any) -> Any:
    return other if isinstance(other, Counter) else unsupported(other)


@stands_for("collections.Counter")
class Tally:
    def __new__(cls, source: Any = None, /, **named: Any) -> Any:
        counts: Any = blank_dict(cls, None)
        counts.update(source)
        if named:
            counts.update(named)
        return counts

    def update(self: Any, source: Any = None, /) -> None:
        if isinstance(source, dict):
            if not self:
                merge_any(self, source)
                return
            for key in source:
                self[key] = source[key] + self[key]
        elif source is not None:
            if is_instance(source) and not isinstance(source, deque):
                unsupported(source)
            for key in source:
                self[key] += 1

    def subtract(self: Any, source: Any, /) -> None:
        if is_instance(source):
            unsupported(source)
        for key in source:
            self[key] -= source[key] if isinstance(source, dict) else 1

    def total(self: Any) -> Any:
        return sum(self.values())

    def most_common(self: Any, n: Any = None) -> Any:
        pairs = [(key, self[key]) for key in self]
        for _, count in pairs if n is not None else ():
            if not isinstance(count, (int, float)) or count != count:
                unsupported(count)
        pairs.sort(key=_count_of, reverse=True)
        return pairs if n is None else pairs[: max(n, 0)]

    def elements(self: Any) -> Any:
        return (key for key in self for _ in range(self[key]))

    def __add__(self: Any, other: Any) -> Any:
        result = _positive((key, self[key] + _as_counter(other)[key]) for key in self)
        return _with_rest(result, self, other, 1)

    def __sub__(self: Any, other: Any) -> Any:
        result = _positive((key, self[key] - _as_counter(other)[key]) for key in self)
        return _with_rest(result, self, other, -1)

    def __or__(self: Any, other: Any) -> Any:
        result = _positive((key, max(self[key], _as_counter(other)[key])) for key in self)
        return _with_rest(result, self, other, 1)

    def __and__(self: Any, other: Any) -> Any:
        _as_counter(other)
        return _positive((key, min(other[key], self[key])) for key in self)

    def __iadd__(self: Any, other: Any) -> Any:
        for key in _as_counter(other):
            self[key] += other[key]
        for key in [key for key in self if not self[key] > 0]:
            del self[key]
        return self

    def __isub__(self, other: Any) -> Any:
        return unsupported(self)

    __ior__ = __iand__ = __isub__


def _positive(pairs: Any) -> Any:
    result: Any = Counter()
    for key, count in pairs:
        if count > 0:
            result[key] = count
    return result


def _with_rest(result: Any, first: Any, second: Any, sign: int) -> Any:
    for key in _as_counter(second):
        count = second[key] if sign > 0 else 0 - second[key]
        if key not in first and count > 0:
            result[key] = count
    return result


@stands_for("collections.deque")
class Deque:
    __slots__ = ("_changes", "_first", "_ring", "_size", "maxlen")
    KIND = DEQUE

    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        if maxlen is not None:
            expect_true((maxlen := as_small(maxlen)) >= 0)
        self._changes, self._first, self._size, self.maxlen = 0, 0, 0, maxlen
        self._ring: Any = [None] * 4
        extend_ring(self, iterable)

    append, appendleft, pop, popleft = push_right, push_left, pop_right, pop_left
    extend, rotate = extend_ring, rotate_ring
    __len__, __getitem__, __setitem__, __iter__ = ring_length, ring_item, set_ring_item, iterator_of

    def extendleft(self, iterable: Any, /) -> None:
        for item in list(self) if iterable is self else iterable:
            self.appendleft(item)

    def clear(self) -> None:
        while self._size:
            self.pop()

    def copy(self) -> Any:
        return deque(self, self.maxlen)

    def count(self, item: Any, /) -> Any:
        return list(self).count(item)

    def remove(self, item: Any, /) -> None:
        at = list(self).index(item)
        self.rotate(-at)
        self.popleft()
        self.rotate(at)

    def __reversed__(self) -> Any:
        return _from_the_right(self, self._changes)

    def __contains__(self, item: Any) -> bool:
        return item in iter(self)

    @staticmethod
    def host_fields(real: deque[object]) -> tuple[object, ...]:
        spare = (4 << (len(real) // 4).bit_length()) - len(real)
        return 0, 0, [*real, *[None] * spare], len(real), real.maxlen

    @staticmethod
    def host_object(*fields: Any) -> object:
        return deque(maxlen=fields[-1])

    @staticmethod
    def host_restore(
        real: Any, changes: int, first: int, ring: list[object], size: int, _: object
    ) -> None:
        items = (ring[first:] + ring[:first])[:size]
        if changes or len(real) != size:
            real.clear()
            real.extend(items)
        elif not all(map(is_, real, items)):
            for at, item in enumerate(items):
                real[at] = item


def _from_the_right(queue: Any, changes: int) -> Iterator[Any]:
    for at in range(len(queue) - 1, -1, -1):
        if queue._changes != changes:
            break
        yield queue[at]
    if queue._changes != changes:
        unsupported(queue)


@stands_for("collections.namedtuple.<locals>._make")
def made_of(cls: Any, iterable: Any) -> Any:
    items = list(iterable)
    return retyped_tuple(cls, items) if len(items) == len(cls._fields) else unsupported(cls)


@stands_for("collections.namedtuple.<locals>._asdict")
def as_dict(self: Any) -> Any:
    return dict(zip(self._fields, self))  # noqa: B905


@stands_for("collections.namedtuple.<locals>._replace")
def replaced_fields(self: Any, /, **changes: Any) -> Any:
    items = [changes.pop(name, item) for name, item in zip(self._fields, self)]  # noqa: B905
    return unsupported(self) if changes else retyped_tuple(type(self), items)


@stands_for("collections.namedtuple.<locals>.__repr__")
def shown_with_names(self: Any) -> Any:
    fields = [f"{name}={item!r}" for name, item in zip(self._fields, self)]  # noqa: B905
    return f"{type(self).__name__}({', '.join(fields)})"
