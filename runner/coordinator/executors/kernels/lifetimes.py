"""Finding the objects that a loop may drop, and whose end the script would notice.

While a kernel runs, every object lives on. What it has dropped dies when the state is written back.
"""

import ast
import gc
import sys
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Mapping
from functools import cache
from itertools import chain, compress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from runner.coordinator.executors.kernels.aliases import mirrored_dicts
from runner.ir.plan import Plan
from runner.ir.types import Type, spaces_in
from runner.marshal.mirror import Mirror
from runner.marshal.objects import MISSING, in_class, is_plain_class
from runner.reasons import Reason, Why
from runner.source import GLOBALS, LoopSource, rebound_names

_ATOMS = frozenset({bool, int, float, complex, str, bytes, range, type(None)})
_LASTING = (type, ModuleType, CodeType)
_CONTAINERS = frozenset({tuple, list, deque, set, frozenset, dict, defaultdict, Counter})


class Droppable:
    """The objects that the loop's assignments and stores may drop, and all that only they hold."""

    def __init__(
        self, plan: Plan, mirror: Mirror, loop: LoopSource, names: Mapping[str, Any]
    ) -> None:
        self._plan, self._mirror, self._names = plan, mirror, names
        self._assigned = _forgotten(loop.node, loop.unobserved) | {o.name for o in plan.outputs}
        self._assigned_globals = self._assigned - loop.local_names
        self._objects = self._find(frozenset())

    @property
    def has_weak_references(self) -> bool:
        return any(map(weakref.getweakrefcount, self._objects))

    def watcher(self) -> Reason | None:
        """Why one of the objects must die in the very round that drops it."""
        return _watcher(self._objects) and _watcher(self._find(self._surviving()))

    def _find(self, surviving: Collection[int]) -> list[object]:
        mirror, found, opened = self._mirror, [], []
        droppable = self._spaces()
        for number, members in mirror.members.items():
            space = self._plan.spaces[number]
            if number in droppable:
                members = [m for m in members if id(m) not in surviving] if surviving else members
                found += members
            # Kernels know every item of a container that they read, but only some fields.
            is_known = space.read and not space.is_record
            if not is_known and (number in droppable or (space.changed and not space.read)):
                opened += members
        old = (self._names[name] for name in self._assigned & self._names.keys())
        return found + _reached(
            [*old, *gc.get_referents(*opened)],
            lambda number: number in surviving or mirror.has(number),
            _parts,
        )

    def _spaces(self) -> set[int]:
        """The spaces that an assigned variable or an overwritten cell leads to."""
        spaces, found = self._plan.spaces, set[int]()
        types: list[Type | None] = [o.type for o in self._plan.outputs if not o.assigned]
        types += (space.item for space in spaces if space.changed)
        while types:
            for number in set(spaces_in(types.pop())) - found:
                found.add(number)
                types.append(spaces[number].item)
        return found

    def _surviving(self) -> set[int]:
        """The ids of the objects that are held in a way that no round can change."""
        plan, names, globals_ = self._plan, self._names, self._names[GLOBALS]
        parts = chain(self._mirror.members.items(), mirrored_dicts(plan, self._mirror))
        changing = {id(part) for n, members in parts if plan.spaces[n].changed for part in members}
        changing.add(id(globals_))

        def lasting_parts(objects: list[Any]) -> list[object]:
            plain = _CONTAINERS.union(filter(is_plain_class, set(map(type, objects))))
            kept = (o for o in objects if type(o) in plain and id(o) not in changing)
            return gc.get_referents(*kept)

        roots = [value for name, value in names.items() if name not in self._assigned]
        roots += (value for name, value in globals_.items() if name not in self._assigned_globals)
        return set(map(id, _reached(roots, lambda number: False, lasting_parts)))


@cache
def _forgotten(loop: ast.AST, unobserved: frozenset[str]) -> frozenset[str]:
    """The variables that the loop assigns, and that kernels need not write back."""
    return unobserved & rebound_names(loop)


def _reached(
    level: list[Any], skips: Callable[[int], bool], parts: Callable[[list[Any]], list[object]]
) -> list[object]:
    """Breadth first, so that C does most of the looping. `skips` is given ids."""
    seen: dict[int, object] = {}
    while classes := {c for c in set(map(type, level)) - _ATOMS if not issubclass(c, _LASTING)}:
        objects = compress(level, map(classes.__contains__, map(type, level)))
        new = {id(o): o for o in objects if id(o) not in seen and not skips(id(o))}
        seen |= new
        level = parts(list(new.values()))
    return list(seen.values())


def _parts(objects: list[Any]) -> list[object]:
    """What the objects hold. Arrays are opened by hand, and a function's globals are left out."""
    array: Any = getattr(sys.modules.get("numpy"), "ndarray", ())
    parts = gc.get_referents(*(o for o in objects if type(o) is not FunctionType))
    for held in objects:
        if type(held) is FunctionType:
            parts += held.__closure__, held.__defaults__, held.__kwdefaults__, vars(held)
        elif issubclass(type(held), array):
            plain = array.view(held, array)
            parts += array.base.__get__(held), *(plain.flat if plain.dtype == object else ())
    return parts


def _watcher(objects: Collection[object]) -> Reason | None:
    for class_ in set(map(type, objects)):
        if in_class(class_, "__del__") is not MISSING:
            return Why.FINALIZED(class_.__name__)
    for found in compress(objects, map(weakref.getweakrefcount, objects)):
        if any(map(_calls_back, weakref.getweakrefs(found))):
            return Why.WEAKLY_WATCHED(type(found).__name__)
    return None


def _calls_back(reference: object) -> bool:
    """Whether a weak reference has a callback. `gc` is asked, since a proxy hides its own."""
    return any(callable(p) and p is not type(reference) for p in gc.get_referents(reference))
