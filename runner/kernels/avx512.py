"""Masks for AVX-512, kept as one register for each vector of a wide group.

LLVM would hold a whole mask in one register, and join and split it around every use. That is slow
enough to hold up a loop whose lanes part ways.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from runner.ir.liveness import Liveness
from runner.ir.nodes import Body, For, Kind, Loop
from runner.ir.walk import assigned, walk
from runner.kernels.text import Reg, StackCell, Writer


def has_few_masks(body: Body) -> bool:
    """There are only eight registers, which leaves none for bools that a loop carries."""
    live = Liveness(body, frozenset())
    loops = (s for s in walk(body) if isinstance(s, For | Loop))
    return not any(v.kind is Kind.BOOL for s in loops for v in live.at_head(s) & assigned((s,)))


class Avx512Writer(Writer):
    def _is_wide(self, width: int) -> bool:
        return width > self.piece and width.bit_count() == 1

    def _is_wide_mask(self, a: Reg) -> bool:
        return a.element == "i1" and self._is_wide(a.width)

    def _pieces(self, a: Reg) -> list[Reg]:
        starts = range(0, a.width, self.piece)
        if not a.is_split:
            return [self.shuffle(a, range(first, first + self.piece)) for first in starts]
        like = Reg("", "i1", self.piece)
        return [self.value(like, f"extractvalue {a}, {number}") for number in range(len(starts))]

    def _mask_of(self, pieces: Sequence[Reg]) -> Reg:
        mask = Reg("poison", "i1", self.piece * len(pieces), is_split=True)
        for number, piece in enumerate(pieces):
            mask = self.value(mask, f"insertvalue {mask}, {piece}, {number}")
        return mask

    def _by_pieces(self, compute: Callable[..., Reg], *args: Reg) -> Reg:
        pieces = [*map(compute, *map(self._pieces, args))]
        return self._mask_of(pieces) if pieces[0].element == "i1" else self.joined(pieces)

    def bools(self, mask: Reg) -> Reg:
        return self.joined(self._pieces(mask)) if mask.is_split else mask

    def op(self, name: str, a: Reg, b: Reg | float) -> Reg:
        if not self._is_wide_mask(a):
            return super().op(name, a, b)
        return self._by_pieces(partial(self.op, name), a, self._beside(a, b))

    def compare(self, how: str, a: Reg, b: Reg | float) -> Reg:
        if not self._is_wide(a.width):
            return super().compare(how, a, b)
        return self._by_pieces(partial(self.compare, how), a, self._beside(a, b))

    def select(self, test: Reg, a: Reg, b: Reg | float) -> Reg:
        if not self._is_wide(a.width):
            return super().select(test, a, b)
        return self._by_pieces(self.select, self.splat(test, a.width), a, self._beside(a, b))

    def cast(self, how: str, a: Reg, element: str) -> Reg:
        return super().cast(how, self.bools(a), element)

    def shuffle(self, a: Reg, lanes: Sequence[int]) -> Reg:
        return super().shuffle(self.bools(a), lanes)

    def lane(self, a: Reg, number: Reg) -> Reg:
        return super().lane(self.bools(a), number)

    def bits(self, mask: Reg) -> Reg:
        return super().bits(self.bools(mask))

    def expanded(self, narrow: Reg, mask: Reg, others: Reg) -> Reg:
        return super().expanded(narrow, self.bools(mask), others)

    def reduce(self, how: str, a: Reg) -> Reg:
        whole = reduce(partial(self.op, how), self._pieces(a)) if a.is_split else a
        return super().reduce(how, whole)

    def cell(self, like: Reg) -> StackCell:
        return super().cell(like._replace(is_split=self._is_wide_mask(like)))

    def put(self, cell: StackCell, value: Reg | float, *, volatile: bool = False) -> None:
        if cell.holds.is_split:
            value = self._mask_of(self._pieces(self._beside(cell.holds, value)))
        super().put(cell, value, volatile=volatile)
