"""Which classes managed code can hold instances of, and what their attributes mean to it."""

import abc
import functools
import sys
from collections.abc import Collection
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    GenericAlias,
    MemberDescriptorType,
    SimpleNamespace,
)
from typing import Any, Generic, NamedTuple, Protocol

from runner import cache
from runner.isolation import unseen
from runner.managed.identity import (
    ABSENT,
    DESCRIPTORS,
    UNUSABLE,
    function_for,
    is_from_plain_module,
    is_generated,
    key_of_class,
    library_name,
    stand_in_for,
    token_of,
)
from runner.managed.runtime import layout
from runner.managed.runtime.state import (
    ABSTRACT,
    CODED,
    DICT_LIKE,
    ENUM,
    EXCEPTION,
    FILE,
    HAS_DICT,
    INT_LIKE,
    LIST_LIKE,
    NAMESPACE,
    UNCHANGING,
    VALUE_LIKE,
)
from runner.managed.runtime.vocabulary import CLASSES, IN_PLACE, REFLECTED, SPECIAL_NAMES
from runner.patches import is_written_in_python

AFTER = " after "
"""`super().name` is the attribute "name after K", where K is the key of the method's class."""
_GIVEN = "__given_fields__"
"""What `dataclasses.replace` passes on."""
_SPECIAL = frozenset(SPECIAL_NAMES)
_HOOKS = frozenset(
    {"__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__del__", "__new__"}
    | {"__get__", "__set__", "__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__"}
    | {"__getstate__", "__setstate__", "__missing__"}
)
_NOT_FOR_TUPLES = frozenset(SPECIAL_NAMES[SPECIAL_NAMES.index("__lt__") :]) - (
    {"__new__", "__str__", "__repr__", "__format__", "__neg__", "__pos__", "__abs__", "__invert__"}
)
_PLAIN_ERRORS = frozenset(
    {BaseException, Exception, ArithmeticError, ZeroDivisionError, OverflowError, LookupError}
    | {ValueError, KeyError, IndexError, StopIteration, AttributeError, AssertionError}
    | {TypeError, RuntimeError, NotImplementedError, NameError, EOFError, SyntaxError}
)
_PLAIN_CLASSES = (
    *("csv.DictWriter", "functools.CacheInfo"),
    *("argparse.Namespace", "argparse._AttributeHolder"),
)
_WRITERS = (
    *("_io.TextIOWrapper", "_io.StringIO", "tempfile._TemporaryFileWrapper"),
    *("_csv.writer", "csv.DictWriter", "_hashlib.HASH"),
)


class OfClass(NamedTuple):
    """An attribute that a class has and its instances do not."""

    value: object


class CachedMethod(NamedTuple):
    """A function with a cache, which takes the instance as its first argument as a method does."""

    cache: object


class ClassForm(NamedTuple):
    kind: int
    """That of its instances, or 0 if managed code only tests for the class."""
    flags: int = 0
    fields: tuple[str, ...] = ()
    """Those that it must begin with."""
    is_closed: bool = True
    """Whether it can have no other fields."""
    is_frozen: bool = False
    marks: int = 0
    """The flags in the heads of its instances."""


def form_of(class_: type) -> ClassForm | None:
    metaclass = library_name(type(class_))
    if metaclass not in ("type", "abc.ABCMeta", "enum.EnumType", "typing._ProtocolMeta"):
        return None
    if class_ in _PLAIN_ERRORS:
        return ClassForm(layout.INSTANCE, EXCEPTION, _fields_of_error(class_))
    if class_ in CLASSES:
        return ClassForm(0)
    if class_ is SimpleNamespace:
        return ClassForm(layout.INSTANCE, HAS_DICT | NAMESPACE, is_closed=False)
    if isinstance(stand_in := stand_in_for(class_), type) and "__slots__" in vars(stand_in):
        flags = (
            CODED | FILE * is_file(class_) | UNCHANGING * (not hasattr(stand_in, "host_restore"))
        )
        flags |= VALUE_LIKE * hasattr(stand_in, "IS_VALUE")
        marks = getattr(stand_in, "KIND", layout.INSTANCE) & ~0xFF
        return ClassForm(layout.INSTANCE, flags, vars(stand_in)["__slots__"], marks=marks)
    if not is_written_in_python(class_) or not _may_be_compiled(class_):
        return None
    if metaclass == "enum.EnumType":
        return _form_of_enum(class_)
    return _form_of_plain(class_)


def _fields_of_error(class_: type) -> tuple[str, ...]:
    if class_ is StopIteration:
        return "args", "value"
    return ("args", "__message__") if issubclass(class_, SyntaxError) else ("args",)


def is_file(class_: type) -> bool:
    """Whether its methods only add to the output."""
    return library_name(class_) in _WRITERS


def _may_be_compiled(class_: type) -> bool:
    name = library_name(class_)
    return name is None or name in _PLAIN_CLASSES or is_from_plain_module(class_)


