"""`random.Random` in native memory: the Mersenne Twister, and the spare value of `gauss`."""

import math
import random
import struct
from random import Random
from types import FunctionType
from typing import Any

from runner.ir import layout
from runner.ir.builder import Builder, Operand, Term
from runner.ir.nodes import WORD, Const, Function, Kind, Lanes, Region, Var
from runner.runtime import arenas
from runner.runtime.arenas import ANYWHERE

# The position counts the words of the block that have been drawn. A spare of NaN stands for None.
POSITION, SPARE, BLOCK = 0, WORD, 2 * WORD
CELL, CELLS = 4, 624
BLOCK_BYTES = CELL * CELLS
SIZE = BLOCK + BLOCK_BYTES
TWIST = "twist"
"""The function that makes the blocks after one, each some bytes past the last, with no log."""

FORMAT = struct.Struct(f"qd{CELLS}I")
_AHEAD = 397
_BOTH_HALVES = 2**32 + 1
_WIDTH = 8
_INHERITED = frozenset({"random", "getrandbits", "__new__", "__getattribute__", "__setattr__"})
_WRITTEN_IN_PYTHON = {
    **{
        name: f"Random.{name}"
        for name in (
            *("__init__", "seed", "getstate", "setstate", "randrange", "randint", "choice"),
            *("shuffle", "uniform", "expovariate", "gauss", "normalvariate"),
        )
    },
    "_randbelow": "Random._randbelow_with_getrandbits",
}


def is_unpatched() -> bool:
    """Whether the class `Random` still has the methods that the standard library gave it."""
    methods = vars(Random)
    return _INHERITED.isdisjoint(methods) and all(
        type(function := methods.get(name)) is FunctionType
        and function.__globals__ is vars(random)
        and function.__code__.co_qualname == written
        for name, written in _WRITTEN_IN_PYTHON.items()
    )


def pack(generator: Any) -> bytes | None:
    own = vars(generator)
    if not (is_unpatched() and own.keys().isdisjoint({*_INHERITED, *_WRITTEN_IN_PYTHON})):
        return None
    spare = own.get("gauss_next", math.nan)
    if spare is not None and not (type(spare) is float and math.isfinite(spare)):
        return None
    *cells, position = generator.getstate()[1]
    return FORMAT.pack(position, math.nan if spare is None else spare, *cells)


def unpack(generator: Random, memory: memoryview) -> None:
    position, spare, *cells = FORMAT.unpack(memory)
    generator.setstate((Random.VERSION, (*cells, position), None if math.isnan(spare) else spare))


class Routines:
    """Builds the operations on the generators of one space."""

    def __init__(self, b: Builder, space: int, arena: Term) -> None:
        self._b = b
        self._space = space
        self._arena = arena
        self._header, self._cells = layout.header(space), layout.items(space)

    def new(self) -> list[Term]:
        return [arenas.allocate(self._b, self._arena, SIZE)]

    def seed(self, generator: Term, key: Term) -> list[Term]:
        self._b.call(f"seed {self._space}", (generator + BLOCK, key))
        self._b.store(self._header, generator + POSITION, CELLS)
        return self.keep_spare(generator, self._b.term(math.nan))

    def draw(self, generator: Term) -> list[Term]:
        b, block = self._b, generator + BLOCK
        position = b.variable(b.load(self._header, generator + POSITION))
        with b.when(position >= CELLS):
            b.call(f"{TWIST} {self._space}", (block, 1, 0))
            position.set(0)
        b.store(self._header, generator + POSITION, position + 1)
        return [b.load(self._cells, block + position * CELL, "I")]

    def draw_two(self, generator: Term) -> list[Term]:
        b = self._b
        position, pair = b.load(self._header, generator + POSITION), b.variable(0)
        with b.when(position < CELLS - 1):
            b.store(self._header, generator + POSITION, position + 2)
            pair.set(b.load(self._cells, generator + BLOCK + position * CELL))
        with b.otherwise():
            (first,), (second,) = self.draw(generator), self.draw(generator)
            pair.set(first | (second << 32))
        return [pair]

    def take_spare(self, generator: Term) -> list[Term]:
        spare = self._b.load(self._header, generator + SPARE, "d")
        self.keep_spare(generator, self._b.term(math.nan))
        return [spare]

    def keep_spare(self, generator: Term, spare: Term) -> list[Term]:
        self._b.store(self._header, generator + SPARE, spare)
        return []


