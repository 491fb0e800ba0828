"""The state of all that a walk found, in a form that is quick to compare."""

import gc
import pickle
import sys
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from operator import is_
from types import CodeType, ModuleType
from typing import Any

from runner.cpython.retyping import fields_of
from runner.purity.arrays import is_mapped
from runner.purity.packages import Standing, words
from runner.purity.storage import Storage, native_base
from runner.purity.walk import CACHED_ATTRIBUTES, HeapWalk, Namespace

# A larger buffer is compared by its checksum, to spare the memory of a copy.
_LARGEST_COPY = 1 << 20
# Python leaves these on a class when an instance is first copied, or annotations are asked for.
_CACHED_ON_CLASSES = words("__slotnames__ __annotations__ __annotations_cache__ __annotate_func__")


@dataclass(frozen=True)
class Change:
    changed: Any
    """An object, or a `Namespace`."""
    key: object = None
    """The variable or key, where one is to blame."""


def are_same(these: list[Any], those: list[Any]) -> bool:
    """Whether two lists hold the very same objects in the same order."""
    return len(these) == len(those) and all(map(is_, these, those))


class _Comparison:
    """Some objects, and one flat list of what was read from them all."""

    def __init__(
        self, objects: list[Any], read: Callable[[list[Any]], Iterable[Any]], by_identity: bool
    ) -> None:
        self.objects, self.read, self.by_identity = objects, read, by_identity
        self.before = list(read(objects))

    def first_changed(self) -> Any:
        if self._same(self.before, list(self.read(self.objects))):
            return None
        start = 0
        for each in self.objects:
            now = list(self.read([each]))
            before = self.before[start : start + len(now)]
            start += len(now)
            if not self._same(before, now) and not _same_but_for_hooks(before, now):
                return each
        return None if start == len(self.before) else self.objects[-1]

    def _same(self, before: list[Any], now: list[Any]) -> bool:
        if self.by_identity:
            return are_same(before, now)
        return before == now


class HeapSnapshot:
    def __init__(self, walk: HeapWalk, skipped: set[int], counts_hits: Callable[[], bool]) -> None:
        """`skipped` has the addresses of trapped objects, which must not be touched."""
        self._counts_hits = counts_hits

        def stored(*storages: Storage) -> list[Any]:
            found = chain.from_iterable(walk.stored[storage] for storage in storages)
            return [each for each in found if id(each) not in skipped]

        sequences, mappings = stored(Storage.SEQUENCE), stored(Storage.MAPPING)
        holders = stored(Storage.REFERENTS, Storage.FIELDS, Storage.FUNCTION, Storage.CACHE)
        ordered = [each for each in mappings if isinstance(each, OrderedDict)]
        self._classes = [(cls, dict(vars(cls))) for cls in stored(Storage.CLASS)]
        self._attributes = [each for each in walk.attributes if id(each) not in skipped]
        by_identity: list[tuple[list[Any], Callable[[list[Any]], Iterable[Any]]]] = [
            (sequences + mappings + holders, lambda objects: gc.get_referents(*objects)),
            (mappings, lambda objects: chain.from_iterable(map(dict.keys, objects))),
            (stored(Storage.VARIABLE), _each(lambda variable: variable.get(variable))),
            (ordered, lambda objects: chain.from_iterable(map(OrderedDict.keys, objects))),
            (self._attributes, lambda objects: chain.from_iterable(map(_uncached, objects))),
            (stored(Storage.FRAME_PART), lambda objects: chain.from_iterable(map(_data, objects))),
        ]
        # Sizes come first: they keep the parts of a flat list from shifting between neighbours.
        by_value = [
            *((group, cls.__len__) for cls, group in _by_native_base(sequences + mappings)),
            (stored(Storage.BUFFER), _buffer_state),
            (stored(Storage.ARRAY), _array_state),
            (stored(Storage.FIELDS), _fields),
            # The keys that a set has once had decide the order of those that it gets later.
            ([each for each in sequences if isinstance(each, set)], _fields),
            (stored(Storage.PRINTED), repr),
            (stored(Storage.BITS), lambda bits: pickle.dumps(bits.state)),
        ]
        self._comparisons = [
            *(_Comparison(objects, _each(read), False) for objects, read in by_value if objects),
            *(_Comparison(objects, read, True) for objects, read in by_identity if objects),
        ]
        self._caches = [(cached, cached.cache_info()) for cached in stored(Storage.CACHE)]
        self._namespaces = [
            (each, each.variables.copy())
            for each in walk.namespaces.values()
            if each.standing is not Standing.RUNNER
        ]

    def first_change(self) -> Change | None:
        for cached, before in self._caches:
            now = cached.cache_info()
            only_hits = now[1:] == before[1:] and now.maxsize is None
            if now != before and (not only_hits or self._counts_hits()):
                return Change(cached)
        for namespace, variables in self._namespaces:
            if (name := _changed_variable(namespace, variables)) is not None:
                return Change(namespace, name)
        for cls, members in self._classes:
            if not _same_items(members, vars(cls)):
                for name in set(_differing(members, dict(vars(cls)))) - _CACHED_ON_CLASSES:
                    return Change(cls, name)
        for comparison in self._comparisons:
            if (changed := comparison.first_changed()) is not None:
                return Change(changed)
        return None


