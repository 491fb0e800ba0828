"""A loop's early part with all that it reaches: packed in the script's process, and unpacked."""

import io
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from math import nan
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any, NamedTuple

from runner.coordinator.executors.python.copies import surroundings
from runner.coordinator.executors.python.copies.libraries import Libraries, Variable, traits
from runner.coordinator.executors.python.copies.pickling import CopyPickler
from runner.coordinator.executors.python.copies.surroundings import ModuleSettings, Stream
from runner.coordinator.session.session import Session
from runner.coordinator.sources.replicas import containers_in
from runner.cpython.hashing import hash_seed
from runner.cpython.sets import arrangement_of
from runner.isolation import uncollected
from runner.purity import Identities, Reach, Untransportable
from runner.purity.storage import Storage
from runner.purity.walk import HeapWalk
from runner.python_batches import BoundCut
from runner.python_batches.early import EarlyPart
from runner.python_batches.variables import cells_of
from runner.source import FunctionSource

_DEEPEST = 5000
"""Pickling recurses in C, whose stack is good for this depth whatever the script's own limit."""


class CargoLabel(NamedTuple):
    """What a process must know, and be like, to load a cargo."""

    modules: list[str]
    packages: list[str]
    variables: list[Variable]
    traits: dict[str, str]
    streams: dict[str, Stream]
    numbers: list[int]
    """In the pickle's memo, those of the script's objects."""
    set_hashes: dict[int, int]
    process_id: int
    is_listened_to: bool


class Cargo(NamedTuple):
    label: CargoLabel
    data: memoryview
    identities: Identities


class Unpacked(NamedTuple):
    early: EarlyPart
    shown: object
    reach: Reach


def pack(session: Session, bound: BoundCut, reach: Reach, shown: object) -> Cargo:
    """Raises Untransportable."""
    _check_copyable(reach)
    libraries, file, early = Libraries(reach), io.BytesIO(), _within(reach, bound.early)
    own, is_saved = partial(_reduce_own, session), session.checkpoints is not None
    pickler = CopyPickler(file, reach, libraries, own, _unbound(early), merges_equals=is_saved)
    nans = nan, getattr(sys.modules.get("numpy"), "nan", None)  # A library may return these.
    value = early, shown, bound.variables, ModuleSettings.of(reach, libraries.has), nans
    limit = sys.getrecursionlimit()
    try:
        sys.setrecursionlimit(_DEEPEST)
        with uncollected():
            pickler.dump_all(value)
    except Untransportable:
        raise
    except Exception as error:
        raise Untransportable(f"an object that cannot be pickled ({error})") from error
    finally:
        sys.setrecursionlimit(limit)
    objects, variables = pickler.existing(), libraries.used_variables()
    modules = libraries.to_import()
    packages = sorted({name.partition(".")[0] for name in modules} - sys.stdlib_module_names)
    label = CargoLabel(
        modules,
        packages,
        variables,
        traits(packages, variables),
        surroundings.streams(),
        sorted(objects),
        _set_hashes(objects),
        os.getpid(),
        reach.shared_with_listeners is not None,
    )
    return Cargo(label, file.getbuffer(), Identities.of_copy(objects))


def unpack(session: Session, label: CargoLabel, data: memoryview, root: str) -> Unpacked:
    """Takes over the process. The user's files lie below `root`. Raises if it cannot be exact."""
    surroundings.imitate(label.streams)
    unpickler = _CopyUnpickler(io.BytesIO(data), session)
    with uncollected():
        early, shown, assigned, settings, _ = unpickler.load()
        unspelt = []
        while type(part := unpickler.load()) is tuple:
            namespace, sent, others = part
            unspelt += (stand_ins := [(name, SimpleNamespace()) for name in others])
            namespace.update(stand_ins, **sent)
            if root and "__file__" in sent:
                namespace["__file__"] = root + sent["__file__"]
    settings.adopt()
    ours = traits(label.packages, label.variables)
    for trait, theirs in label.traits.items():
        if ours.get(trait) != theirs:
            raise Untransportable(f"its {trait} is {ours.get(trait)!s:.80}, not {theirs:.80}")
    memo: Any = unpickler.memo.copy()
    objects = {number: memo[number] for number in label.numbers}
    if _set_hashes(objects) != label.set_hashes:
        raise Untransportable("a set would have another order, since its members hash by address")
    roots = {"the loop": early.function, "its items": list(containers_in(shown))}
    reach = Reach(roots, part + unspelt, session.settings.trust, assigned)
    reach.identities, reach.process_id = Identities.of_copy(objects), label.process_id
    reach.shared_with_listeners = "what a log handler uses" if label.is_listened_to else None
    return Unpacked(early, shown, reach)