def functions(space: int) -> list[Function]:
    cells = layout.items(space)
    logged = _twist(f"{TWIST} {space}", cells), _seed(f"seed {space}", cells)
    return [_twist(TWIST, ANYWHERE), *map(arenas.logged, logged)]


def _twisted(cells: Term, following: Term, far: Term) -> Term:
    """Of one cell, or of two side by side in a word."""
    mixed = (cells & 0x80000000 * _BOTH_HALVES) | (following & 0x7FFFFFFF * _BOTH_HALVES)
    odd = following & _BOTH_HALVES
    shifted = (mixed >> 1) & 0x7FFFFFFF * _BOTH_HALVES
    return far ^ shifted ^ (((odd << 32) - odd) & 0x9908B0DF * _BOTH_HALVES)


def _twist(name: str, region: Region) -> Function:
    b = Builder()
    first, count, distance = params = arenas.parameters(b, "first", "count", "distance")
    with b.count(count) as number:
        old = first + number * distance
        _next_block(b, region, old, old + distance)
    return arenas.function(b, name, params)


def _next_block(b: Builder, region: Region, old: Term, new: Term) -> None:
    def step(offset: Operand, following: Term, far: Term, code: str) -> None:
        parts = (b.load(region, at, code) for at in (old + offset, following, far))
        b.store(region, new + offset, _twisted(*parts), code)

    def pairs(first: int, last: int, far: Term) -> None:
        index, width = Var(Kind.INT), Const.of(_WIDTH)
        with b.into([]) as body:
            along = b.term(index) * WORD
            step(offset := along + first * CELL, old + offset + CELL, far + along, "q")
        b.add(Lanes(index, Const.of((last - first) // 2), width, _WIDTH, (), tuple(body)))

    # Cells before the turn take their far cell from the old block, and the rest from the new.
    turn, last = CELLS - _AHEAD, CELLS - 1
    pairs(0, turn - 1, old + _AHEAD * CELL)
    step((turn - 1) * CELL, old + turn * CELL, old + last * CELL, "I")
    pairs(turn, last, new)
    step(last * CELL, new, new + (last - turn) * CELL, "I")


def _seed(name: str, region: Region) -> Function:
    """From an unsigned key of one or two cells, as `Random.seed` does for an int."""
    b = Builder()
    block, key = params = arenas.parameters(b, "block", "key")
    previous = b.variable(19650218)

    def stirred(factor: int) -> Term:
        return (previous ^ (previous >> 30)) * factor

    def put(at: Term, cell: Term) -> None:
        previous.set(cell & 2**32 - 1)
        b.store(region, block + at * CELL, previous, "I")

    def around(first: int, step: Term) -> Term:
        """The cells after the first, round and round."""
        return (step + first).op("umod", CELLS - 1) + 1

    with b.count(CELLS - 1) as step:
        put(step + 1, stirred(1812433253) + step + 1)
    previous.set(19650218)
    with b.count(CELLS) as step:
        at, part = around(0, step), step & (key >> 32).ne(0).as_word()
        cell = b.load(region, block + at * CELL, "I")
        put(at, (cell ^ stirred(1664525)) + (key >> (part * 32)) + part)
    with b.count(CELLS - 1) as step:
        cell = b.load(region, block + (at := around(1, step)) * CELL, "I")
        put(at, (cell ^ stirred(1566083941)) - at)
    b.store(region, block, 0x80000000, "I")
    return arenas.function(b, name, params)
