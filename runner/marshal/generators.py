"""The codec of random generators: the state of each class of them, to bytes and back."""

import math
import struct
import sys
from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from types import FunctionType
from typing import Any, NamedTuple
from zlib import crc32

from runner.ir.types import Space
from runner.marshal.decoding import Decoder
from runner.marshal.encoding import Encoder, MirroredGroup, Mismatch
from runner.marshal.samples import Sample
from runner.runtime.generators import (
    LAYERS,
    PCG_FORMAT,
    PCG_MULTIPLIER,
    TWISTER_FORMAT,
    Algorithm,
    algorithm_of,
    standard_random,
)

# Checksums of sample draws from the builds of NumPy whose arithmetic kernels reproduce.
_RANDOM_STATE_CHECKSUM, _PCG_CHECKSUM = 0x40816DEC, 0x73704371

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


def is_unpatched(class_: Any) -> bool:
    """Whether this is `random.Random`, with the methods that the standard library gave it."""
    if not isinstance(class_, type) or algorithm_of(class_) is not Algorithm.RANDOM:
        return False
    methods, namespace = vars(class_), vars(standard_random())
    return _INHERITED.isdisjoint(methods) and all(
        type(function := methods.get(name)) is FunctionType
        and function.__globals__ is namespace
        and function.__code__.co_qualname == written
        for name, written in _WRITTEN_IN_PYTHON.items()
    )


def _pack_random(generator: Any) -> bytes | None:
    own = vars(generator)
    if not is_unpatched(type(generator)) or own.keys() & {*_INHERITED, *_WRITTEN_IN_PYTHON}:
        return None
    spare = own.get("gauss_next", math.nan)
    if spare is not None and not (type(spare) is float and math.isfinite(spare)):
        return None
    *cells, position = generator.getstate()[1]
    return TWISTER_FORMAT.pack(position, math.nan if spare is None else spare, *cells)


def _unpack_random(generator: Any, memory: memoryview) -> None:
    position, spare, *cells = TWISTER_FORMAT.unpack(memory)
    version = type(generator).VERSION
    generator.setstate((version, (*cells, position), None if math.isnan(spare) else spare))


@cache
def _random_state_draws_as_expected() -> bool:
    """A build of NumPy may fuse the arithmetic of its methods."""
    rng = sys.modules["numpy.random"].RandomState(0)
    draws = rng.normal(0.1, 0.7, 99), rng.uniform(0.1, 0.7, 99)
    return crc32(b"".join(map(bytes, draws))) == _RANDOM_STATE_CHECKSUM


def _pack_random_state(generator: Any) -> bytes | None:
    twister = sys.modules["numpy.random"].MT19937
    if type(generator._bit_generator) is not twister or not _random_state_draws_as_expected():
        return None
    _, cells, position, has_spare, spare = generator.get_state()
    if position < 0 or (math.isnan(spare) if has_spare else spare):
        return None
    return TWISTER_FORMAT.pack(position, spare if has_spare else math.nan, *cells.tolist())


def _unpack_random_state(generator: Any, memory: memoryview) -> None:
    position, spare, *cells = TWISTER_FORMAT.unpack(memory)
    kept = (0, 0.0) if math.isnan(spare) else (1, spare)
    generator.set_state(("MT19937", cells, position, *kept))


def _new_pcg() -> Any:
    module = sys.modules["numpy.random"]
    return module.Generator(module.PCG64(0))


@cache
def _pcg_draws_as_expected() -> bool:
    """A release of NumPy may change its methods, and a build may fuse their arithmetic."""
    rng = _new_pcg()
    draws = rng.normal(0.1, 0.7, 20_000), rng.uniform(0.1, 0.7, 99), rng.integers(0, 3**20, 99)
    return crc32(b"".join(map(bytes, (*draws, rng.integers(0, 3**39, 99))))) == _PCG_CHECKSUM


@cache
def _ziggurat_edges() -> bytes:
    """NumPy does not expose its table of edges, so each is read from a contrived draw.

    The state is set so that the next word picks the layer, and one step of 2**-52 of its width.
    """
    rng, inverse, edges = _new_pcg(), pow(PCG_MULTIPLIER, -1, 2**128), []
    state = rng.bit_generator.state
    for layer in range(LAYERS):
        state["state"] = {"state": ((layer | 1 << 9) - 1) * inverse % 2**128, "inc": 1}
        rng.bit_generator.state = state
        edges.append(rng.standard_normal() * 2.0**52)
    return struct.pack(f"{LAYERS}d", *edges)


def _pack_pcg(generator: Any) -> bytes | None:
    source = generator.bit_generator
    if type(source) is not sys.modules["numpy.random"].PCG64 or not _pcg_draws_as_expected():
        return None
    state = source.state
    words = (w for name in ("state", "inc") for w in divmod(state["state"][name], 2**64)[::-1])
    return PCG_FORMAT.pack(*words, state["has_uint32"], state["uinteger"]) + _ziggurat_edges()


def _unpack_pcg(generator: Any, memory: memoryview) -> None:
    low, high, _, _, has_half, half = PCG_FORMAT.unpack_from(memory)
    state = generator.bit_generator.state
    state["state"]["state"] = high << 64 | low
    generator.bit_generator.state = {**state, "has_uint32": has_half, "uinteger": half}


class Packing(NamedTuple):
    pack: Callable[[Any], bytes | None]
    """Gives None for a generator that would not draw as kernels do."""
    unpack: Callable[[Any, memoryview], None]
    source: Callable[[Any], object]
    """Gives the object that has the state, which several of NumPy's generators may share."""


PACKINGS = {
    Algorithm.RANDOM: Packing(_pack_random, _unpack_random, lambda generator: generator),
    Algorithm.RANDOM_STATE: Packing(
        _pack_random_state, _unpack_random_state, attrgetter("_bit_generator")
    ),
    Algorithm.PCG: Packing(_pack_pcg, _unpack_pcg, attrgetter("bit_generator")),
}


class GeneratorCodec:
    seconds_each = 30e-6

    def sample(self, container: Any, space: Space, most: int) -> list[Sample]:
        return []

    def encode(self, encoder: Encoder, containers: list[Any], number: int, space: Space) -> None:
        packing, heap = PACKINGS[_algorithm(space)], encoder.heap
        for generator in containers:
            # Two mirrors of one state would each draw the same numbers.
            source = id(packing.source(generator))
            if source in encoder.generator_sources or (packed := packing.pack(generator)) is None:
                raise Mismatch
            encoder.generator_sources.add(source)
            address = heap.allocate(len(packed))
            heap.bytes[address : address + len(packed)] = packed
            encoder.register(MirroredGroup(number, [generator], range(address, address + 1)))

    def create(self, space: Space) -> Any:
        assert space.maker is not None
        return space.maker()

    def write_back(
        self, decoder: Decoder, group: MirroredGroup, wanted: Sequence[int], space: Space
    ) -> None:
        for at in wanted:
            self.fill(decoder, group.containers[at], group.addresses[at], space)

    def fill(self, decoder: Decoder, container: Any, address: int, space: Space) -> None:
        algorithm = _algorithm(space)
        PACKINGS[algorithm].unpack(container, decoder.read(address, algorithm.size))


def _algorithm(space: Space) -> Algorithm:
    algorithm = algorithm_of(space.maker)
    assert algorithm is not None
    return algorithm
