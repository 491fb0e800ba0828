"""Conversions and comparisons in lanes, at the edges where AVX2 has no instruction for them."""

import pytest

from tests.harness import same_as_python

EDGES = """
    edges = [s * (2**bits + d) for bits in (0, 31, 32, 50, 51, 52, 53, 54, 62) for s in (1, -1)
             for d in (-3, -1, 0, 1, 2, 3, 2**bits // 3)] + [2**63 - 1025, -(2**63) + 1]
    small = [x for x in edges if abs(x) < 2**50]
    out = []
"""


@pytest.mark.parametrize("lanes", [2, 7, 16])
def test_conversions_and_quotients_of_whole_words(lanes):
    loops = same_as_python(
        f"""{EDGES}
    for xs in (small, edges):
        for x in xs:
            f = float(x)
            is_odd = (x > 0) != (x % 2 == 1)
            if is_odd or x < -9:
                out.append((f, int(f * 0.75), int(f), x // 7, x % 1_000_003, is_odd))
        """,
        lanes=lanes,
    )
    assert loops.native_share > 0.95
