"""The random generators that kernels can draw from, and the layout of their state in the heap."""

import struct
from enum import Enum
from functools import cache
from typing import Any

from runner.ir.nodes import WORD
from runner.isolation import unseen

# A Mersenne Twister has the number of cells drawn from its block, the value that `gauss` has kept
# for its next call (NaN for none), and the block. Then come the number of cells that have been
# tempered, which is all or none, and the words that those give.
POSITION, SPARE, BLOCK = 0, WORD, 2 * WORD
CELL, CELLS = 4, 624
BLOCK_BYTES = CELL * CELLS
READY = BLOCK + BLOCK_BYTES
TEMPERED = READY + WORD
TWISTER_FORMAT = struct.Struct(f"qd{CELLS}I{WORD + BLOCK_BYTES}x")

# A PCG64 has its state and its increment, of two words each, the unused half of its last draw, and
# the edges of NumPy's ziggurat.
LOW, HIGH, ADDED_LOW, ADDED_HIGH, HAS_HALF, HALF, EDGES = range(0, 7 * WORD, WORD)
LAYERS = 256
"""The layers of the ziggurat that covers the normal density."""
PCG_FORMAT = struct.Struct("6Q")
PCG_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


class Generator:
    """Stands for NumPy's class of this name, so that runner need not import NumPy."""


class RandomState:
    """Stands for NumPy's class of this name. The functions of `numpy.random` are its methods."""


class Algorithm(Enum):
    """The classes of generator. `RandomState` is laid out like a `random.Random`."""

    RANDOM = "random.Random"
    RANDOM_STATE = "numpy.random.mtrand.RandomState"
    PCG = "numpy.random._generator.Generator"

    @property
    def size(self) -> int:
        """The bytes of a generator's state."""
        return EDGES + LAYERS * WORD if self is Algorithm.PCG else TWISTER_FORMAT.size


_BY_NAME = {algorithm.value: algorithm for algorithm in Algorithm}
_STAND_INS = {Algorithm.RANDOM_STATE.value: RandomState, Algorithm.PCG.value: Generator}


def _full_name(class_: type) -> str:
    return f"{class_.__module__}.{class_.__qualname__}"


@cache
def standard_random() -> Any:
    """The module `random`, which takes milliseconds to import, and which most loops do not use."""
    with unseen():
        import random
    return random


def algorithm_of(class_: type | None) -> Algorithm | None:
    found = _BY_NAME.get(_full_name(class_)) if class_ else None
    # The script may have a module of its own that is called `random`.
    if found is Algorithm.RANDOM and class_ is not standard_random().Random:
        return None
    return found


def stand_in(class_: type) -> type:
    """The class under which the table of operations lists the methods of this one."""
    return _STAND_INS.get(_full_name(class_), class_)
