"""Makes the script's code and modules anew from a copy, and runs none of that code."""

import builtins
import functools
import gc
import struct
import sys
import threading
from abc import ABCMeta
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any


def library_variable(module: str, name: str) -> object:
    return getattr(sys.modules[module], name)


def library(name: str) -> ModuleType:
    return sys.modules[name]


def module(name: str) -> ModuleType:
    made = sys.modules[name] = ModuleType(name)
    vars(made).update(namespace())
    return made


def namespace() -> dict[str, Any]:
    return {"__builtins__": builtins}


def function(code: CodeType, variables: dict[str, Any], cells: Any) -> FunctionType:
    return FunctionType(code, variables, closure=cells)


def cell() -> CellType:
    return CellType()


def set_attributes(target: object, attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def blank_class(meta: Any, name: str, bases: tuple[type, ...], layout: dict[str, Any]) -> Any:
    maker: Any = ABCMeta if issubclass(meta, ABCMeta) else type
    return maker.__new__(meta, name, bases, layout)


def fill_class(cls: Any, state: tuple[dict[str, object], list[type]]) -> None:
    members, registered = state
    for name, value in members.items():
        type.__setattr__(cls, name, value)
    for other in registered:
        ABCMeta.register(cls, other)


def cache(wrapped: Callable[..., object], size: int | None, typed: bool) -> object:
    return functools.lru_cache(size, typed)(wrapped)


def calls_in(cached: object) -> dict[object, object]:
    """The table of an `lru_cache`, which only the collector is shown."""
    held = gc.get_referents(cached)
    return next(each for each in held if type(each) is dict and each is not vars(cached))


def fill_cache(cached: object, state: tuple[dict[str, object], dict[object, object]]) -> None:
    vars(cached).update(state[0])
    calls_in(cached).update(state[1])


def proxy(mapping: Any) -> object:
    return MappingProxyType(mapping)


def lock(is_reentrant: bool) -> object:
    return threading.RLock() if is_reentrant else threading.Lock()


def packer(layout: str) -> object:
    return struct.Struct(layout)
