"""The builtin functions, and the constructors and methods that the runtime does not have."""

import sys
from collections.abc import Iterator
from typing import Any

from runner.managed.identity import UNUSABLE
from runner.managed.library.native import (
    as_small,
    equal_inside,
    expect_true,
    float_of,
    formatted,
    frozen,
    hash_of_any,
    in_python,
    int_of,
    intersection,
    is_float,
    is_instance,
    is_int,
    is_sequence,
    is_small,
    iterator_if_table,
    list_of,
    may_be_called,
    merge_any,
    new_range,
    new_slice,
    next_or,
    padded,
    parsed_in_base,
    plain_extreme,
    plain_sum,
    retyped_tuple,
    row_at,
    set_of,
    sort,
    text_of,
    tuple_of,
    type_of,
    union_with_all,
    unsupported,
    update_set,
)
from runner.managed.marks import stands_for
from runner.managed.runtime.totals import COMPENSATES_SUMS

NOTHING: Any = UNUSABLE
"""An argument that was not given, or an item that there is not."""
COMPENSATES_INTS = sys.version_info >= (3, 14)
# For the methods that `dataclasses` and `namedtuple` write.
__retyped__, __hashed__, __same__ = retyped_tuple, hash_of_any, equal_inside


@stands_for("int")
class Int:
    def __new__(cls, value: Any = 0, /, base: Any = NOTHING) -> Any:
        if base is NOTHING:
            return int_of(value)
        number = parsed_in_base(value, base)
        return in_python(cls, (value, base)) if number is None else number


@stands_for("float")
class Float:
    def __new__(cls, value: Any = 0.0, /) -> Any:
        return float_of(value)


@stands_for("bool")
class Bool:
    def __new__(cls, value: Any = False, /) -> Any:
        return not not value  # noqa: SIM208


@stands_for("str")
class Str:
    def __new__(cls, value: Any = "", encoding: Any = NOTHING, /) -> Any:
        return text_of(value) if encoding is NOTHING else in_python(cls, (value, encoding))

    def ljust(self: Any, width: Any, fill: Any = " ", /) -> Any:
        return padded(self, fill, 0, width - len(self)) if len(fill) == 1 else unsupported(fill)

    def rjust(self: Any, width: Any, fill: Any = " ", /) -> Any:
        return padded(self, fill, width - len(self), 0) if len(fill) == 1 else unsupported(fill)


@stands_for("bytes")
class Bytes:
    def __new__(cls, source: Any = b"", encoding: Any = NOTHING, /) -> Any:
        if encoding is not NOTHING:
            return in_python(cls, (source, encoding))
        if is_instance(source) and not isinstance(source, bytearray):
            unsupported(source)
        return in_python(cls, (source if isinstance(source, (int, str, bytes)) else list(source),))


@stands_for("list")
class List:
    def __new__(cls, iterable: Any = (), /) -> Any:
        return list_of(iterable)


@stands_for("tuple")
class Tuple:
    def __new__(cls, iterable: Any = (), /) -> Any:
        return tuple_of(iterable)


class _AnySet:
    def union(self: Any, *others: Any) -> Any:
        return union_with_all(self, others)

    def intersection(self: Any, other: Any, *others: Any) -> Any:
        result: Any = intersection(self, other)
        for each in others:
            result = intersection(result, each)
        return result


@stands_for("set")
class Set(_AnySet):
    def __new__(cls, iterable: Any = (), /) -> Any:
        return set_of(iterable)

    def update(self: Any, *others: Any) -> None:
        for other in others:
            update_set(self, other)


@stands_for("frozenset")
class FrozenSet(_AnySet):
    def __new__(cls, iterable: Any = (), /) -> Any:
        return frozen(iterable)


def updated(table: Any, source: Any, named: Any) -> Any:
    if isinstance(source, dict):
        merge_any(table, source)
    elif is_instance(source):
        unsupported(source)
    else:
        for key, value in source:
            table[key] = value
    merge_any(table, named)
    return table


@stands_for("typing.TypedDict")
def typed_dict(source: Any = (), /, **named: Any) -> Any:
    """For every class that derives from it."""
    return updated({}, source, named)


