"""Items that come from an iterator which cannot be taken apart: a generator, a file, a group-by.

Each worker has its own copy of the iterator, and foretells the items from that. The user's process
takes each real item in its turn, and a round counts only if that is what the worker foretold. So
the real iterator is never ahead of the loop, and all that it does happens as in Python.
"""

import gc
import io
import os
import stat
from collections.abc import Callable, Collection, Container, Iterator
from contextlib import AbstractContextManager
from functools import cache, partial
from itertools import filterfalse, islice
from math import inf
from types import CellType, FrameType, ModuleType
from typing import Any

from runner.cpython.references import other_holders
from runner.purity.obstacles import TooLarge, Untransportable
from runner.purity.packages import Packages, is_stateless
from runner.purity.storage import Storage, native_base, short_name, storage_of
from runner.purity.transport import Identities
from runner.purity.walk import HeapWalk, inside_array
from runner.reasons import Reason, Why

_CODE = (Storage.FUNCTION, Storage.CLASS, Storage.MODULE, Storage.CACHE)
_IMMUTABLE = (Storage.NOTHING, Storage.FIXED)
_SCALARS = frozenset({str, bytes, int, float, bool, type(None)})


class StreamState:
    """All that an iterator holds. What rounds cannot reach by another way is its own to change."""

    def __init__(
        self, iterator: object, ends: Collection[object], packages: Packages, most: float
    ) -> None:
        self._storage: Callable[[type], Storage] = cache(partial(storage_of, packages=packages))
        self.data, self.watched = self.reachable(iterator, set(map(id, ends)), most)
        self._code = HeapWalk(self.watched, ends, packages, most)
        self._offsets = {
            each.fileno(): each.tell() for each in self.data.values() if type(each) is io.FileIO
        }

    def reachable(
        self, root: object, ends: Container[int], most: float = inf
    ) -> tuple[dict[int, Any], list[object]]:
        """The data by address, and the code and the opaque objects at its edge."""
        data: dict[int, Any] = {}
        edge: dict[int, object] = {}
        pending: list[Any] = [root]
        while pending:
            each = pending.pop()
            # A NaN equals only itself, so it must come back as itself.
            if (type(each) in _SCALARS and each == each) or id(each) in data or id(each) in ends:
                continue
            if (inside := self._inside(each)) is None:
                edge[id(each)] = each
                continue
            data[id(each)], edge[id(type(each))] = each, type(each)
            pending += inside
            if len(data) + len(pending) > most:
                raise TooLarge
        return data, list(edge.values())

    def can_use(self, name: str, home: dict[str, Any] | CellType) -> bool:
        """Whether its code can get at a variable, which is in a module's dict or in a cell."""
        if isinstance(home, CellType):
            return id(home) in self.data or id(home) in self._code.objects
        namespace = self._code.namespaces.get(id(home))
        return namespace is not None and name in namespace.followed

    def is_mutable(self, each: object) -> bool:
        return self._storage(type(each)) not in _IMMUTABLE

    def reopen_files(self) -> None:
        """In a fork, whose descriptors would otherwise share their positions with the script's."""
        for descriptor, offset in self._offsets.items():
            own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
            os.lseek(own, offset, os.SEEK_SET)
            os.dup2(own, descriptor)
            os.close(own)

    def _inside(self, each: Any) -> list[object] | None:
        storage = self._storage(type(each))
        if storage in _CODE or (storage is Storage.HIDDEN and not _is_self_contained(each)):
            return None
        if storage is Storage.BUILTIN:
            owner = getattr(each, "__self__", None)
            return None if owner is None or type(owner) is ModuleType else [owner]
        if storage is Storage.NOTHING or type(each) is FrameType:
            return []
        return gc.get_referents(each) + (inside_array(each) if storage is Storage.ARRAY else [])


def _is_self_contained(each: Any) -> bool:
    """Whether a fork can use its copy of a C object, and nothing else is the wiser."""
    if isinstance(each, io.FileIO):
        is_read = type(each) is io.FileIO and not each.closed and not each.writable()
        return is_read and stat.S_ISREG(os.fstat(each.fileno()).st_mode)
    return type(each) is os.DirEntry or is_stateless(native_base(type(each)).__module__)


