"""Dataclasses that are quick to define, since a run with a cached plan waits for all of the IR's.

`dataclass` compiles each method that it adds. These share all but `__init__`, and leave it to the
type checker to see that no field is assigned.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(*, eq: bool = True, slots: bool = False) -> Callable[[type[T]], type[T]]:
    def define(bare: Any) -> Any:
        bare.__doc__ = bare.__doc__ or bare.__name__  # Or `dataclass` would work one out.
        cls = dataclass(bare, repr=False, eq=False, slots=slots)
        cls.__repr__ = _spell
        if eq:
            _compare_by_fields(cls)
        return cls

    return define


def _compare_by_fields(cls: Any) -> None:
    # A name that all instances share makes the key a tuple, however few fields there are.
    key = attrgetter("__module__", *(each.name for each in fields(cls) if each.compare))
    cls.__eq__ = lambda a, b: key(a) == key(b) if type(a) is type(b) else NotImplemented
    cls.__hash__ = lambda a: hash(key(a))


def _spell(value: Any) -> str:
    shown = (f"{each.name}={getattr(value, each.name)!r}" for each in fields(value))
    return f"{type(value).__qualname__}({', '.join(shown)})"