def _each(read: Callable[[Any], Any]) -> Callable[[list[Any]], Iterable[Any]]:
    return lambda objects: map(read, objects)


def _by_native_base(objects: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    for cls in set(map(type, objects)):
        yield native_base(cls), [each for each in objects if type(each) is cls]


def _same_items(before: Mapping[Any, Any], now: Mapping[Any, Any]) -> bool:
    pairs = chain(before, before.values()), chain(now, now.values())
    return len(before) == len(now) and all(map(is_, *pairs))


def _same_but_for_hooks(before: list[Any], now: list[Any]) -> bool:
    """runner gives a function other code when it hooks or unhooks its loops."""

    def place(code: Any) -> object:
        if type(code) is not CodeType:
            return id(code)
        return code.co_filename, code.co_firstlineno, code.co_qualname

    return list(map(place, before)) == list(map(place, now))


def _differing(before: dict[Any, Any], now: dict[Any, Any]) -> Iterator[Any]:
    missing = object()
    return (key for key in before | now if before.get(key, missing) is not now.get(key, missing))


def _changed_variable(namespace: Namespace, before: dict[str, Any]) -> str | None:
    now = namespace.variables
    if _same_items(before, now):
        return None
    for name in _differing(before, now):
        is_private = name[:1] == "_" and name not in namespace.followed
        is_own = is_private or type(now.get(name)) is ModuleType
        if name != "__warningregistry__" and (namespace.standing.is_checked or not is_own):
            return str(name)
    return None


def _uncached(attributes: dict[str, Any]) -> Iterable[Any]:
    return chain.from_iterable(
        item for item in attributes.items() if item[0] not in CACHED_ATTRIBUTES
    )


def _data(part: Any) -> Iterable[Any]:
    """A manager's blocks or a block's values. The rest of these objects is caches."""
    name = native_base(type(part)).__name__
    if name.endswith("Manager"):
        return tuple(part.blocks)
    return [part.values] if name.endswith("Block") else ()


def _fields(instance: object) -> bytes:
    return fields_of(instance, native_base(type(instance))).tobytes()


def _buffer_state(buffer: Any) -> object:
    try:
        view = memoryview(buffer)
    except ValueError:  # It has been released.
        return None
    with view:
        return (
            zlib.crc32(view) if view.nbytes > _LARGEST_COPY and view.c_contiguous else bytes(view)
        )


def _array_state(array: Any) -> object:
    ndarray = sys.modules["numpy"].ndarray
    plain = ndarray.view(array, ndarray)
    content: object
    if isinstance(array.base, ndarray) or is_mapped(array):
        content = None  # Its base is compared, or else it is read-only.
    elif plain.dtype.kind == "T":
        content = plain.tolist()
    elif plain.nbytes <= _LARGEST_COPY or plain.dtype.hasobject:
        content = plain.tobytes("A")
    else:
        content = zlib.crc32(plain.ravel("K").view("u1"))
    return plain.shape, plain.strides, plain.dtype, plain.flags.writeable, content
