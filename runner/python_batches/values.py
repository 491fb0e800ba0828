"""What late statements may assume of a value: that it cannot change, or runs no user code."""

import io
import os
import sys
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator
from enum import Enum
from functools import cache
from opcode import opmap
from operator import is_
from types import BuiltinFunctionType, CodeType, FunctionType, GeneratorType, ModuleType
from typing import Any

from runner.isolation import is_library

SCALARS = frozenset({int, float, str, bool, bytes, complex, range, slice, type(None)})
CONTAINERS = (list, dict, set, deque, defaultdict, Counter, OrderedDict, bytearray)
CHANGING_METHODS = frozenset(
    {"append", "appendleft", "add", "extend", "insert", "update", "subtract", "setdefault"}
    | {"pop", "popleft", "remove", "discard", "clear", "sort", "reverse"}
)
READING_METHODS = frozenset(
    {"get", "keys", "values", "items", "copy", "count", "index", "most_common", "total"}
    | {"sum", "mean", "min", "max", "std", "tolist", "join", "format", "startswith", "endswith"}
)
_FROZEN_MODULES = frozenset({"decimal", "fractions", "datetime", "pathlib", "uuid"})
_NEVER_RUN_LATE = frozenset(
    {"__init__", "__new__", "__post_init__", "__call__", "__enter__", "__exit__", "__annotate__"}
    | {"__annotate_func__"}
)
_FACTORY_NAMES = frozenset({"collections", "defaultdict", "Counter", "list", "dict", "set", "int"})
_FACTORY_NAMES |= {"float", "deque"}


def package_of(value: object) -> str:
    return str(type(value).__module__).partition(".")[0]


def is_array(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) is numpy.ndarray and not value.dtype.hasobject


def is_stream(value: object) -> bool:
    """Whether it is a file, a CSV writer, a logger or a progress bar, as a library made it."""
    is_known = package_of(value) in ("_csv", "csv", "tqdm", "logging", "tempfile")
    return is_known or (isinstance(value, io.IOBase) and not has_user_code(type(value), every=True))


def is_frozen(value: Any) -> bool:
    verdict = _are_frozen(type(value))  # type: ignore[arg-type]
    return all(map(is_frozen, value)) if verdict is None else verdict


@cache
def _are_frozen(kind: type) -> bool | None:
    """None if that depends on an instance's items."""
    if kind in SCALARS:
        return True
    if has_user_code(kind):
        return False
    if issubclass(kind, tuple | frozenset):
        return None
    if (package := str(kind.__module__).partition(".")[0]) == "numpy":
        numpy = sys.modules["numpy"]
        return issubclass(kind, numpy.generic) and not issubclass(kind, numpy.void)
    return package in _FROZEN_MODULES or issubclass(kind, Enum | type | FunctionType)


def is_flat(value: Any) -> bool:
    """Whether it is an array or a container whose shallow copy shares nothing that can change."""
    return is_array(value) or (type(value) in CONTAINERS and all(map(is_frozen, parts(value))))


def parts(value: Any) -> list[object]:
    if isinstance(value, dict):
        return [*dict.keys(value), *dict.values(value)]
    if isinstance(value, list | tuple | set | frozenset | deque):
        return list(value)
    slots = getattr(type(value), "__slots__", ())
    return [*getattr(value, "__dict__", {}).values(), *(getattr(value, s, None) for s in slots)]


def all_parts(value: object) -> Iterator[Any]:
    """The value and all that it holds, but for scalars. Each is given before it is looked into."""
    pending, seen = [value], {}
    while pending:
        part: Any = pending.pop()
        if type(part) in SCALARS or id(part) in seen:
            continue
        seen[id(part)] = part
        yield part
        if type(part).__name__ == "ndarray" and not is_array(part):
            pending += part.ravel().tolist()
        elif not isinstance(part, type | ModuleType | FunctionType | BuiltinFunctionType | Enum):
            pending += parts(part)


def _is_row(value: Any) -> bool:
    return type(value) in (list, dict) and SCALARS.issuperset(map(type, parts(value)))


def active_part(value: object) -> type | None:
    """The class of a part that would run the user's code, or be used up, if the value were read."""
    if is_array(value) or _is_row(value):
        return None
    for part in all_parts(value):
        kind = type(part)
        if has_user_code(kind) or hasattr(kind, "__next__") or has_active_factory(part):
            return kind
    return None


def finalized_part(value: object) -> type | None:
    """The class of a part that may run the user's code when it is freed."""
    for part in all_parts(value):
        finalizer = getattr(type(part), "__del__", None)
        if isinstance(finalizer, FunctionType) and _is_users(finalizer.__code__.co_filename):
            return type(part)
        if type(part) is GeneratorType and part.gi_suspended and has_handler(part.gi_code):
            return GeneratorType
    return None


def has_handler(code: CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return opmap["PUSH_EXC_INFO"] in code.co_code[::2] or any(map(has_handler, inner))


class Contents:
    """All that a value holds at one moment."""

    def __init__(self, value: object) -> None:
        self.value = value
        self._objects, self._bytes = self._read()

    def have_changed(self) -> bool:
        objects, data = self._read()
        is_alike = data == self._bytes and len(objects) == len(self._objects)
        return not (is_alike and all(map(is_, objects, self._objects)))

    def _read(self) -> tuple[list[object], list[bytes]]:
        if is_array(value := self.value):
            return [], [value.tobytes()]  # type: ignore[attr-defined]
        if _is_row(value):
            return [*parts(value), value], []
        objects: list[object] = []
        data = []
        for part in all_parts(value):
            if isinstance(part, bytearray | array):
                data.append(bytes(part))
            elif type(part).__name__ in ("ndarray", "memoryview"):
                data.append(part.tobytes())
            else:
                objects += (*parts(part), part)
        return objects, data


def has_active_factory(value: object) -> bool:
    if not isinstance(value, defaultdict):
        return False
    factory: object = value.default_factory
    if isinstance(factory, FunctionType):
        return not _makes_new_containers(factory.__code__)
    return factory is not None and factory not in (*SCALARS, *CONTAINERS)


def _makes_new_containers(code: Any) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, type(code)))
    is_plain = not code.co_freevars and not code.co_argcount and {*code.co_names} <= _FACTORY_NAMES
    return is_plain and all(map(_makes_new_containers, inner))


def has_user_code(kind: type, *, every: bool = False) -> bool:
    """Whether an operator, an attribute or a method that late statements use is the user's own."""
    return _has_user_code(kind, every)


@cache
def _has_user_code(kind: type, every: bool) -> bool:
    for name, member in (entry for base in kind.__mro__ for entry in vars(base).items()):
        is_special = name.startswith("__") and name not in _NEVER_RUN_LATE
        if isinstance(member, property):
            member = member.fget
        elif not (every or is_special or name in CHANGING_METHODS or name in READING_METHODS):
            continue
        if isinstance(member, FunctionType) and _is_users(member.__code__.co_filename):
            return True
    return False


def _is_users(file: str) -> bool:
    is_generated = file == "<string>" or file.startswith("<frozen ")
    return not is_generated and not is_library(os.path.realpath(file))
