"""Chooses what a round must not touch, and traps it."""

import gc
import sys
from functools import partial
from types import ClassMethodDescriptorType
from typing import Any

from runner.cpython.retyping import refuse_instances
from runner.purity.alarm import Alarm
from runner.purity.arrays import is_mapped, overlapping
from runner.purity.asides import STREAMS
from runner.purity.naming import spell
from runner.purity.packages import LISTED_LIBRARIES, Standing, package_of
from runner.purity.reach import Reach
from runner.purity.storage import Storage, dict_descriptor, native_base, storage_of
from runner.purity.traps import Traps
from runner.purity.walk import HeapWalk
from runner.reasons import Reason, Why

_STANDARD_INPUT = Why.OUTSIDE("it uses standard input")


def poison(reach: Reach, traps: Traps, alarm: Alarm) -> None:
    # Nothing can be asked of a trapped object, so all are chosen before the first is trapped.
    stored = reach.walk.stored
    chosen: list[tuple[object, Any]] = [
        (each, partial(Why.PEEKED, name))
        for name, forbidden in reach.forbidden
        for each in _ways_into(forbidden, reach)
    ]
    chosen += [(each, Why.OTHER_ITEM) for part in reach.owned for each in part]
    inputs = [each for each in (sys.stdin, sys.__stdin__) if each is not None]
    chosen += [(each, lambda: _STANDARD_INPUT) for each in inputs]
    mapped = [
        array for array in stored[Storage.ARRAY] if array.flags.writeable and is_mapped(array)
    ]
    hidden = stored[Storage.HIDDEN] + mapped
    packages = {id(each): _package_to_trust(each, reach) for each in hidden}
    packages |= dict.fromkeys(id(getattr(sys, name)) for name in STREAMS)
    chosen += [(each, partial(_hidden, each, packages[id(each)], reach)) for each in hidden]
    readers = [
        (each, gc.get_referents(each)) for each in stored[Storage.VIEW] + stored[Storage.BUILTIN]
    ]
    for cls in reach.walk.foreign_classes:
        package = package_of(native_base(cls).__module__)
        reason = partial(Why.HIDDEN, cls.__name__, trust=package)
        refuse_instances(cls, partial(alarm.note, reason))
        static = (ClassMethodDescriptorType, staticmethod)
        chosen += [(each, reason) for each in vars(cls).values() if type(each) in static]
        chosen += [(each, reason) for each, held in readers if any(cls is part for part in held)]
    _trap_variables(reach, traps)
    for each, reason in chosen:
        traps.poison(each, reason)
    for reader, held in readers:
        for part in held:
            if id(part) in packages:
                traps.poison(reader, partial(_hidden, reader, packages[id(part)], reach))
            elif traps.holds(part):
                traps.poison_like(reader, part)


def _ways_into(forbidden: Any, reach: Reach) -> list[object]:
    """The object, and those that share its memory or its attributes."""
    stored, cls = reach.walk.stored, type(forbidden)
    ways = [forbidden]
    if descriptor := dict_descriptor(cls):
        ways.append(descriptor.__get__(forbidden))
    memory = []
    if storage_of(cls, reach.packages) in (Storage.ARRAY, Storage.BUFFER):
        memory = [forbidden]
    elif package_of(cls.__module__) in LISTED_LIBRARIES:
        memory = HeapWalk([forbidden], reach.recorded, reach.packages).stored[Storage.ARRAY]
    for buffer in memory:
        ways += overlapping(buffer, stored[Storage.ARRAY] + stored[Storage.BUFFER])
    if cls is dict and id(forbidden) in reach.walk.met_ends:
        for owner in stored[Storage.REFERENTS]:
            if (descriptor := dict_descriptor(type(owner))) and descriptor.__get__(
                owner
            ) is forbidden:
                ways.append(owner)
    return ways


def _package_to_trust(hidden: Any, reach: Reach) -> str | None:
    """Trust is no way round an iterator, or an object that is known to hold state."""
    cls = type(hidden)
    is_function = storage_of(cls, reach.packages) is Storage.BUILTIN
    module = hidden.__module__ if is_function else native_base(cls).__module__
    is_foreign = reach.packages.standing(module).is_checked or package_of(module) == "ctypes"
    return package_of(module) if is_foreign and not hasattr(cls, "__next__") else None


def _hidden(hidden: object, package: str | None, reach: Reach) -> Reason:
    return Why.HIDDEN(spell(hidden, reach.walk, reach.roots)[0], trust=package)


def _trap_variables(reach: Reach, traps: Traps) -> None:
    """The walk went by names, so whatever it left out must not be found in another way."""
    walk = reach.walk
    for namespace in walk.namespaces.values():
        if namespace.standing is Standing.USER:
            for name, value in list(namespace.variables.items()):
                is_plain = type(value) in (int, float, str, bool, type(None))
                if not (is_plain or id(value) in walk.objects or str(name).startswith("__")):
                    obstacle = Why.UNNAMED(name)
                    traps.replace_value(namespace.variables, name, obstacle)
    for name, holder in reach.variables:
        if isinstance(holder, dict):
            known = walk.namespaces.get(id(holder))
            is_spelled = known is not None and (name in known.followed or known.is_held)
            replace = traps.replace_name if is_spelled else traps.replace_value
            replace(holder, name, Why.PEEKED(name))
