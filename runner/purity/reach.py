"""What a loop's rounds can get at, as of one moment in the user's process."""

import decimal
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from math import inf, nan
from types import CellType, FunctionType, ModuleType
from typing import Any

from runner.isolation import uncollected
from runner.purity.asides import STREAMS, loggers
from runner.purity.native_threads import end_idle_threads
from runner.purity.owning import ownable
from runner.purity.packages import Packages, Standing
from runner.purity.sticky import shared_generators
from runner.purity.storage import Storage, storage_of
from runner.purity.streams import StreamState
from runner.purity.transport import Identities
from runner.purity.walk import HeapWalk
from runner.reasons import Reason, Why

_MUTABLE = (Storage.SEQUENCE, Storage.MAPPING, Storage.REFERENTS, Storage.BUFFER, Storage.ARRAY)


class Reach:
    """Keeps all of those objects alive, so that an address from a worker still means its object."""

    def __init__(
        self,
        roots: Mapping[str, object],
        forbidden: Iterable[tuple[str, object]] = (),
        trusted: Iterable[str] = (),
        variables: Iterable[tuple[str, dict[str, Any] | CellType]] = (),
        most_objects: float = inf,
        *,
        stream: Iterator[object] | None = None,
        owned: Iterable[object] = (),
    ) -> None:
        """A `stream` gives the items. Each of the `owned` items may be changed by its round."""
        self.roots = dict(roots)
        self.packages = Packages(trusted)
        self.variables = list(variables)
        self.process_id = os.getpid()
        """What `os.getpid()` gives in a round."""
        streams = [getattr(sys, name) for name in STREAMS]
        self.recorded = [*streams, *shared_generators(), decimal.getcontext()]
        """Rounds may change these, because what they do to them is replayed."""
        changed = [pair for pair in forbidden if all(pair[1] is not r for r in self.recorded)]
        self.forbidden = [(name, each) for name, each in changed if self._can_be_trapped(each)]
        cells = [(name, cell) for name, cell in self.variables if isinstance(cell, CellType)]
        self.ends = self.recorded + [each for _, each in self.forbidden + cells]
        # A library may return one of these, which the script can tell from any other NaN.
        nans = nan, getattr(sys.modules.get("numpy"), "nan", None)
        with uncollected():
            self.stream = None
            if stream is not None:
                self.stream = StreamState(stream, self.ends, self.packages, most_objects)
            starts = [*self.roots.values(), *nans, *(self.stream.watched if self.stream else ())]
            self.walk = HeapWalk(starts, self.ends, self.packages, most_objects)
            ends = set(map(id, self.ends))
            self.owned = [part for part in ownable(owned) if ends.isdisjoint(map(id, part))]
        self.identities = self.checked = Identities(self.walk.objects)
        if self.stream:
            self.identities = Identities(self.walk.objects | self.stream.data)
        self.obstacle = self._find_obstacle(changed, cells)
        self.shared_with_listeners = self._find_shared_with_listeners()
        """Something in reach that the user's own handlers or streams may change, or its name."""
        end_idle_threads()

    def _can_be_trapped(self, each: object) -> bool:
        unfit = (Storage.NOTHING, Storage.FIXED, Storage.CLASS, Storage.MODULE, Storage.FUNCTION)
        return storage_of(type(each), self.packages) not in (*unfit, Storage.BUILTIN)

    def _find_obstacle(
        self, changed: list[tuple[str, object]], cells: list[tuple[str, CellType]]
    ) -> Reason | None:
        """What no trap can stand in for must be out of reach."""
        for name, cell in cells:
            if id(cell) in self.walk.met_ends:
                return Why.PEEKED(name)
        for name, each in changed:
            if id(each) in self.walk.namespaces:
                return Why.PEEKED(name)
            if isinstance(each, type | ModuleType | FunctionType) and id(each) in self.walk.objects:
                module = each.__name__ if isinstance(each, ModuleType) else each.__module__
                if self.packages.standing(module).is_checked:
                    return Why.PEEKED(name)
        names = self.walk.users_names
        holds_context = id(decimal.getcontext()) in self.walk.met_ends
        has_context = holds_context or names & {"getcontext", "localcontext"}
        if has_context and names & {"flags", "clear_flags"}:
            return Why.PEEKED("decimal.getcontext().flags")
        return None

    def _find_shared_with_listeners(self) -> object | None:
        handlers = [handler for logger in loggers() for handler in logger.handlers]
        listeners: list[Any] = [getattr(sys, name) for name in STREAMS]
        listeners += [warnings.showwarning, warnings.formatwarning, logging.getLogRecordFactory()]
        listeners += [vars(warnings)["_showwarnmsg_impl"], *handlers]
        listeners += [each for logger in loggers() for each in logger.filters]
        theirs = HeapWalk([each for each in listeners if self._is_users(each)], (), self.packages)
        for storage in _MUTABLE:
            mutable: list[object] = theirs.stored[storage]
            for each in mutable:
                if id(each) in self.walk.objects and not self._is_end(each):
                    return each
        for address, namespace in theirs.namespaces.items():
            if namespace.standing is Standing.USER and address in self.walk.namespaces:
                for name in namespace.followed & self.walk.namespaces[address].followed:
                    if name in namespace.variables and not _is_code(namespace.variables[name]):
                        return name
        return None

    def _is_end(self, each: object) -> bool:
        return any(each is end for end in self.ends)

    def _is_users(self, listener: Any) -> bool:
        if isinstance(listener, logging.Handler):
            parts = [*listener.filters, listener.formatter, vars(listener).get("stream")]
            return type(listener).__module__ != "logging" or any(map(self._is_users, parts))
        if type(getattr(listener, "__self__", None)) is list:
            return True
        owner = listener if callable(listener) else type(listener)
        return self.packages.standing(getattr(owner, "__module__", None)) is Standing.USER


def _is_code(value: object) -> bool:
    return callable(value) or isinstance(value, ModuleType)
