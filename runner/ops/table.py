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
    keywords: frozenset[str] = frozenset()
    """The parameters of `lower` that a call may name, as it may in Python."""


class Method(NamedTuple):
    owner: type
    name: str


class Attribute(NamedTuple):
    owner: type
    name: str


class LibraryFunction(NamedTuple):
    """A function of a module that only the script may import."""

    module: str
    name: str


_OWN_NAMES = {"numpy.abs": "absolute"}

OPERATIONS: dict[Hashable, Operation] = {}
"""By the function itself (for an operator, that in `operator`), or by one of the keys above."""


def key_of(function: object) -> Hashable | None:
    """Where the table has the function, if it does."""
    for key in OPERATIONS:
        listed: object = key
        if isinstance(key, LibraryFunction) and key.module in sys.modules:
            listed = vars(sys.modules[key.module]).get(key.name, key)
        if function is listed and _is_genuine(function, key):
            return key
    return None


def _is_genuine(function: object, key: Hashable) -> bool:
    """The script may have put another function in a module before the table was made."""
    listed = OPERATIONS[key].name
    if not listed.replace(".", "").isidentifier():
        return True
    module, _, name = listed.rpartition(".")
    home = getattr(function, "__module__", None) or type(function).__module__
    own = home.lstrip("_").partition(".")[0], getattr(function, "__name__", None)
    return own == (module or "builtins", _OWN_NAMES.get(listed, name))


def operation(
    key: Hashable, name: str, *, iterates: bool = False, keywords: str = ""
) -> Callable[[_L], _L]:
    """Add an entry to the table. `keywords` are separated by spaces."""

    def register(lower: _L) -> _L:
        OPERATIONS[key] = Operation(name, lower, iterates, frozenset(keywords.split()))
        return lower

    return register


def method(owner: type, name: str, *, keywords: str = "") -> Callable[[_L], _L]:
    return operation(Method(owner, name), f"{owner.__name__}.{name}", keywords=keywords)
