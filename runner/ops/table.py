"""The one table of Python's operations. Other modules of this package fill it."""

import sys
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from runner.ops.values import Value

Lower = Callable[..., Value]
_L = TypeVar("_L", bound=Lower)


class Operation(NamedTuple):
    name: str
    """As the manual lists it."""
    lower: Lower
    """Takes the context, then a `Value` for each argument of the operation."""
    iterates: bool = False
    """Whether it does nothing with a sequence but go through it."""


class Method(NamedTuple):
    owner: type
    name: str


class Attribute(NamedTuple):
    owner: type
    name: str


class Library(NamedTuple):
    """A function of a module that only the script may import."""

    module: str
    name: str


OPERATIONS: dict[Hashable, Operation] = {}
"""By the function itself (operators by their twins in `operator`), or by one of the keys above."""


def key_of(function: object) -> Hashable | None:
    """Where the table has the function, if it does."""
    for key in OPERATIONS:
        if isinstance(key, Library) and key.module in sys.modules:
            if function is vars(sys.modules[key.module]).get(key.name, key):
                return key
        elif function is key:
            return key
    return None


def operation(key: Hashable, name: str, *, iterates: bool = False) -> Callable[[_L], _L]:
    def register(lower: _L) -> _L:
        OPERATIONS[key] = Operation(name, lower, iterates)
        return lower

    return register


def method(owner: type, name: str) -> Callable[[_L], _L]:
    return operation(Method(owner, name), f"{owner.__name__}.{name}")