def _form_of_enum(class_: Any) -> ClassForm | None:
    enum, own = sys.modules["enum"], _own_bases(class_)
    hooks = _HOOKS - {"__new__"} | {"_missing_", "__rmod__"}  # The last goes before a template's.
    if class_._member_type_ is int:  # A float on the left would not ask for these.
        hooks |= {*SPECIAL_NAMES[REFLECTED:IN_PLACE]}
    has_hooks = any(vars(base).keys() & hooks for base in own)
    if issubclass(class_, enum.Flag) or class_._member_type_ not in (object, int, str) or has_hooks:
        return None
    texts = (member for member in class_ if class_._member_type_ is str)
    if not all(type(m._value_) is str and str.__eq__(m, m._value_) for m in texts):
        return None
    flags = ENUM | HAS_DICT | INT_LIKE * (class_._member_type_ is int)
    return ClassForm(layout.INSTANCE, flags, ("_value_", "_name_"), is_closed=False)


def _own_bases(class_: type) -> list[type]:
    return [
        base for base in class_.__mro__ if is_written_in_python(base) and _may_be_compiled(base)
    ]


def _form_of_plain(class_: Any) -> ClassForm | None:
    own = _own_bases(class_)
    others = set(class_.__mro__) - {*own, object, abc.ABC, Generic, Protocol}
    hooks = {name: vars(base)[name] for base in own[::-1] for name in vars(base).keys() & _HOOKS}
    if others == {tuple}:
        maker = getattr(hooks.pop("__new__", None), "__func__", None)
        is_named = type(maker) is FunctionType and is_generated(maker) and not hooks
        is_plain = not any(vars(base).keys() & _NOT_FOR_TUPLES for base in own)
        is_bare = not class_.__dictoffset__
        return (
            ClassForm(layout.TUPLE, 0, class_._fields)
            if is_named and is_plain and is_bare
            else None
        )
    if others in ({dict}, {list}):
        return _form_of_container(class_, others.pop(), hooks)
    is_frozen = type(setter := hooks.get("__setattr__")) is FunctionType and is_generated(setter)
    allowed = {"__setattr__", "__delattr__"} if is_frozen else set()
    if is_frozen or library_name(class_):  # Theirs copy just what would be copied without them.
        allowed |= {"__getstate__", "__setstate__"}
    allowed |= {"__missing__"}  # Only a dict asks for it by itself.
    if hooks.keys() - allowed or not others <= _PLAIN_ERRORS:
        return None
    # The stand-in for another error would hide the methods that these two have of their own.
    if any(odd in others and others - {*odd.__mro__} for odd in (KeyError, SyntaxError)):
        return None
    flags = HAS_DICT * bool(class_.__dictoffset__) | EXCEPTION * bool(others)
    flags |= ABSTRACT * bool(getattr(class_, "__abstractmethods__", None))
    return ClassForm(
        layout.INSTANCE,
        flags,
        _fields_of_error(class_) if others else (),
        not flags & HAS_DICT,
        is_frozen,
    )


def _form_of_container(class_: type, base: type, hooks: Collection[str]) -> ClassForm | None:
    """CPython goes past a subclass's own methods in many places, so it may replace only a few."""
    replaced = {name for own in _own_bases(class_) for name in vars(own).keys() & vars(base)}
    if {*hooks, *replaced} - {"__missing__", "__init__", "__repr__", "__doc__"}:
        return None
    flags = HAS_DICT * bool(class_.__dictoffset__) | (DICT_LIKE if base is dict else LIST_LIKE)
    return ClassForm(layout.INSTANCE, flags, ("_plain_contents",), not flags & HAS_DICT)


def slots_of(class_: type) -> dict[str, MemberDescriptorType]:
    found = {name: value for base in _own_bases(class_)[::-1] for name, value in vars(base).items()}
    return {name: value for name, value in found.items() if type(value) is MemberDescriptorType}


def members_of(class_: Any, names: Collection[str]) -> dict[str, tuple[type, object]]:
    """For each of the names that the class has: which base has it, and what it means here."""
    members: dict[str, tuple[type, object]] = {}
    for base in reversed(class_.__mro__):
        members |= _own_members(class_, base, names)
    for name in names:
        if AFTER in name:
            plain, _, key = name.partition(AFTER)
            keys = [".".join(key_of_class(base)) for base in class_.__mro__]
            for base in class_.__mro__[: keys.index(key) : -1] if key in keys else ():
                if found := _own_members(class_, base, [plain], is_super=True):
                    members[name] = found[plain]
    of_class = {
        name: getattr(class_, name) for name in ("__name__", "__qualname__") if name in names
    }
    if _GIVEN in names and hasattr(class_, "__dataclass_fields__"):
        fields = sys.modules["dataclasses"].fields(class_)
        is_plain = len(fields) == len(class_.__dataclass_fields__) and all(f.init for f in fields)
        members[_GIVEN] = class_, tuple(field.name for field in fields) if is_plain else UNUSABLE
    if library_name(type(class_)) == "enum.EnumType":
        members |= {
            name: (class_, found) for name, found in class_._member_map_.items() if name in names
        }
        members["<members>"] = class_, tuple(class_)
        members["_member_map_"] = class_, class_._member_map_
        members["__new__"] = class_, staticmethod(stand_in_for(type(class_).__call__))
    return members | {name: (class_, OfClass(value)) for name, value in of_class.items()}


