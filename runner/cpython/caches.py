"""What an `lru_cache` holds. No method tells it or sets it. 3.11 to 3.14 agree on the layout."""

import ctypes
from collections.abc import Iterator
from typing import Any


class _Link(ctypes.Structure):
    _fields_ = (
        ("head", ctypes.c_char * object.__basicsize__),
        *((name, ctypes.c_size_t) for name in ("before", "after", "hash")),
        *((name, ctypes.py_object) for name in ("key", "result")),
    )


class _CacheWrapper(ctypes.Structure):
    _fields_ = (
        *(("root", _Link), ("call", ctypes.c_size_t), ("is_typed", ctypes.c_int)),
        *(("table", ctypes.py_object), ("hits", ctypes.c_ssize_t), ("function", ctypes.c_size_t)),
        *(("most", ctypes.c_ssize_t), ("misses", ctypes.c_ssize_t)),
    )


def contents_of(wrapper: Any) -> tuple[object, dict[object, object]] | None:
    """Its function, and its results by key, the least recently used first.

    Without a limit that is the cache's own dict. None if keys include types, or nothing is kept.
    """
    fields = _CacheWrapper.from_address(id(wrapper))
    if fields.is_typed or not fields.most:
        return None
    function = ctypes.cast(fields.function, ctypes.py_object).value
    if fields.most < 0:
        return function, fields.table
    results = {link.key: link.result for link in _links(wrapper)}
    has_keywords = any(type(key) is tuple and object in map(type, key) for key in results)
    return None if has_keywords else (function, results)


def refill(wrapper: Any, results: dict[object, object], hits: int, misses: int) -> None:
    fields = _CacheWrapper.from_address(id(wrapper))
    if fields.most < 0:
        if fields.table is not results:
            fields.table.update(results)
    elif not _holds(wrapper, results):
        # The wrapper makes its own links, while a feeder stands in for its function.
        wrapper.cache_clear()
        values, function = iter(results.values()), fields.function

        def feeder(*_: object) -> object:
            return next(values)

        fields.function = id(feeder)
        try:
            for key in results:
                wrapper(*key) if type(key) is tuple else wrapper(key)
        finally:
            fields.function = function
    fields.hits, fields.misses = hits, misses


def _holds(wrapper: object, results: dict[object, object]) -> bool:
    held = [(id(link.key), id(link.result)) for link in _links(wrapper)]
    return held == [(id(key), id(result)) for key, result in results.items()]


def _links(wrapper: object) -> Iterator[_Link]:
    link = _Link.from_address(id(wrapper))
    while link.after != id(wrapper):
        yield (link := _Link.from_address(link.after))
