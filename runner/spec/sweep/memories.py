"""What the modules that outlive a point have read, which later points inherit by importing them."""

import gc
import operator
import sys
from collections import defaultdict
from collections.abc import Iterable
from types import FunctionType, ModuleType

from runner.spec.sweep.reads import Read, Subject

_MOST_OBJECTS = 20_000
_INTERPRETERS = ("__loader__", "__spec__", "__warningregistry__")


class Memories:
    """A module keeps what its top level read, and what its functions read if its state changed."""

    def __init__(self) -> None:
        self._kept: defaultdict[str, dict[Read, str]] = defaultdict(dict)
        self._during_calls: dict[str, tuple[list[object] | None, dict[Read, str]]] = {}
        self.version = 0
        """Grows whenever `inherited` might give another answer."""

    def note_at_import(self, module: str, read: Read, state: str) -> None:
        self.version += read not in self._kept[module]
        self._kept[module].setdefault(read, state)

    def note_in_call(self, module: str, read: Read, state: str) -> None:
        if module not in self._during_calls:
            self._during_calls[module] = _held_by(module), {}
        self._during_calls[module][1].setdefault(read, state)

    def inherited(self, reads: Iterable[Read]) -> dict[Read, str]:
        """All that the modules among `reads` have kept, and the modules that those imported."""
        found: dict[Read, str] = {}
        waiting = list(reads)
        while waiting:
            read = waiting.pop()
            if read.subject is Subject.MODULE and (kept := self._kept.get(read.name)):
                waiting += kept.keys() - found.keys()
                found.update(kept)
        return found

    def settle(self) -> None:
        """Called after a point, once the modules that run afresh have been dropped."""
        for module, (before, reads) in self._during_calls.items():
            if module in sys.modules and not _are_same(before, _held_by(module)):
                self._kept[module] = reads | self._kept[module]
                self.version += 1
        self._during_calls.clear()
        for module in [module for module in self._kept if module not in sys.modules]:
            del self._kept[module]
            self.version += 1


def _held_by(module: str) -> list[object] | None:
    """Each reference that can be followed from the module's globals, or None if too many can."""
    names = getattr(sys.modules.get(module), "__dict__", {})
    held = [value for name, value in list(names.items()) if name not in _INTERPRETERS]
    seen = {id(names), id(names.get("__builtins__"))}
    for value in held:
        if len(held) > _MOST_OBJECTS:
            return None
        if id(value) not in seen and _may_hold_state(value, module):
            seen.add(id(value))
            held += gc.get_referents(value)
    return held


def _may_hold_state(value: object, module: str) -> bool:
    """Other modules, with their functions and classes, are tracked separately."""
    if issubclass(type(value), type | FunctionType):
        return getattr(value, "__module__", None) == module
    return not issubclass(type(value), ModuleType)


def _are_same(before: list[object] | None, after: list[object] | None) -> bool:
    if before is None or after is None:
        return False
    return len(before) == len(after) and all(map(operator.is_, before, after))
