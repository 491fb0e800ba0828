"""Quotients that are made without the divider have its bits."""

import math
import random
import struct
from itertools import product

import pytest

from runner.kernels import quotients
from runner.kernels.host import Host, host
from tests.harness import same_as_python

pytestmark = pytest.mark.skipif(host().doubles < 8, reason="the estimates are AVX-512's")

COUNT = 4000
_SIZES = [5e-324, 2.0**-1024, 2.0**-1022, 2.0**-801, 2.0**-800, 1.0, 3.0, 2.0**1023, math.inf]
EDGES = [math.nextafter(x, to) for x in _SIZES for to in (0, x, math.inf)]


def any_float(stream):
    x = struct.unpack("d", stream.randbytes(8))[0]
    return x if x and x == x else 1.0


def near_a_tie(stream):
    """Whole numbers whose quotient misses the middle between two floats by as little as can be."""
    b, miss = stream.getrandbits(52) | 2**52 + 1, stream.choice((-3, -1, 1, 3))
    middle = miss * pow(b, -1, 2**54) % 2**54
    return float((middle * b - miss) >> 54), float(b)


def test_quotients(monkeypatch, tmp_path, compiles_here):
    used, shared = [], quotients.shared
    monkeypatch.setattr(Host, "has_slow_divider", True)
    monkeypatch.setattr(quotients, "shared", lambda *a: used.append(a) or shared(*a))
    stream, signed = random.Random(1), [sign * x for x in EDGES for sign in (1, -1)]
    pairs = [(a, b) for a, b in product(signed, signed) if b]
    for _ in range(COUNT):
        pairs += near_a_tie(stream), (any_float(stream), any_float(stream))
        pairs.append((stream.uniform(-9, 9), stream.uniform(1, 9)))
    (tmp_path / "pairs").write_bytes(b"".join(struct.pack("dd", *pair) for pair in pairs))
    # Each pair fills a group of lanes, so that no neighbour sends it to the divider.
    source = f"""
        import array, pathlib
        both = array.array("d", pathlib.Path({str(tmp_path / "pairs")!r}).read_bytes())
        def main(xs, ys):
            out = []
            for i in range(len(xs)):
                out.append(xs[i] / ys[i])
            return out[15::16]
        found = main(*([x for x in both[n::2] for _ in range(16)] for n in (0, 1)))
    """
    assert same_as_python(source, lanes=16).native_share == 1
    assert used
