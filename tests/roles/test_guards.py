"""A load that runs ahead of its round, or before the merge, keeps the check that makes it safe."""

import pytest

from tests.harness import same_as_python

WALK = """
    import math
    def run(t, w):
        x, s = 0, 0.0
        for i in range(5000):
            y = w[i]
            s += t[y] * math.sin(i) * math.cos(x) * math.exp(-i) + math.log(i + 1)
            {guard}
            x = t[x]
    run([*range(1, 3000), 1 << 44], [2999] * 5000)
"""
LOOK_UP = """
    import math
    def run(ks, t):
        m, s = 3, 0.0
        for i in range(len(ks)):
            k = ks[i]
            m = (m * 5 + int(s)) % 4
            s += t[m]
            {guard}
            s = s * 0.5 + t[k] * math.sin(i) * math.cos(i) + math.exp(-i)
    run([0] * 3000 + [1 << 44] + [0] * 100, [1.0, 2.0, 3.0, 4.0])
"""


@pytest.mark.parametrize(
    ("source", "guard"),
    [
        (WALK, "assert (x >= 0) & (x < len(t)) & (y > 0)"),
        (WALK, "assert 0 <= x; assert x <= y"),
        (WALK, "assert 0 <= x < y + 1"),
        (LOOK_UP, "assert (k >= 0) & (k < len(t)) & (s < 1e9)"),
        (LOOK_UP, "assert 0 <= k; assert k <= m"),
    ],
    ids=range(5),
)
def test_a_wild_index_is_stopped_by_the_scripts_own_guard(source, guard):
    loops = same_as_python(source.format(guard=guard), batch_rounds=1001)
    assert loops.native_share > 0.9
