"""A plan as bytes that another process can read.

The plan is pickled whole. Each of the script's objects in it is replaced by a reference, which says
where to look for the object and how to recognise it. What is found there still has to pass the
plan's guards.
"""

import io
import marshal
import pickle
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

from runner.ir.plan import Path, Plan
from runner.ir.types import Static
from runner.marshal.paths import follow_or_absent
from runner.plans.descriptions import (
    Describer,
    Indescribable,
    is_class,
    is_immutable,
    name_of,
    named,
    of_class,
)
from runner.source import Sources

_GUARDED_BY_VALUE = (type(None), bool, int, str)
_DATA = frozenset(map(id, (*_GUARDED_BY_VALUE, float, bytes, tuple, list, dict, set, frozenset)))
_SHARED_MODULES = ("runner.ir.header", "runner.ir.types")
"""Their constants are compared by identity, so they are stored by name."""


class _Reference(NamedTuple):
    description: str
    path: bytes | None
    """Pickled. A class that the plan meets only inside containers has none, and is searched for."""
    name: tuple[str, str] | None
    address: int
    """Tells apart classes that are alike, while the plan is fresh. Later the newest is taken."""


class _NotFound(Exception):
    pass


def dump_plan(plan: Plan, sources: Sources) -> bytes:
    """Raises Indescribable if the plan assumes an object that could not be recognised again."""
    writer = _PlanWriter(plan, Describer(sources))
    pickled = writer.dump(plan)
    references = [tuple(reference) for reference in writer.references]
    return marshal.dumps((references, _kinship(writer.objects), pickled))


def load_plan(
    stored: bytes, sources: Sources, names: Mapping[str, object], *, is_fresh: bool
) -> Plan | None:
    """The plan with the objects that `names` leads to, or None if one is not as it was.

    A fresh plan has just been made from these values, by this process or by a fork of it.
    """
    references, kinship, pickled = marshal.loads(stored)
    wanted = [_Reference._make((*fields, at if is_fresh else 0)) for *fields, at in references]
    reader = _PlanReader(wanted, Describer(sources), names)
    try:
        objects = list(map(reader.resolve, range(len(references))))
    except (_NotFound, Indescribable):
        return None
    return reader.load(pickled) if _kinship(objects) == kinship else None


def _kinship(objects: list[Any]) -> list[list[int]]:
    """For each object, those that are it or are its bases. A plan may have settled `is` on that."""
    numbers = {id(thing): number for number, thing in enumerate(objects)}
    lines = (of_class(thing, "__mro__") if is_class(thing) else [thing] for thing in objects)
    return [[numbers[id(each)] for each in line if id(each) in numbers] for line in lines]


class _PlanWriter:
    def __init__(self, plan: Plan, describer: Describer) -> None:
        self.references: list[_Reference] = []
        self.objects: list[object] = []
        self._describer = describer
        self._ids: dict[int, object] = dict(_shared_constants())
        self._paths: dict[int, Path] = {}
        for given in plan.inputs:
            if isinstance(given.type, Static):
                value = given.type.value
                is_plain = any(type(value) is class_ for class_ in _GUARDED_BY_VALUE)
                # The path to a class must not depend on a class, which might be itself.
                if not (is_plain or (is_class(value) and _has_class(given.path))):
                    self._paths.setdefault(id(value), given.path)

    def dump(self, thing: object) -> bytes:
        id_of = self._id_of

        class PlanPickler(pickle.Pickler):
            def persistent_id(self, part: object) -> object:
                return id_of(part)

        PlanPickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(thing)
        return file.getvalue()

    def _id_of(self, thing: Any) -> object:
        """None for what is pickled as usual."""
        if id(thing) in self._ids:
            return self._ids[id(thing)]
        if is_class(thing):
            return None if _is_runners(thing) else self._refer_to(thing)
        if id(thing) in self._paths:
            return self._refer_to(thing)
        # Some versions of Python pickle the members of an enum by `getattr`.
        if id(type(thing)) in _DATA or _is_runners(type(thing)) or thing is getattr:
            return None
        raise Indescribable

    def _refer_to(self, thing: Any) -> int:
        path = self.dump(self._paths[id(thing)]) if id(thing) in self._paths else None
        name = name_of(thing) if is_class(thing) else None
        self.references.append(_Reference(self._describer.describe(thing), path, name, id(thing)))
        self.objects.append(thing)
        self._ids[id(thing)] = number = len(self.objects) - 1
        return number


class _PlanReader:
    def __init__(
        self, references: list[_Reference], describer: Describer, names: Mapping[str, object]
    ) -> None:
        self._references = references
        self._describer = describer
        self._names = names
        self._found: dict[int, object] = {}

    def load(self, pickled: bytes) -> Any:
        return _PlanUnpickler(pickled, self).load()

    def resolve(self, number: int) -> object:
        if number not in self._found:
            reference = self._references[number]
            for candidate in self._candidates(reference):
                if self._describer.describe(candidate) == reference.description:
                    self._found[number] = candidate
                    break
            else:
                raise _NotFound
        return self._found[number]

    def _candidates(self, reference: _Reference) -> list[Any]:
        if reference.path:
            return [follow_or_absent(self._names, self.load(reference.path))]
        assert reference.name
        usual: Any = named(*reference.name)
        if is_class(usual) and is_immutable(usual) and name_of(usual) == reference.name:
            return [usual]
        qualname = reference.name[1]
        alike = [c for c in reversed(self._classes) if of_class(c, "__qualname__") == qualname]
        return sorted(alike, key=lambda c: (id(c) != reference.address, c is not usual))

    @cached_property
    def _classes(self) -> list[type]:
        classes, seen = list[type]([object]), set[int]()
        for class_ in classes:
            heirs: list[type] = type.__subclasses__(class_)
            new = [heir for heir in heirs if id(heir) not in seen]
            seen.update(map(id, new))
            classes += new
        return classes


class _PlanUnpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, reader: _PlanReader) -> None:
        super().__init__(io.BytesIO(pickled))
        self._reader = reader

    def persistent_load(self, key: int | tuple[str, str, int | None]) -> object:
        if isinstance(key, int):
            return self._reader.resolve(key)
        module, name, index = key
        constant = getattr(import_module(module), name)
        return constant if index is None else constant[index]


def _shared_constants() -> Iterator[tuple[int, tuple[str, str, int | None]]]:
    for module in [name for name in list(sys.modules) if name.startswith(_SHARED_MODULES)]:
        for name, value in vars(sys.modules[module]).items():
            items = enumerate(value) if type(value) is tuple else [(None, value)]
            for index, item in items:
                if not is_class(item) and _is_runners(type(item)):
                    yield id(item), (module, name, index)


def _is_runners(class_: type) -> bool:
    module, qualname = name_of(class_)
    return module.startswith("runner.") and named(module, qualname) is class_


def _has_class(path: Path) -> bool:
    return any(_has_class(key) if type(key) is tuple else is_class(key) for _, key in path)
