"""NumPy's `RandomState`, whose mirror is that of a `random.Random`."""

import math
import sys
from functools import cache
from typing import Any
from zlib import crc32

from runner.runtime.twister import FORMAT

_CHECKSUM = 0x40816DEC


@cache
def _draws_as_expected() -> bool:
    """A build of NumPy may fuse the arithmetic of its methods."""
    rng = sys.modules["numpy.random"].RandomState(0)
    draws = rng.normal(0.1, 0.7, 99), rng.uniform(0.1, 0.7, 99)
    return crc32(b"".join(map(bytes, draws))) == _CHECKSUM


def pack(generator: Any) -> bytes | None:
    twister = sys.modules["numpy.random"].MT19937
    if type(generator._bit_generator) is not twister or not _draws_as_expected():
        return None
    _, cells, position, has_spare, spare = generator.get_state()
    if position < 0 or (math.isnan(spare) if has_spare else spare):
        return None
    return FORMAT.pack(position, spare if has_spare else math.nan, *cells.tolist())


def unpack(generator: Any, memory: memoryview) -> None:
    position, spare, *cells = FORMAT.unpack(memory)
    kept = (0, 0.0) if math.isnan(spare) else (1, spare)
    generator.set_state(("MT19937", cells, position, *kept))
