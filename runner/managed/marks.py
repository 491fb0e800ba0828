"""The decorators that say which of CPython's functions and classes a piece of ours stands for."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

STAND_INS: dict[str, Any] = {}
"""By the qualified name of the real thing, with no module for a builtin."""
PARTIAL: set[object] = set()


def stands_for(*names: str) -> Callable[[T], T]:
    def register(stand_in: T) -> T:
        STAND_INS.update(dict.fromkeys(names, stand_in))
        return stand_in

    return register


def speeds_up(*names: str) -> Callable[[T], T]:
    """For a routine that covers the usual cases of a function that has no side effects.

    CPython gets the call if the arguments are of other kinds than the routine's parameters, or if
    the routine returns `MISSING` or a float that is not finite.
    """

    def register(routine: T) -> T:
        PARTIAL.add(routine)
        return stands_for(*names)(routine)

    return register
