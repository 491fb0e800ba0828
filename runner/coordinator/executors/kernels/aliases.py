"""Finds objects that a plan treats as separate, but that are really the same.

Kernels keep variables, fields and entries apart. In Python a global is an entry of a dict, an
attribute is one too, and the script may hold that dict, or reach it through another owner.
"""

import builtins
import gc
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain, combinations
from types import CellType, FrameType
from typing import Any, NamedTuple

from runner.cpython import frames
from runner.ir.plan import Path, Plan, Step
from runner.ir.types import Static
from runner.marshal.arrays import extent, may_be_shared
from runner.marshal.maps import are_mapped_twice, file_maps
from runner.marshal.mirror import Mirror
from runner.marshal.paths import Absent, follow, spell
from runner.reasons import Reason, Why
from runner.source import GLOBALS, LoopSource

_DEQUE_ITERATORS: tuple[type, ...] = type(iter(deque())), type(reversed(deque()))


class _Lookup(NamedTuple):
    """An entry of a dict, which a plan reads once, as the loop begins."""

    namespace: Mapping[str, object]
    path: Path


def shared_namespace(
    plan: Plan, mirror: Mirror, loop: LoopSource, names: Mapping[str, Any]
) -> Reason | None:
    """Why a change to some dict would be missed by another use of that dict."""
    assigned = {output.name for output in plan.outputs} - loop.local_names
    whole = dict(mirrored_dicts(plan, mirror))
    if not (assigned or any(plan.spaces[number].written for number in whole)):
        return None
    globals_, lookups = names[GLOBALS], list(_lookups(plan, loop, names))
    for namespace, path in lookups:
        if namespace is globals_ and path[1:] and path[-1].key in assigned:
            return Why.READ_BY_PATH(path[-1].key, spell(path))
    uses = Counter(map(id, chain.from_iterable(whole.values())))
    read = {id(lookup.namespace) for lookup in lookups}
    for number, dicts in whole.items():
        space, ids = plan.spaces[number], set(map(id, dicts))
        if assigned and id(globals_) in ids:
            return Why.HOLDS_GLOBALS(space.name)
        if space.written and (ids & read or sum(map(uses.__getitem__, ids)) > len(ids)):
            return Why.SHARED_DICT(space.name)
    return None


def mirrored_dicts(plan: Plan, mirror: Mirror) -> Iterator[tuple[int, Sequence[object]]]:
    """For each space, its dicts, or those in which its objects keep their attributes."""
    for number, members in mirror.members.items():
        space = plan.spaces[number]
        if space.is_dict or space.maker is dict:
            yield number, members
        elif (space.is_record or space.is_generator) and _may_have_dicts(members):
            yield number, list(map(vars, members))


def _may_have_dicts(objects: Sequence[object]) -> bool:
    """Whether any has a `__dict__` yet. CPython makes one lazily, and `vars` would force it."""
    if not type(objects[0]).__dictoffset__:
        return False
    return any(issubclass(class_, dict) for class_ in set(map(type, gc.get_referents(*objects))))


def _paths(plan: Plan) -> Collection[Path]:
    """Every path to an input that exists, and every beginning of one."""
    found = (given.path for given in plan.inputs if given.type != Static(Absent))
    return dict.fromkeys(path[:end] for path in found for end in range(1, len(path) + 1))


def _lookups(plan: Plan, loop: LoopSource, names: Mapping[str, Any]) -> Iterator[_Lookup]:
    owner: Any
    for path in _paths(plan):
        match path[-1]:
            case Step("name", name) if name not in loop.local_names:
                yield _Lookup(names[GLOBALS], path)
                yield _Lookup(vars(builtins), path)
            case Step("global"):
                owner = follow(names, path[:-1])
                yield _Lookup(owner.__globals__, path)
                yield _Lookup(owner.__builtins__, path)
            case Step("default"):
                owner = follow(names, path[:-1])
                yield _Lookup(owner.__kwdefaults__ or {}, path)
            case Step("attribute") if type(owner := follow(names, path[:-1])).__dictoffset__:
                yield _Lookup(vars(owner), path)


def shared_cell(
    plan: Plan, frame: FrameType, loop: LoopSource, names: Mapping[str, object]
) -> Reason | None:
    """Why a helper would miss an assignment: it has the variable's cell under another name."""
    in_cells = {*frame.f_code.co_cellvars, *frame.f_code.co_freevars}
    if not (assigned := in_cells.intersection(output.name for output in plan.outputs)):
        return None
    for path in _paths(plan):
        if path[-1].how == "cell":
            helper: Any = follow(names, path[:-1])
            cell = helper.__closure__[helper.__code__.co_freevars.index(path[-1].key)]
            if name := _variable_in(cell, frame, loop, assigned):
                return Why.SHARED_CELL(name, spell(path))
    return None


def _variable_in(
    cell: CellType, frame: FrameType, loop: LoopSource, variables: Collection[str]
) -> str | None:
    """The variable that lives in this cell, found by putting a marker in it for a moment."""
    kept, cell.cell_contents = cell.cell_contents, (mark := object())
    try:
        seen = frames.read(frame, loop, variables)
    finally:
        cell.cell_contents = kept
    return next((name for name, value in seen.items() if value is mark), None)


def iterated_deque(plan: Plan, mirror: Mirror, unshared: Collection[int]) -> Reason | None:
    """A changed deque is written back whole, which would void an iterator that Python's keeps.

    The search goes through the whole heap, so it spares those that one variable alone holds.
    """
    for number, members in mirror.members.items():
        if (space := plan.spaces[number]).maker is deque and space.changed:
            shared = [queue for queue in members if id(queue) not in unshared]
            if shared and any(type(r) in _DEQUE_ITERATORS for r in gc.get_referrers(*shared)):
                return Why.ITERATED_DEQUE(space.name)
    return None


def shared_pages(plan: Plan, mirror: Mirror) -> Reason | None:
    """Why a store would be missed: two arrays are maps of one file or block of shared memory."""
    foreign = [placed for placed in mirror.arrays.placed if may_be_shared(placed.array)]
    if len(foreign) < 2 or not mirror.arrays.writes_shared_memory:
        return None
    maps = file_maps()
    for one, other in combinations(foreign, 2):
        spaces = plan.spaces[one.space], plan.spaces[other.space]
        is_written = any(space.written for space in spaces)
        if is_written and are_mapped_twice(maps, extent(one.array), extent(other.array)):
            return Why.MAPPED_TWICE(spaces[0].name, spaces[1].name)
    return None