@stands_for("dict")
class Dict:
    def __new__(cls, source: Any = (), /, **named: Any) -> Any:
        return updated({}, source, named)

    def update(self, source: Any = (), /, **named: Any) -> None:
        updated(self, source, named)

    @classmethod
    def fromkeys(cls: Any, keys: Any, value: Any = None, /) -> Any:
        return {key: value for key in keys} if cls is dict else unsupported(cls)  # noqa: C420


@stands_for("range")
class Range:
    def __new__(cls, first: Any, stop: Any = NOTHING, step: Any = 1, /) -> Any:
        return new_range(0, first, 1) if stop is NOTHING else new_range(first, stop, step)


@stands_for("slice")
class Slice:
    def __new__(cls, first: Any, stop: Any = NOTHING, step: Any = None, /) -> Any:
        return new_slice(None, first, None) if stop is NOTHING else new_slice(first, stop, step)


@stands_for("type")
class Type:
    def __new__(cls, value: Any, /) -> Any:
        return type_of(value)


@stands_for("object")
class Object:
    @stands_for("object.__init__")
    def __init__(self) -> None:
        pass


@stands_for("BaseException", "Exception", "ValueError", "IndexError", "TypeError", "LookupError")
@stands_for("RuntimeError", "NotImplementedError", "ArithmeticError", "AssertionError")
@stands_for("ZeroDivisionError", "OverflowError", "EOFError")
class Error:
    def __init__(self, *args: Any) -> None:
        self.args = args

    def __str__(self) -> Any:
        args = self.args
        return str(args[0] if len(args) == 1 else args) if args else ""

    def __repr__(self) -> Any:
        name, args = type(self).__name__, self.args
        return f"{name}({args[0]!r})" if len(args) == 1 else f"{name}{args!r}"


@stands_for("KeyError")
class MissingKey(Error):
    def __str__(self) -> Any:
        args = self.args
        return repr(args[0] if len(args) == 1 else args) if args else ""


@stands_for("types.SimpleNamespace")
class Namespace:
    def __init__(self, /, **named: Any) -> None:
        for name in named:
            setattr(self, name, named[name])

    def __eq__(self, other: Any = None) -> Any:
        return unsupported(self)

    __ne__ = __hash__ = __repr__ = __eq__


@stands_for("SyntaxError")
class BadSyntax(Error):
    def __init__(self, message: Any, /) -> None:
        self.args, self.__message__ = (message,), message

    def __str__(self) -> Any:
        return str(self.__message__)


@stands_for("set.__contains__", "frozenset.__contains__", "dict.__contains__")
def __contains__(container: Any, item: Any, /) -> Any:  # noqa: N807
    return item in container


@stands_for("list.__getitem__", "dict.__getitem__")
def __getitem__(container: Any, key: Any, /) -> Any:  # noqa: N807
    return container[key]


@stands_for("format")
def format_(value: Any, spec: Any = "", /) -> Any:
    return formatted(value, spec)


@stands_for("callable")
def is_callable(value: Any, /) -> Any:
    return may_be_called(value)


@stands_for("sum")
def sum_(iterable: Any, /, start: Any = 0) -> Any:
    if (total := plain_sum(iterable, start)) is not NOTHING:
        return total
    if isinstance(start, (str, bytes)):
        unsupported(start)
    if COMPENSATES_SUMS:
        return _compensated_sum(iterable, start)
    for item in iterable:
        start = start + item
    return start


def _compensated_sum(iterable: Any, total: Any) -> Any:
    """CPython adds small ints, then floats with the error carried along, then anything."""
    items = iter(iterable)
    if is_int(total) and not is_small(total):
        return _sum_of_no_floats(items, total)
    if is_int(total):
        for item in items:
            total = total + item
            if not is_int(total):
                break
            if not (is_small(total) and (is_small(item) or type(item) is bool)):
                return _sum_of_no_floats(items, total)
        else:
            return total
    if is_float(total):
        error = 0.0
        for item in items:
            if not is_float(item):
                if not (is_small(item) or type(item) is bool):
                    unsupported(item)
                if not COMPENSATES_INTS:
                    total += item
                    continue
            rounded = total + item
            error += (
                (total - rounded) + item if abs(total) >= abs(item) else (item - rounded) + total
            )
            total = rounded
        return total + error if error and error - error == 0.0 else total
    return _sum_of_no_floats(items, total)


