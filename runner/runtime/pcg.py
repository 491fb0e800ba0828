"""NumPy's `Generator` on PCG64 in native memory, with the edges of its ziggurat."""

import struct
import sys
from functools import cache
from typing import Any
from zlib import crc32

from runner.ir import layout
from runner.ir.builder import Builder, Term
from runner.ir.nodes import WORD
from runner.ops.random.numpy_generators import LAYERS, high_product

_LOW, _HIGH, _ADDED_LOW, _ADDED_HIGH, _HAS_HALF, _HALF, _EDGES = range(0, 7 * WORD, WORD)
SIZE = _EDGES + LAYERS * WORD
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645
_FORMAT = struct.Struct("6Q")
_CHECKSUM = 0x73704371


def _fresh() -> Any:
    module = sys.modules["numpy.random"]
    return module.Generator(module.PCG64(0))


@cache
def _draws_as_expected() -> bool:
    """A release of NumPy may change its methods, and a build may fuse their arithmetic."""
    rng = _fresh()
    draws = rng.normal(0.1, 0.7, 20_000), rng.uniform(0.1, 0.7, 99), rng.integers(0, 3**20, 99)
    return crc32(b"".join(map(bytes, (*draws, rng.integers(0, 3**39, 99))))) == _CHECKSUM


@cache
def _edges() -> bytes:
    """Asks NumPy for the least step into each layer, by a state whose next word says so."""
    rng, inverse, edges = _fresh(), pow(_MULTIPLIER, -1, 2**128), []
    state = rng.bit_generator.state
    for layer in range(LAYERS):
        state["state"] = {"state": ((layer | 1 << 9) - 1) * inverse % 2**128, "inc": 1}
        rng.bit_generator.state = state
        edges.append(rng.standard_normal() * 2.0**52)
    return struct.pack(f"{LAYERS}d", *edges)


def pack(generator: Any) -> bytes | None:
    source = generator.bit_generator
    if type(source) is not sys.modules["numpy.random"].PCG64 or not _draws_as_expected():
        return None
    state = source.state
    words = (w for name in ("state", "inc") for w in divmod(state["state"][name], 2**64)[::-1])
    return _FORMAT.pack(*words, state["has_uint32"], state["uinteger"]) + _edges()


def unpack(generator: Any, memory: memoryview) -> None:
    low, high, _, _, has_half, half = _FORMAT.unpack_from(memory)
    state = generator.bit_generator.state
    state["state"]["state"] = high << 64 | low
    generator.bit_generator.state = {**state, "has_uint32": has_half, "uinteger": half}


class Routines:
    """Builds the operations on the generators of one space."""

    def __init__(self, b: Builder, space: int, arena: Term) -> None:
        self._b = b
        self._header, self._edges = layout.header(space), layout.items(space)

    def next_word(self, generator: Term) -> list[Term]:
        b, (by_high, by_low) = self._b, divmod(_MULTIPLIER, 2**64)
        low, high, added_low, added_high = (
            b.load(self._header, generator + at) for at in (_LOW, _HIGH, _ADDED_LOW, _ADDED_HIGH)
        )
        high = high * by_low + low * by_high + high_product(b, low, by_low) + added_high
        low = low * by_low + added_low
        high += low.op("ult", added_low).as_word()
        b.store(self._header, generator + _LOW, low)
        b.store(self._header, generator + _HIGH, high)
        folded, turn = high ^ low, high >> 58
        return [(folded >> turn) | (folded << (-turn & 63))]

    def next_half(self, generator: Term) -> list[Term]:
        b = self._b
        has_half = b.load(self._header, generator + _HAS_HALF)
        half = b.variable(b.load(self._header, generator + _HALF))
        with b.when(has_half.eq(0)):
            (word,) = self.next_word(generator)
            half.set(word & 2**32 - 1)
            b.store(self._header, generator + _HALF, word >> 32)
        b.store(self._header, generator + _HAS_HALF, has_half.eq(0))
        return [half]

    def edge(self, generator: Term, layer: Term) -> list[Term]:
        return [self._b.load(self._edges, generator + _EDGES + layer * WORD, "d")]
