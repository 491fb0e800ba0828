"""The native code of PCG64, for NumPy's `Generator`."""

from runner.ir import layout
from runner.ir.builder import Builder, Operand, Term
from runner.ir.nodes import WORD
from runner.runtime.generators import (
    ADDED_HIGH,
    ADDED_LOW,
    EDGES,
    HALF,
    HAS_HALF,
    HIGH,
    LOW,
    PCG_MULTIPLIER,
)

_LOW_HALF = 2**32 - 1


def high_product(b: Builder, x: Term, other: Operand) -> Term:
    """The high word of the product of two unsigned words."""
    y = b.term(other)
    carried = (x >> 32) * (y & _LOW_HALF) + ((x & _LOW_HALF) * (y & _LOW_HALF) >> 32)
    middle = (x & _LOW_HALF) * (y >> 32) + (carried & _LOW_HALF)
    return (x >> 32) * (y >> 32) + (carried >> 32) + (middle >> 32)


class PcgRoutines:
    """Builds the operations on the generators of one space."""

    def __init__(self, b: Builder, space: int) -> None:
        self._b = b
        self._header, self._edges = layout.header(space), layout.items(space)

    def next_word(self, generator: Term) -> list[Term]:
        b, (by_high, by_low) = self._b, divmod(PCG_MULTIPLIER, 2**64)
        low, high, added_low, added_high = (
            b.load(self._header, generator + at) for at in (LOW, HIGH, ADDED_LOW, ADDED_HIGH)
        )
        high = high * by_low + low * by_high + high_product(b, low, by_low) + added_high
        low = low * by_low + added_low
        high += low.op("ult", added_low).as_word()
        b.store(self._header, generator + LOW, low)
        b.store(self._header, generator + HIGH, high)
        folded, turn = high ^ low, high >> 58
        return [(folded >> turn) | (folded << (-turn & 63))]

    def next_half(self, generator: Term) -> list[Term]:
        b = self._b
        has_half = b.load(self._header, generator + HAS_HALF)
        half = b.variable(b.load(self._header, generator + HALF))
        with b.when(has_half.eq(0)):
            (word,) = self.next_word(generator)
            half.set(word & 2**32 - 1)
            b.store(self._header, generator + HALF, word >> 32)
        b.store(self._header, generator + HAS_HALF, has_half.eq(0))
        return [half]

    def edge(self, generator: Term, layer: Term) -> list[Term]:
        return [self._b.load(self._edges, generator + EDGES + layer * WORD, "d")]
