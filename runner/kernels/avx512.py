"""Masks for AVX-512, kept as one register for each vector of a wide group.

LLVM would hold a whole mask in one register, and join and split it around every use. That is slow
enough to hold up any loop whose lanes part ways.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from runner.kernels.text import BIT, Reg, Writer, is_split


class Avx512Writer(Writer):
    def _pieces(self, a: Reg) -> list[Reg]:
        starts = range(0, a.width, self.piece)
        if not is_split(a):
            return [self.shuffle(a, range(first, first + self.piece)) for first in starts]
        like = Reg("", "i1", self.piece)
        return [self.value(like, f"extractvalue {a}, {number}") for number in range(len(starts))]

    def _mask_of(self, pieces: Sequence[Reg]) -> Reg:
        mask = Reg("poison", "i1", self.piece * len(pieces))
        for number, piece in enumerate(pieces):
            mask = self.value(mask, f"insertvalue {mask}, {piece}, {number}")
        return mask

    def _by_pieces(self, compute: Callable[..., Reg], *args: Reg) -> Reg:
        return self._mask_of([*map(compute, *map(self._pieces, args))])

    def _as_mask(self, bools: Reg) -> Reg:
        mask = bools._replace(element="i1")
        return self._mask_of(self._pieces(bools)) if is_split(mask) else mask

    def bools(self, mask: Reg) -> Reg:
        if not is_split(mask):
            return mask
        return self.joined([piece._replace(element=BIT) for piece in self._pieces(mask)])

    def op(self, name: str, a: Reg, b: Reg | float) -> Reg:
        if not is_split(a):
            return super().op(name, a, b)
        return self._by_pieces(partial(self.op, name), a, self._beside(a, b))

    def compare(self, how: str, a: Reg, b: Reg | float) -> Reg:
        if not is_split(a.like("i1")):
            return super().compare(how, a, b)
        return self._by_pieces(partial(self.compare, how), a, self._beside(a, b))

    def select(self, test: Reg, a: Reg, b: Reg | float) -> Reg:
        if not is_split(a.like("i1")):
            return super().select(test, a, b)
        operands = map(self._pieces, (self.splat(test, a.width), a, self._beside(a, b)))
        pieces = [*map(self.select, *operands)]
        return self._mask_of(pieces) if is_split(a) else self.joined(pieces)

    def cast(self, how: str, a: Reg, element: str) -> Reg:
        if not is_split(a):
            return super().cast(how, a, element)
        return self.joined([self.cast(how, piece, element) for piece in self._pieces(a)])

    def first_lanes(self, count: Reg, width: int) -> Reg:
        return self._as_mask(self._first_bools(count, width))

    def splat(self, a: Reg, width: int) -> Reg:
        if a.width or not is_split(a._replace(width=width)):
            return super().splat(a, width)
        return self._mask_of([self.splat(a, self.piece)] * (width // self.piece))

    def shuffle(self, a: Reg, lanes: Sequence[int]) -> Reg:
        if a.element != "i1":
            return super().shuffle(a, lanes)
        return self._as_mask(super().shuffle(self.bools(a)._replace(element=BIT), lanes))

    def lane(self, a: Reg, number: Reg) -> Reg:
        found = super().lane(self.bools(a), number)
        return found._replace(element=a.element)

    def reduce(self, how: str, a: Reg) -> Reg:
        whole = reduce(partial(self.op, how), self._pieces(a)) if is_split(a) else a
        return super().reduce(how, whole)
