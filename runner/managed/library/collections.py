"""`deque`, and the methods of `defaultdict`, `Counter` and `OrderedDict`."""

from collections import Counter, deque
from collections.abc import Iterator
from operator import is_
from typing import Any

from runner.managed.library.builtins import updated
from runner.managed.library.native import (
    as_small,
    blank_dict,
    expect_item,
    expect_true,
    is_instance,
    merge_any,
    move_to_end,
    pop_end,
    retyped_tuple,
    unsupported,
)
from runner.managed.marks import stands_for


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
    """A ring whose room is a power of two."""

    __slots__ = ("_changes", "_first", "_ring", "_size", "maxlen")

    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        expect_true(maxlen is None or as_small(maxlen) >= 0)
        self._changes, self._first, self._size, self.maxlen = 0, 0, 0, maxlen
        self._ring: Any = [None] * 4
        for item in iterable:
            self.append(item)

    def _grow(self) -> None:
        ring, first = self._ring, self._first
        self._ring, self._first = ring[first:] + ring[:first] + [None] * len(ring), 0

    def append(self, item: Any, /) -> None:
        size = self._size
        if size == len(self._ring):
            self._grow()
        ring = self._ring
        ring[self._first + size & len(ring) - 1] = item
        self._size = size + 1
        self._changes += 1
        if self.maxlen is not None and size == self.maxlen:
            self.popleft()

    def appendleft(self, item: Any, /) -> None:
        size = self._size
        if size == len(self._ring):
            self._grow()
        self._first = first = self._first - 1 & len(self._ring) - 1
        self._ring[first], self._size = item, size + 1
        self._changes += 1
        if self.maxlen is not None and size == self.maxlen:
            self.pop()

    def popleft(self) -> Any:
        ring, first = self._ring, self._first
        expect_item(self._size > 0)
        item, ring[first] = ring[first], None
        self._first = first + 1 & len(ring) - 1
        self._size -= 1
        self._changes += 1
        return item

    def pop(self) -> Any:
        ring, last = self._ring, self._place(-1)
        item, ring[last] = ring[last], None
        self._size -= 1
        self._changes += 1
        return item

    def extend(self, iterable: Any, /) -> None:
        for item in list(self) if iterable is self else iterable:
            self.append(item)

    def extendleft(self, iterable: Any, /) -> None:
        for item in list(self) if iterable is self else iterable:
            self.appendleft(item)

    def rotate(self, steps: Any = 1, /) -> None:
        size = self._size
        steps = as_small(steps) % max(size, 1)
        self._changes += size > 1
        for _ in range(steps if 2 * steps <= size else 0):
            self.appendleft(self.pop())
        for _ in range(size - steps if 2 * steps > size else 0):
            self.append(self.popleft())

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

    def _place(self, index: Any) -> Any:
        at, size = as_small(index), self._size
        if at < 0:
            at += size
        expect_item(0 <= at < size)
        return self._first + at & len(self._ring) - 1

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        return self._ring[self._place(index)]

    def __setitem__(self, index: Any, item: Any) -> None:
        self._ring[self._place(index)] = item

    def __iter__(self) -> Any:
        return _items(self, range(self._size), self._changes)

    def __reversed__(self) -> Any:
        return _items(self, range(self._size - 1, -1, -1), self._changes)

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


def _items(queue: Any, positions: Any, changes: int) -> Iterator[Any]:
    for at in positions:
        if queue._changes != changes:
            break
        yield queue._ring[queue._first + at & len(queue._ring) - 1]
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
