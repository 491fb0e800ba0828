"""Describes the objects that a plan assumes, so that another process can recognise their like.

Within one process a guard asks for the very object. Between processes, equal descriptions stand in
for that, so a description covers all that the planner may learn from an object without a guard of
its own. Describing runs none of the user's code.
"""

import os
import sys
from types import (
    BuiltinFunctionType,
    ClassMethodDescriptorType,
    CodeType,
    FunctionType,
    MethodDescriptorType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any

from runner.isolation import is_library
from runner.plans.keys import digest_of, syntax_digest
from runner.source import Sources

_LITERALS = frozenset({type(None), type(...), bool, int, float, complex, str, bytes})
_C_METHODS = (MethodDescriptorType, WrapperDescriptorType, ClassMethodDescriptorType)
_IMMUTABLE = 1 << 8
"""`Py_TPFLAGS_IMMUTABLETYPE`."""
_ADDED_IN_USE = ("__slotnames__", "__annotations__", "__annotations_cache__")

of_class = type.__getattribute__
"""An attribute of a class, whatever its metaclass would say."""


class Indescribable(Exception):
    """Nothing would tell the object apart from another that behaves otherwise."""


def is_class(thing: object) -> bool:
    return issubclass(type(thing), type)


def name_of(class_: type) -> tuple[str, str]:
    return str(of_class(class_, "__module__")), of_class(class_, "__qualname__")


def is_immutable(class_: type) -> bool:
    return bool(of_class(class_, "__flags__") & _IMMUTABLE)


def named(module: str, qualname: str) -> object:
    """What a module that has been imported has under a dotted name, or None."""
    found: object = sys.modules.get(module)
    for part in qualname.split("."):
        if is_class(found):
            found = of_class(found, "__dict__").get(part)
        else:
            found = vars(found).get(part) if type(found) is ModuleType else None
    return found


class Describer:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def describe(self, thing: object) -> str:
        """Raises Indescribable."""
        return digest_of(self._any(thing))

    def _any(self, thing: Any) -> object:
        class_ = type(thing)
        if is_class(thing):
            return "class", [self._class(base) for base in of_class(thing, "__mro__")]
        if type(class_) is not type and not is_immutable(class_):
            return self._of_a_library(thing)
        if class_ in _LITERALS:
            return thing
        if class_ is tuple and set(map(type, thing)) <= _LITERALS:
            return "tuple", thing
        if class_ is CodeType:
            return self._code(thing)
        if class_ is FunctionType:
            home = str(thing.__module__), thing.__qualname__
            return self._function(thing), home, named(*home) is thing, _version(home[0])
        if class_ in _C_METHODS:
            return "method", name_of(thing.__objclass__), thing.__name__
        if class_ is BuiltinFunctionType and type(thing.__self__) is ModuleType:
            module = thing.__self__.__name__
            return "builtin", module, thing.__name__, _version(module)
        return self._of_a_library(thing)

    def _class(self, class_: type) -> object:
        """One class without its bases."""
        members = {} if is_immutable(class_) else of_class(class_, "__dict__")
        described = [
            (str(name), self._member(name, member))
            for name, member in members.items()
            if name not in _ADDED_IN_USE
        ]
        return name_of(class_), name_of(type(class_)), is_immutable(class_), described

    def _member(self, name: str, member: Any) -> object:
        """The value of a plain attribute is left out, since a plan reads that as an input."""
        class_ = type(member)
        if class_ is FunctionType:
            return self._function(member)
        if class_ is staticmethod or class_ is classmethod:
            return class_.__name__, self._member(name, member.__func__)
        if class_ is property:
            return [self._member(name, part) for part in (member.fget, member.fset, member.fdel)]
        if class_ is tuple and all(type(item) is str for item in member):
            return "names", member
        if name == "__dataclass_fields__" and class_ is dict:
            return [(key, field.init, repr(field._field_type)) for key, field in member.items()]
        if name == "__dataclass_params__":
            return repr(member)
        if class_ is WrapperDescriptorType or class_ is BuiltinFunctionType:
            return class_.__name__, member.__qualname__
        return name_of(class_)

    def _function(self, function: FunctionType) -> object:
        defaults = [
            *enumerate(function.__defaults__ or ()),
            *(function.__kwdefaults__ or {}).items(),
        ]
        return self._code(function.__code__), [(at, self._constant(v)) for at, v in defaults]

    def _code(self, code: CodeType) -> object:
        """The planner reads the user's functions from their syntax, not from their hooked code."""
        names = code.co_qualname, code.co_names, code.co_varnames, code.co_freevars
        if source := self._sources.find(code):
            return "source", source.file, syntax_digest(source.node), names, code.co_flags
        counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
        body = code.co_code, code.co_exceptiontable, list(map(self._constant, code.co_consts))
        return "code", code.co_filename, body, names, counts

    def _constant(self, value: Any) -> object:
        class_ = type(value)
        if class_ is CodeType:
            return self._code(value)
        if class_ is tuple:
            return "tuple", list(map(self._constant, value))
        if class_ is frozenset:
            return "set", sorted(digest_of(self._constant(item)) for item in value)
        return value if type(class_) is type and class_ in _LITERALS else name_of(class_)

    def _of_a_library(self, thing: object) -> object:
        """A function that is written in C, and that an installed module has under its own name."""
        class_ = type(thing)
        bases = (of_class(base, "__dict__") for base in of_class(class_, "__mro__"))
        if any(type(m) is FunctionType or type(m) is property for b in bases for m in b.values()):
            raise Indescribable
        module = str(getattr(thing, "__module__", None) or name_of(class_)[0])
        name = str(getattr(thing, "__qualname__", None) or getattr(thing, "__name__", ""))
        if not (callable(thing) and named(module, name) is thing and _is_installed(module)):
            raise Indescribable
        return "library", name_of(class_), module, name, _version(module)


def _version(module: str) -> str | None:
    version = named(module.partition(".")[0], "__version__")
    return version if type(version) is str else None


def _is_installed(module: str) -> bool:
    file = named(module, "__file__")
    if type(file) is not str:
        return module in sys.builtin_module_names
    return is_library(os.path.dirname(os.path.realpath(file)))