def _check_copyable(reach: Reach) -> None:
    """A copy has other addresses, and only the classes and the cached calls that it was given."""
    if hash_seed() is None:
        raise Untransportable("the hashes of text, which are random unless PYTHONHASHSEED is set")
    walk, standing = reach.walk, reach.packages.standing
    for namespace in walk.namespaces.values():
        is_builtin = "id" in namespace.followed and "id" not in namespace.variables
        if is_builtin and namespace.standing.is_checked:
            raise Untransportable("the addresses that `id` gives")
    if names := walk.users_names & {"__subclasses__", "cache_info"}:
        raise Untransportable(f"what `{min(names)}` gives")
    for cls in walk.stored[Storage.CLASS]:
        if not standing(cls.__module__).is_checked:
            for name, member in vars(cls).items():
                if (
                    type(member) is FunctionType
                    and member.__globals__.get("__name__") == "__main__"
                ):
                    raise Untransportable(f"the script's own `{cls.__name__}.{name}`")


def _within(reach: Reach, early: EarlyPart) -> EarlyPart:
    """Without what only late steps can get at."""
    reached = reach.walk.objects
    outside = [each for each in early.steady if id(each) not in reached]
    beyond = HeapWalk(outside, reach.ends, reach.packages).stored.values()
    return replace(
        early,
        hidden_attributes=[each for each in early.hidden_attributes if id(each[0]) in reached],
        barred=[each for each in early.barred if id(each[0]) in reached],
        steady=[each for each in chain(early.steady, *beyond) if id(each) in reached],
    )


def _unbound(early: EarlyPart) -> set[tuple[int, str | None]]:
    """A worker begins by unbinding the variables that rounds assign."""
    cells, variables = cells_of(early.function), early.function.__globals__
    names = (*early.observed, *early.unobserved, *early.hidden)
    return {(id(cells[name]), None) if name in cells else (id(variables), name) for name in names}


def _set_hashes(objects: dict[int, Any]) -> dict[int, int]:
    sets = ((n, each) for n, each in objects.items() if type(each) in (set, frozenset))
    return {number: arrangement_of(each).hashes for number, each in sorted(sets) if len(each) > 1}


def _reduce_own(session: Session, each: Any) -> Any:
    """Hooks and sources are made anew for the other session, which compiles inner loops too."""
    if each is session:
        return _this_session, ()
    if each is session.budget:
        return getattr, (session, "budget")
    if recipe := session.recipes.get(id(each)):
        return _site, (session, pickle.dumps(recipe))
    if type(each) is CodeType:
        source = session.sources.find(each)
        syntax = source and pickle.dumps((source.node, source.file))
        make, parts = CopyPickler.dispatch_table[CodeType](each)
        return _code, (session, make, parts, each.co_filename, syntax)
    return NotImplemented


def _this_session() -> None:
    """The unpickler finds another function under this name."""


def _site(coordinator: Any, recipe: bytes) -> object:
    return coordinator.site(*pickle.loads(recipe))


def _code(
    session: Session, make: Callable[..., CodeType], parts: Any, file: str, syntax: bytes | None
) -> CodeType:
    code = make(*parts).replace(co_filename=file)  # which cloudpickle leaves out
    if syntax:
        session.sources.add(FunctionSource(code, *pickle.loads(syntax)))
    return code


class _CopyUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, session: Session) -> None:
        super().__init__(file)
        self._session = session

    def persistent_load(self, made: object) -> object:
        return made

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return (lambda: self._session) if found is _this_session else found
