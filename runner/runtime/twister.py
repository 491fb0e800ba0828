"""The native code of the Mersenne Twister, for `random.Random` and NumPy's `RandomState`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from runner.ir import layout
from runner.ir.builder import Builder, Operand, Term
from runner.ir.nodes import WORD, Const, Function, Kind, Lanes, Region, Var
from runner.runtime import arenas
from runner.runtime.arenas import ANYWHERE
from runner.runtime.generators import (
    BLOCK,
    CELL,
    CELLS,
    POSITION,
    READY,
    SPARE,
    TEMPERED,
    TWISTER_FORMAT,
)

TWIST = "twist"
"""A function of (first, count, distance). It computes the `count` blocks that follow the one at
`first`, each `distance` bytes after the one before. Its stores are not in the undo log."""

_AHEAD = 397
_BOTH_HALVES = 2**32 + 1
_WIDTH = 8


class TwisterRoutines:
    """Builds the operations on the generators of one space."""

    def __init__(self, b: Builder, space: int, arena: Term) -> None:
        self._b = b
        self._space = space
        self._arena = arena
        self._header, self._cells = layout.header(space), layout.items(space)

    def new(self) -> list[Term]:
        return [arenas.allocate(self._b, self._arena, TWISTER_FORMAT.size)]

    def seed(self, generator: Term, key: Term) -> list[Term]:
        self._b.call(f"seed {self._space}", (generator + BLOCK, key))
        self._b.store(self._header, generator + POSITION, CELLS)
        self._b.store(self._header, generator + READY, 0)
        return self.keep_spare(generator, self._b.term(math.nan))

    def draw(self, generator: Term) -> list[Term]:
        b = self._b
        position = b.variable(b.load(self._header, generator + POSITION))
        with b.when(position >= b.load(self._header, generator + READY)):
            with b.when(position >= CELLS):
                b.call(f"{TWIST} {self._space}", (generator + BLOCK, 1, 0))
                position.set(0)
            b.call(f"temper {self._space}", (generator + BLOCK, generator + TEMPERED))
            b.store(self._header, generator + READY, CELLS)
        b.store(self._header, generator + POSITION, position + 1)
        return [b.load(self._cells, generator + TEMPERED + position * CELL, "I")]

    def draw_two(self, generator: Term) -> list[Term]:
        """The first word is the low half, and the second the high."""
        b = self._b
        position, pair = b.load(self._header, generator + POSITION), b.variable(0)
        with b.when(position + 1 < b.load(self._header, generator + READY)):
            b.store(self._header, generator + POSITION, position + 2)
            pair.set(b.load(self._cells, generator + TEMPERED + position * CELL))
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
    makers = {TWIST: _twist, "temper": _temper, "seed": _seed}
    logged = (make(f"{name} {space}", cells) for name, make in makers.items())
    return [_twist(TWIST, ANYWHERE), *map(arenas.logged, logged)]


def tempered(cells: Term) -> Term:
    """The word that one cell gives, or the two words of cells that lie side by side."""
    cells ^= (cells >> 11) & 0x001FFFFF * _BOTH_HALVES
    cells ^= (cells << 7) & 0x9D2C5680 * _BOTH_HALVES
    cells ^= (cells << 15) & 0xEFC60000 * _BOTH_HALVES
    return cells ^ (cells >> 18) & 0x00003FFF * _BOTH_HALVES


def _temper(name: str, region: Region) -> Function:
    b = Builder()
    block, words = params = arenas.parameters(b, "block", "words")
    with _each_pair(b, CELLS) as along:
        b.store(region, words + along, tempered(b.load(region, block + along)))
    return arenas.function(b, name, params)


@contextmanager
def _each_pair(b: Builder, cells: int) -> Iterator[Term]:
    """Lanes over so many cells, two to a lane. Gives a lane's distance from the first, in bytes."""
    index = Var(Kind.INT)
    with b.into([]) as body:
        yield b.term(index) * WORD
    b.add(Lanes(index, Const.of(cells // 2), Const.of(_WIDTH), _WIDTH, (), tuple(body)))


def _twisted(cells: Term, following: Term, far: Term) -> Term:
    """The next value of one cell, or of two cells that lie side by side in a word."""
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
        with _each_pair(b, last - first) as along:
            step(offset := along + first * CELL, old + offset + CELL, far + along, "q")

    # Cells before the turn take their far cell from the old block, and the rest from the new.
    turn, last = CELLS - _AHEAD, CELLS - 1
    pairs(0, turn - 1, old + _AHEAD * CELL)
    step((turn - 1) * CELL, old + turn * CELL, old + last * CELL, "I")
    pairs(turn, last, new)
    step(last * CELL, new, new + (last - turn) * CELL, "I")


def _seed(name: str, region: Region) -> Function:
    """Fill a block from an unsigned key of up to 64 bits, as `Random.seed` does for an int."""
    b = Builder()
    block, key = params = arenas.parameters(b, "block", "key")
    previous = b.variable(19650218)

    def stirred(factor: int) -> Term:
        return (previous ^ (previous >> 30)) * factor

    def put(at: Term, cell: Term) -> None:
        previous.set(cell & 2**32 - 1)
        b.store(region, block + at * CELL, previous, "I")

    def around(first: int, step: Term) -> Term:
        """The cell of a step, in a cycle through all cells but cell 0."""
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
