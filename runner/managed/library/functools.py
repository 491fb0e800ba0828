"""`functools`, and the getters of `operator`."""

import functools
from typing import Any

from runner.cpython.caches import contents_of, refill
from runner.managed.library.builtins import NOTHING
from runner.managed.library.native import (
    call_with,
    get,
    is_exact_text,
    is_int,
    move_to_end,
    pop_end,
    unsupported,
)
from runner.managed.marks import stands_for


@stands_for("_functools.reduce")
def reduce(function: Any, iterable: Any, total: Any = NOTHING, /) -> Any:
    for item in iterable:
        total = item if total is NOTHING else function(total, item)
    return unsupported(iterable) if total is NOTHING else total


@stands_for("functools.partial")
class Partial:
    __slots__ = ("args", "func", "keywords")

    def __init__(self, func: Any, /, *args: Any, **keywords: Any) -> None:
        if isinstance(func, functools.partial) or not callable(func):
            unsupported(func)
        self.args, self.func, self.keywords = args, func, keywords

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.func(*self.args, *args, **{**self.keywords, **keywords})

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        has_gaps = any(part is getattr(functools, "Placeholder", real) for part in real.args)
        return None if has_gaps else (real.args, real.func, real.keywords)

    @staticmethod
    def host_object(*_: object) -> object:
        return functools.partial(print)

    @staticmethod
    def host_restore(real: Any, args: object, func: object, keywords: object) -> None:
        real.__setstate__((func, args, keywords, vars(real) or None))


@stands_for("functools._lru_cache_wrapper")
class Cache:
    __slots__ = ("__wrapped__", "_hits", "_misses", "_most", "_results")

    def __init__(self, function: Any, most: Any) -> None:
        self.__wrapped__, self._hits, self._misses, self._most = function, 0, 0, most
        self._results: Any = {}

    def __call__(self, *args: Any) -> Any:
        key, results = args, self._results
        if len(args) == 1 and (is_int(args[0]) or is_exact_text(args[0])):
            key = args[0]
        result = get(results, key, NOTHING)
        if result is not NOTHING:
            self._hits += 1
            if self._most is not None:
                move_to_end(results, key, True)
            return result
        self._misses += 1
        result = call_with(self.__wrapped__, args)
        if self._most is None:
            results[key] = result
        elif key not in results:
            if len(results) >= self._most:
                pop_end(results, False)
            results[key] = result
        return result

    def cache_clear(self) -> None:
        self._results.clear()
        self._hits = self._misses = 0

    def cache_info(self) -> Any:
        return CacheInfo(self._hits, self._misses, self._most, len(self._results))

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...] | None:
        if (contents := contents_of(real)) is None:
            return None
        hits, misses, most, _ = real.cache_info()
        return contents[0], hits, misses, most, contents[1]

    @staticmethod
    def host_object(function: Any, hits: int, misses: int, most: int, results: object) -> object:
        return functools.lru_cache(most)(function)

    @staticmethod
    def host_restore(real: Any, _: object, hits: int, misses: int, most: int, results: Any) -> None:
        refill(real, results, hits, misses)


CacheInfo: Any = vars(functools)["_CacheInfo"]


@stands_for("functools.cache")
def cache(function: Any, /) -> Any:
    return _Wrapper(function, None)


@stands_for("functools.lru_cache")
def lru_cache(maxsize: Any = 128) -> Any:
    if maxsize is not None and not (is_int(maxsize) and maxsize > 0):
        return _Wrapper(maxsize, 128) if callable(maxsize) else unsupported(maxsize)
    return lambda function: _Wrapper(function, maxsize)


_Wrapper: Any = type(functools.cache(print))


@stands_for("_functools.cmp_to_key")
def cmp_to_key(mycmp: Any) -> Any:
    return lambda item: _Key(mycmp, item)


@stands_for(f"{__name__}._Key")
class _Key:
    """Python must never be given one, so it counts as converted, with no way to convert it."""

    __slots__ = ("_compare", "obj")

    def __init__(self, compare: Any, item: Any) -> None:
        self._compare, self.obj = compare, item

    def __lt__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) < 0

    def __gt__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) > 0

    def __eq__(self, other: Any) -> Any:
        return self._compare(self.obj, other.obj) == 0

    @staticmethod
    def host_object(*_: object) -> None:
        return None


class _Getter:
    __slots__ = ()

    @staticmethod
    def host_fields(real: Any) -> tuple[object, ...]:
        return (real.__reduce__()[1],)

    @staticmethod
    def host_object(keys: object) -> None:
        return None


@stands_for("operator.itemgetter")
class ItemGetter(_Getter):
    __slots__ = ("_keys",)

    def __init__(self, key: Any, /, *others: Any) -> None:
        self._keys = key, *others

    def __call__(self, container: Any, /) -> Any:
        keys = self._keys
        return container[keys[0]] if len(keys) == 1 else tuple(container[key] for key in keys)


@stands_for("operator.attrgetter")
class AttributeGetter(_Getter):
    __slots__ = ("_keys",)

    def __init__(self, key: Any, /, *others: Any) -> None:
        self._keys = key, *others

    def __call__(self, owner: Any, /) -> Any:
        keys = self._keys
        return _follow(owner, keys[0]) if len(keys) == 1 else tuple(_follow(owner, k) for k in keys)


def _follow(owner: Any, path: Any) -> Any:
    if "." not in path:
        return getattr(owner, path)
    for name in path.split("."):
        owner = getattr(owner, name)
    return owner
