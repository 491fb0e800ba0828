"""Ties a program to the script's objects of the moment, and answers the runtime about them."""

import functools
import gc
import weakref
from array import array
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from io import TextIOWrapper
from itertools import islice
from types import CellType, CodeType, FunctionType, GeneratorType, ModuleType
from typing import Any

from runner.cpython.layouts import slot_offset
from runner.managed import iterators, purity
from runner.managed.classes import (
    CachedMethod,
    OfClass,
    is_descriptor,
    members_of,
    signature_of,
    slots_of,
)
from runner.managed.identity import (
    ABSENT,
    DESCRIPTORS,
    default_names,
    defaults_of,
    function_for,
    is_generated,
    is_own,
    key_of_class,
    key_of_function,
    library_name,
    listed_name,
    method_parts,
    stand_in_for,
)
from runner.managed.iterators import IteratorCall
from runner.managed.runtime import layout
from runner.managed.runtime.importing import BY_CLASS
from runner.managed.runtime.layout import head_for
from runner.managed.runtime.state import CODED, EXCEPTION, ClassTraits
from runner.managed.runtime.subset import fields_of
from runner.managed.runtime.vocabulary import CLASSES, ITEMS, KEYS, VALUES
from runner.managed.storage import ManagedProgram
from runner.patches import is_patched, is_written_in_python
from runner.reasons import Why

Description = tuple[int, tuple[Any, ...]]
"""The head that an object's copy has, and the Python objects for its fields."""

_OPAQUE = head_for(layout.OPAQUE)
_WRAPPING = {
    staticmethod: layout.STATIC_METHOD,
    classmethod: layout.CLASS_METHOD,
    functools.cached_property: layout.CACHED_PROPERTY,
}
_TRAITS = list(fields_of(ClassTraits))
_MOST_SEARCHED = 200
_PRIVATE = "runner.coordinator.policy."
"""Only the collector's list has its objects, beside others that change as they are copied."""


class Fragile(Exception):
    """The loop can reach what must not be copied. The argument is the reason."""


class Outdated(Exception):
    """The program was made for other functions, classes or constants. The message says which."""


class ProgramTables:
    """What is worked out once for a program."""

    def __init__(self, program: ManagedProgram) -> None:
        self.program = program
        self.functions = {entry.key: number for number, entry in enumerate(program.functions)}
        self.classes = {entry.key: number for number, entry in enumerate(program.classes)}
        self.names = {name: number for number, name in enumerate(program.names)}
        self.traits = array("q", bytes(8 * len(_TRAITS) * len(program.classes)))
        self.lasting: dict[int, tuple[object, Description, bool]] = {}
        """The descriptions of the library's functions and classes, which never change.

        The flag says whether it is a stranger to the program.
        """
        self.kept: dict[int, object] = {}
        for number, entry in enumerate(program.classes):
            self.set_traits(number, head=entry.head, fields=len(entry.fields), flags=entry.flags)
        for number, class_ in enumerate(CLASSES):
            self.set_traits(number, real=id(class_))

    def set_traits(self, number: int, **values: int) -> None:
        for name, value in values.items():
            self.traits[number * len(_TRAITS) + _TRAITS.index(name)] = value


