"""The kinds of random generator that have a mirror, which is a block of memory of a fixed size."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Function
from runner.state import twister


class Algorithm(NamedTuple):
    size: int
    """The bytes of the state, with which a mirror begins."""
    pack: Callable[[Any], bytes | None]
    """None for a generator that would not draw as the routines do."""
    unpack: Callable[[Any, memoryview], None]
    routines: Callable[[Builder, int, Term], object]
    """Has a method for each operation that an `Access` may name."""
    functions: Callable[[int], list[Function]]
    """Those that the routines of a space call."""


TWISTER = Algorithm(twister.SIZE, twister.pack, twister.unpack, twister.Routines, twister.functions)


def algorithm_of(class_: type | None) -> Algorithm | None:
    return TWISTER if class_ is Random else None
