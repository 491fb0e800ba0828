"""Following a path from a loop's frame to a value, without running any of the user's code."""

import sys
from collections.abc import Callable, Mapping
from types import (
    BuiltinMethodType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from runner.ir.plan import Path
from runner.marshal.generators import is_unpatched
from runner.marshal.objects import outline
from runner.source import ITERABLE

_PLAIN_LOOKUPS: tuple[object, ...] = object.__getattribute__, SimpleNamespace.__getattribute__


class Absent(Exception):
    """The path leads nowhere, or only through code that might do anything."""


def _attribute(owner: Any, name: str) -> object:
    class_ = type(owner)
    if class_ in (range, MethodType, BuiltinMethodType):
        return getattr(owner, name)
    if class_ is ModuleType:
        return vars(owner)[name]
    classes = owner.__mro__ if class_ is type else class_.__mro__
    found = next((vars(c)[name] for c in classes if name in vars(c)), Absent)
    if class_ is not type:
        if class_.__getattribute__ not in _PLAIN_LOOKUPS:
            raise Absent
        if isinstance(found, MemberDescriptorType):
            return found.__get__(owner)
        if not hasattr(type(found), "__set__") and class_.__dictoffset__ and name in vars(owner):
            return vars(owner)[name]
        if isinstance(found, FunctionType):
            return MethodType(found, owner)
    if type(found) is staticmethod:
        return found.__func__
    if isinstance(found, FunctionType):
        return found
    if found is Absent or hasattr(type(found), "__get__"):
        raise Absent
    return found


def _global(function: Any, name: str) -> object:
    return (function.__globals__ if name in function.__globals__ else function.__builtins__)[name]


def _cell(function: Any, name: str) -> object:
    return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents


def _default(function: Any, name: str) -> object:
    code = function.__code__
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
    return {**defaults, **(function.__kwdefaults__ or {})}[name]


def _unbound(method: Any, _: object) -> object:
    """The function behind a bound method, if the owner's class still has it under its name."""
    unbound = getattr(type(method.__self__), method.__name__)
    return unbound if unbound.__get__(method.__self__) == method else None


_STEPS: dict[str, Callable[[Any, Any], object]] = {
    "name": lambda names, name: names[name],
    "text": lambda names, text: text,
    "constant": lambda names, class_: class_,
    "item": lambda parts, number: parts[number],
    "attribute": _attribute,
    "global": _global,
    "cell": _cell,
    "default": _default,
    "class": lambda value, _: type(value),
    "outline": lambda class_, _: outline(class_),
    "globals": lambda function, _: function.__globals__,
    "has": lambda namespace, name: name in namespace,
    "buffer size": lambda names, _: sys.modules["numpy"].getbufsize(),
    "unbound": _unbound,
    "unpatched": lambda class_, _: is_unpatched(class_),
    "code": lambda function, _: function.__code__ if type(function) is FunctionType else None,
}


def follow(names: Mapping[str, object], path: Path) -> object:
    value: object = names
    try:
        for how, key in path:
            if isinstance(key, tuple):
                value = value is follow(names, key)
            else:
                value = _STEPS[how](value, key)
    except (LookupError, AttributeError, ValueError, TypeError) as error:
        raise Absent from error
    return value


def follow_or_absent(names: Mapping[str, object], path: Path) -> object:
    """The value, or the class `Absent`: a plan may rest on a name's being unbound."""
    try:
        return follow(names, path)
    except Absent:
        return Absent


def spell(path: Path) -> str:
    """The path as the user would name its value."""
    text = ""
    for how, key in path:
        key = getattr(key, "__name__", key)
        text = f"{text}.{key}" if how == "attribute" else text if how == "item" else str(key)
    return text.removesuffix(".__func__").replace(ITERABLE, "the loop's iterable")