class ObjectBinding:
    """Lasts from copying the script's objects in to copying them out."""

    def __init__(self, tables: ProgramTables, loops_own: set[int], barred: set[int]) -> None:
        self.has_met_strangers = False
        """Whether there were functions or classes that a new program could compile."""
        self.reads_open_files = False
        """Whether one of the script's files may be moved on, which another process could see."""
        self.real_classes: dict[int, Any] = dict(enumerate(CLASSES))
        self._tables, self._program, self._loops_own = tables, tables.program, loops_own
        self._barred = barred
        self._described: dict[type, Description | None] = {}
        self._class_variables: dict[tuple[type, str], tuple[CellType, object]] = {}

    def describe(self, value: Any) -> Description:
        if issubclass(type(value), type):
            _expect_unpatched(value)
        if lasting := self._tables.lasting.get(id(value)):
            _, (head, fields), is_stranger = lasting
            self.has_met_strangers |= is_stranger
            if head & 0xFF == layout.CLASS:
                self.real_classes[fields[0]] = value
            return head, fields
        if id(value) in self._barred or type(value) is iterators.Feeder:
            return _OPAQUE | layout.PURE * (type(value) is iterators.Feeder), ()
        if str(type(value).__module__).startswith(_PRIVATE):
            raise Fragile(Why.OWN_OBJECTS())
        had_met, self.has_met_strangers = self.has_met_strangers, False
        description = self._describe(value) or self._opaque(value)
        if _is_lasting(value):
            self._tables.lasting[id(value)] = value, description, self.has_met_strangers
        self.has_met_strangers |= had_met
        return description

    def store_class_variables(self) -> None:
        for (owner, name), (cell, before) in self._class_variables.items():
            if cell.cell_contents is not before:
                setattr(owner, name, cell.cell_contents)

    def _describe(self, value: Any) -> Description | None:
        class_ = type(value)
        if function := function_for(value):
            return self._function(value, function)
        if issubclass(class_, type):
            return self._class(value)
        if class_ in (defaultdict, Counter, OrderedDict):
            in_order = dict(value.items()) if class_ is OrderedDict else value
            return head_for(layout.DICT, class_), (
                getattr(value, "default_factory", None),
                in_order,
            )
        if class_ in (range, slice):
            parts = value.start, value.stop, value.step
            fits = class_ is slice or all(abs(part) < 2**61 for part in parts)
            return (
                (head_for(layout.RANGE if class_ is range else layout.SLICE, class_), parts)
                if fits
                else None
            )
        if class_ in (KEYS, VALUES, ITEMS):
            return head_for(layout.VIEW, class_), tuple(gc.get_referents(value))
        if class_ is property:
            return head_for(layout.PROPERTY), (value.fget, value.fset)
        if class_ in _WRAPPING:
            is_cached = class_ is functools.cached_property
            return head_for(_WRAPPING[class_]), (value.func if is_cached else value.__func__,)
        if class_ in (OfClass, CachedMethod):
            return head_for(layout.OF_CLASS if class_ is OfClass else layout.CACHED_METHOD), value
        if (bound := method_parts(value)) and (function_for(bound[0]) or not purity.is_pure(value)):
            return (layout.METHOD_HEAD, bound) if bound[0] else None
        if position := iterators.position_of(value):
            return head_for(layout.ITERATOR), position
        if call := value if class_ is IteratorCall else iterators.call_behind(value):
            is_own = None if class_ is IteratorCall else id(value) in self._loops_own
            return head_for(layout.LAZY), (*call, is_own, None)
        return self._instance(value)

    def _function(self, value: object, function: FunctionType) -> Description | None:
        number = self._tables.functions.get(key_of_function(function))
        if number is None or self._program.functions[number].defaults != default_names(function):
            self.has_met_strangers = True
            return None
        if not _has_usual_globals(function):
            return None
        is_builtin = type(value) is not FunctionType and type(value) not in DESCRIPTORS
        head = layout.FUNCTION_HEAD | layout.UNBOUND * is_builtin
        return head, (number, *defaults_of(function), *(function.__closure__ or ()))

    def _class(self, class_: type) -> Description | None:
        if class_ not in self._described:
            self._described[class_] = self._new_class(class_)
        return self._described[class_]

    def _new_class(self, class_: type) -> Description | None:
        tables = self._tables
        number = tables.classes.get(key_of_class(class_))
        if number is None:
            self.has_met_strangers |= is_written_in_python(class_) or bool(stand_in_for(class_))
            return None
        if self.real_classes.setdefault(number, class_) is not class_:
            raise Outdated(f"two classes are named `{class_.__qualname__}`")
        if lasting := tables.lasting.get(id(class_)):
            return lasting[1]
        entry, members = self._program.classes[number], members_of(class_, tables.names)
        if signature_of(class_, members) != entry.signature:
            raise Outdated(f"the class `{class_.__qualname__}` has changed")
        attributes: list[object] = [ABSENT] * len(tables.names)
        for name, (owner, member) in members.items():
            is_assigned = name in self._program.class_variables and not library_name(owner)
            if is_assigned and not is_descriptor(member):
                variable = CellType(member), member
                member = self._class_variables.setdefault((owner, name), variable)[0]
            attributes[tables.names[name]] = member
        self._note_layout(number, class_)
        return head_for(layout.CLASS, type), (number, *attributes)

    def _note_layout(self, number: int, class_: type) -> None:
        fields, slots = self._program.classes[number].fields, slots_of(class_)
        numbers = dict.fromkeys(self._program.names, -1) | {
            name: at for at, name in enumerate(fields)
        }
        offsets = array("q", [slot_offset(slots[name]) if name in slots else 0 for name in fields])
        self._tables.kept[number] = numbers, offsets
        self._tables.set_traits(
            number,
            real=id(class_),
            field_names=id(fields),
            field_numbers=id(numbers),
            slot_offsets=offsets.buffer_info()[0],
            weak_offset=class_.__weakrefoffset__,
        )

    def _instance(self, value: Any) -> Description | None:
        class_ = type(value)
        if not self._class(class_):
            return None
        entry = self._program.classes[self._tables.classes[key_of_class(class_)]]
        if entry.flags & CODED and not hasattr(stand_in_for(class_), "IS_READ_BY_RUNTIME"):
            fields = stand_in_for(class_).host_fields(value)
            self.reads_open_files |= bool(fields and class_ is TextIOWrapper and value.readable())
            return None if fields is None else (entry.head, fields)
        is_plain = (
            entry.head & 0xFF in (layout.INSTANCE, layout.TUPLE) and not entry.flags & EXCEPTION
        )
        return (BY_CLASS, (entry.head,)) if is_plain else None

    def _opaque(self, value: object) -> Description:
        if purity.has_pure_class(value) and not stand_in_for(type(value)):
            return BY_CLASS, (_OPAQUE | layout.PURE,)
        if purity.is_pure(value):
            return _OPAQUE | layout.PURE, ()
        for part in islice(_reached(value), 0 if type(value) is dict else _MOST_SEARCHED):
            if _is_fragile(part):
                raise Fragile(Why.WATCHED_OBJECT(f"a `{type(part).__name__}`"))
        return _OPAQUE, ()


def _expect_unpatched(class_: type) -> None:
    """Its stand-in would go past the script's own method."""
    has_stand_in = is_written_in_python(class_) and stand_in_for(class_) not in (None, class_)
    if has_stand_in and is_patched(class_):
        raise Fragile(Why.PATCHED(f"a method of `{class_.__name__}`"))


def _is_lasting(value: object) -> bool:
    if type(value) is FunctionType and function_for(value) is value:
        return is_own(value) and not value.__closure__
    return bool(library_name(value))


def _has_usual_globals(function: FunctionType) -> bool:
    return is_generated(function) or is_own(function) or bool(listed_name(function.__globals__))


def _reached(value: object) -> Iterator[object]:
    pending = [value]
    for part in pending:
        if not isinstance(part, type | ModuleType | FunctionType | CodeType):
            yield part
            pending += gc.get_referents(part)[:_MOST_SEARCHED]


def _is_fragile(value: object) -> bool:
    if type(value) is GeneratorType:
        return bool(value.gi_suspended and value.gi_code.co_exceptiontable)
    has_finalizer = any(
        type(vars(base).get("__del__")) is FunctionType for base in type(value).__mro__
    )
    return has_finalizer or (bool(weakref.getweakrefcount(value)) and not library_name(type(value)))
