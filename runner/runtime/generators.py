"""The kinds of random generator that have a mirror, which is a block of memory of a fixed size."""

from collections.abc import Callable
from operator import attrgetter
from random import Random
from typing import Any, NamedTuple

from runner.ir.builder import Builder, Term
from runner.ir.nodes import Function
from runner.ops.random.numpy_generators import Generator, RandomState, stand_in
from runner.runtime import pcg, random_states, twister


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
    source: Callable[[Any], object] = lambda generator: generator
    """The object that has the state, which several of NumPy's generators may share."""


_TWISTER = twister.Routines, twister.functions
_ALGORITHMS: dict[type, Algorithm] = {
    Random: Algorithm(twister.SIZE, twister.pack, twister.unpack, *_TWISTER),
    RandomState: Algorithm(
        twister.SIZE,
        random_states.pack,
        random_states.unpack,
        *_TWISTER,
        attrgetter("_bit_generator"),
    ),
    Generator: Algorithm(
        pcg.SIZE, pcg.pack, pcg.unpack, pcg.Routines, lambda space: [], attrgetter("bit_generator")
    ),
}


def algorithm_of(class_: type | None) -> Algorithm | None:
    return _ALGORITHMS.get(stand_in(class_)) if class_ else None
