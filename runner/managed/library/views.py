"""A dict's keys as a set. Each result is built as CPython builds it, since that gives its order."""

from typing import Any

from runner.managed.library.native import add_all, table_of, toggle_all, unsupported
from runner.managed.marks import stands_for

KEYS: Any = type({}.keys())


def _as_set(value: Any) -> Any:
    if isinstance(value, KEYS):
        table: Any = table_of(value)
        return set(table if type(table) is dict else value)
    return set(_plain(value))


def _plain(value: Any) -> Any:
    return value if isinstance(value, (KEYS, set, frozenset, list, tuple)) else unsupported(value)


@stands_for("dict_keys")
class Keys:
    def __and__(self: Any, other: Any) -> Any:
        if isinstance(other, set) and len(self) <= len(other):
            return other.intersection(self)
        if isinstance(other, KEYS) and len(other) > len(self):
            return {key for key in self if key in other}
        return {key for key in _plain(other) if key in self}

    __rand__ = __and__

    def __sub__(self: Any, other: Any) -> Any:
        return _without(self, other)

    def __rsub__(self: Any, other: Any) -> Any:
        return _without(other, self)

    def __or__(self: Any, other: Any) -> Any:
        return _with(self, other)

    def __ror__(self: Any, other: Any) -> Any:
        return _with(other, self)

    def __xor__(self: Any, other: Any) -> Any:
        result = _as_set(self)
        toggle_all(result, other if isinstance(other, (set, frozenset)) else set(_plain(other)))
        return result

    def isdisjoint(self: Any, other: Any, /) -> Any:
        return not any(key in self for key in _plain(other))


def _without(first: Any, second: Any) -> Any:
    result = _as_set(first)
    result.difference_update(_plain(second))
    return result


def _with(first: Any, second: Any) -> Any:
    result = _as_set(first)
    add_all(result, _plain(second))
    return result