def _own_members(
    class_: type, base: type, names: Collection[str], *, is_super: bool = False
) -> dict[str, tuple[type, object]]:
    if base in (dict, list) and is_written_in_python(class_) and _may_be_compiled(class_):
        return _inherited_by_container(base, names)
    members: dict[str, object] = {}
    is_compiled = is_written_in_python(base) and _may_be_compiled(base)
    stand_in = None if is_compiled else stand_in_for(base)
    is_converted = isinstance(stand_in, type) and "__slots__" in vars(stand_in)
    for name in vars(base).keys() & names:
        value = vars(base)[name]
        is_method = is_converted and type(value) is FunctionType and name not in _SPECIAL
        if is_compiled or (is_method and not hasattr(stand_in, "IS_VALUE")):
            members[name] = _meaning(value)
        elif (
            stand_in_for(value)
            and type(value) is not BuiltinFunctionType
            and (name not in _SPECIAL or class_ not in CLASSES)
        ):
            members[name] = value
        elif name not in _SPECIAL or is_super or (is_converted and name != "__new__"):
            members[name] = UNUSABLE
    if isinstance(stand_in, type):
        ours = {
            name: found for part in stand_in.__mro__[-2::-1] for name, found in vars(part).items()
        }
        inherited = () if base is class_ or is_converted else ("__new__",)
        for name in (ours.keys() & names) - {*inherited}:
            members[name] = _meaning(ours[name])
    if base is object and not is_super:
        members = {name: value for name, value in members.items() if name not in _SPECIAL}
    return {name: (base, value) for name, value in members.items()}


def _inherited_by_container(base: type, names: Collection[str]) -> dict[str, tuple[type, object]]:
    with unseen():
        from runner.managed.library.subclasses import DictBase, ListBase
    parts = (DictBase if base is dict else ListBase).__mro__[-2::-1]
    ours = {name: found for part in parts for name, found in vars(part).items() if callable(found)}
    members = dict.fromkeys(vars(base), UNUSABLE) | ours
    return {name: (base, members[name]) for name in members.keys() & names}


def _meaning(value: object) -> object:
    class_ = type(value)
    if class_ in (FunctionType, property, staticmethod, classmethod, functools.cached_property):
        return value
    if class_ is MemberDescriptorType:
        return ABSENT
    if class_ in DESCRIPTORS:
        return value if stand_in_for(value) else UNUSABLE
    if class_ in (CellType, GenericAlias):
        return UNUSABLE
    if library_name(class_) == "functools._lru_cache_wrapper":
        return CachedMethod(value)
    return UNUSABLE if any("__get__" in vars(base) for base in class_.__mro__) else value


def functions_in(member: Any) -> list[object]:
    """The callables inside a descriptor, or the member itself."""
    class_ = type(member)
    if class_ is property:
        return [member.fget, member.fset]
    if class_ is functools.cached_property:
        return [member.func]
    if class_ is CachedMethod:
        return [member.cache]
    return [member.__func__] if class_ in (staticmethod, classmethod) else [member]


def signature_of(class_: type, members: dict[str, tuple[type, object]]) -> str:
    """A digest of all about the class that a program's code depends on."""
    if library_name(class_):
        return ""
    described = [
        (
            name,
            owner.__qualname__,
            _sort_of(member),
            [token_of(part) for part in functions_in(member) if function_for(part)],
        )
        for name, (owner, member) in sorted(members.items())
    ]
    bases = [(key_of_class(base), sorted(_SPECIAL & vars(base).keys())) for base in class_.__mro__]
    is_unhashable = vars(members.get("__hash__", (object,))[0]).get("__hash__") is None
    rest = (
        form_of(class_),
        [*slots_of(class_)],
        getattr(class_, "__match_args__", None),
        is_unhashable,
    )
    return cache.digest(repr((described, bases, rest)))


def _sort_of(member: object) -> str:
    if member is UNUSABLE or member is ABSENT:
        return "unusable" if member is UNUSABLE else "slot"
    return type(member).__name__ if is_descriptor(member) else "plain"


def is_descriptor(member: object) -> bool:
    kinds = (property, staticmethod, classmethod, functools.cached_property, OfClass, CachedMethod)
    return (
        type(member) in kinds
        or member is UNUSABLE
        or member is ABSENT
        or bool(function_for(member))
    )