def _sum_of_no_floats(items: Any, total: Any) -> Any:
    for item in items:
        total = total + item
        if isinstance(total, (float, complex)):
            unsupported(total)
    return total


@stands_for("min")
def min_(first: Any, /, *rest: Any, key: Any = None, default: Any = NOTHING) -> Any:
    items = _candidates(first, rest, default)
    if key is None and (best := plain_extreme(items, False)) is not NOTHING:
        return best
    best = least = NOTHING
    for item in items:
        rank = item if key is None else key(item)
        if best is NOTHING or rank < least:
            best, least = item, rank
    return _found(best, default)


@stands_for("max")
def max_(first: Any, /, *rest: Any, key: Any = None, default: Any = NOTHING) -> Any:
    items = _candidates(first, rest, default)
    if key is None and (best := plain_extreme(items, True)) is not NOTHING:
        return best
    best = most = NOTHING
    for item in items:
        rank = item if key is None else key(item)
        if best is NOTHING or rank > most:
            best, most = item, rank
    return _found(best, default)


def _candidates(first: Any, rest: Any, default: Any) -> Any:
    if rest and default is not NOTHING:
        unsupported(first)
    return (first, *rest) if rest else first


def _found(best: Any, default: Any) -> Any:
    result = default if best is NOTHING else best
    expect_true(result is not NOTHING)
    return result


@stands_for("any")
def any_(iterable: Any, /) -> bool:
    return any(item for item in iterable)


@stands_for("all")
def all_(iterable: Any, /) -> bool:
    return all(item for item in iterable)


@stands_for("math.prod")
def product(iterable: Any, /, *, start: Any = 1) -> Any:
    for item in iterable:
        start = start * item
    return start


@stands_for("sorted")
def sorted_(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    items: Any = list_of(iterable)
    sort(items, key, reverse)
    return items


@stands_for("enumerate")
def enumerate_(iterable: Any, start: Any = 0) -> Any:
    return _numbered(iterator_if_table(iterable), as_small(start))


def _numbered(source: Any, number: Any) -> Iterator[Any]:
    for item in source:
        yield number, item
        number += 1


@stands_for("zip")
def zip_(*iterables: Any, strict: Any = False) -> Any:
    if len(iterables) == 2 and not strict:
        return _pairs(iterator_if_table(iterables[0]), iterator_if_table(iterables[1]))
    if iterables and not strict and all(is_sequence(iterable) for iterable in iterables):
        return _columns(iterables)
    return _rows([iter(iterable) for iterable in iterables], strict)


def _columns(sequences: Any) -> Iterator[Any]:
    at = 0
    while (row := row_at(sequences, at)) is not None:
        yield row
        at += 1


def _pairs(firsts: Any, seconds: Any) -> Iterator[Any]:
    for first, second in zip(firsts, seconds):  # noqa: B905, UP028
        yield first, second


def _rows(iterators: Any, is_strict: Any) -> Iterator[Any]:
    while iterators:
        row: list[Any] = []
        for iterator in iterators:
            item = next_or(iterator, NOTHING)
            if item is NOTHING:
                if is_strict:
                    expect_true(
                        not row and all(next_or(i, NOTHING) is NOTHING for i in iterators[1:])
                    )
                return
            row.append(item)
        yield tuple(row)


@stands_for("map")
def map_(function: Any, iterable: Any, /, *others: Any) -> Any:
    if others:
        return (function(*row) for row in zip_(iterable, *others))
    return (function(item) for item in iterable)


@stands_for("filter")
def filter_(function: Any, iterable: Any, /) -> Any:
    return (item for item in iterable if (item if function is None else function(item)))


@stands_for("reversed")
def reversed_(sequence: Any, /) -> Any:
    if isinstance(sequence, (list, tuple, str, range, bytes)):
        return _backwards(sequence, len(sequence) - 1)
    return sequence.__reversed__()


def _backwards(sequence: Any, at: Any) -> Iterator[Any]:
    while 0 <= at < len(sequence):
        yield sequence[at]
        at -= 1