def fingerprint(item: object, checked: Identities) -> int | None:
    """The same in two forks for items that are alike. `checked` objects go by their identity."""
    try:
        return hash(item if type(item) is str else checked.dumps(item))
    except Untransportable:
        return None


class StreamCopy:
    """The worker's side. Make it before the watch, in a fork whose iterator is at `position`."""

    def __init__(
        self, iterator: Iterator[Any], position: int, state: StreamState, checked: Identities
    ) -> None:
        state.reopen_files()
        self.fingerprints: list[int] = []
        """Of the last batch's items."""
        self.obstacle: Reason | None = None
        self.has_ended = False
        self._iterator, self._state, self._checked = iterator, state, checked
        self._position = position
        self._next: list[Any] = []
        """The item at that position, if it has been taken."""
        self._held: set[int] = set()
        """The new, mutable objects that the iterator had after the last batch."""

    def between(
        self, start: int, stop: int, unrecorded: Callable[[], AbstractContextManager[None]]
    ) -> Iterator[Any]:
        """Some may be missing, if the iterator has ended or there is an obstacle."""
        self.fingerprints, shared = [], []
        if start < self._position:
            self.obstacle = Why.WORKER_LOST("it cannot go back in what the loop goes through")
        while self._go_to(start + len(self.fingerprints), unrecorded) and self._position < stop:
            is_private = _is_private(self._next)
            if (mark := fingerprint(item := self._next[0], self._checked)) is None:
                self.obstacle = Why.UNFORESEEN(f"gives a `{short_name(type(item))}`")
                return
            self.fingerprints.append(mark)
            shared += [] if is_private else [(item, mark)]
            yield item
        if any(fingerprint(item, self._checked) != mark for item, mark in shared):
            self.obstacle = Why.UNFORESEEN("keeps an item that changes")
        held, _ = self._state.reachable(self._iterator, self._checked)
        fresh = held.keys() - self._state.data.keys()
        self._held = {address for address in fresh if self._state.is_mutable(held[address])}

    def dumps(self, value: object, identities: Identities) -> bytes:
        """The copy of an object that the iterator still has would not be the script's own."""
        if self._held and self._held & self._state.reachable(value, identities)[0].keys():
            raise Untransportable("an object that the loop's iterator still has")
        return identities.dumps(value)

    def _go_to(self, position: int, unrecorded: Callable[[], AbstractContextManager[None]]) -> bool:
        """Whether there is such an item. An item after the batch's last lets go of that one."""
        if not (self.obstacle or self.has_ended or (self._next and position == self._position)):
            skipped = position - self._position - len(self._next)
            try:
                with unrecorded():
                    self._next = list(islice(self._iterator, skipped, skipped + 1))
            except BaseException as error:
                self.obstacle = Why.UNFORESEEN(f"raises `{type(error).__name__}` in a worker")
            self._position, self.has_ended = position, not self._next
        return not (self.obstacle or self.has_ended)


def _is_private(held: list[Any]) -> bool:
    """Whether nothing else can see a change to the item, which stands in a list to be counted."""
    if _is_atom(held[0]):
        return True
    if other_holders(held) != [0]:
        return False
    if type(held[0]) is not tuple:
        return _is_flat(held[0])
    parts = list(filterfalse(_is_atom, held[0]))
    return set(other_holders(parts)) == {1} and all(map(_is_flat, parts))


def _is_atom(each: object) -> bool:
    return type(each) in _SCALARS or (type(each) is tuple and all(map(_is_atom, each)))


def _is_flat(each: Any) -> bool:
    """A table of pandas copies what it shares before it changes that."""
    if type(each) in (list, dict):
        return all(map(_is_atom, [*each, *each.values()] if type(each) is dict else each))
    return short_name(type(each)) in ("pandas.DataFrame", "pandas.Series")
