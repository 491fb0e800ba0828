"""A lane that never ends does not hide the fault of an earlier one, where Python stops."""

import pytest

from runner.kernels import machine
from tests.harness import same_as_python

ENDLESS_IF_X_IS_ZERO = {
    "while": "while x != 1:\n x, k = x // 2 if x % 2 == 0 else 3 * x + 1, k + 1",
    "all that enter stay": "if x == 0:\n for _ in range(10**14):\n  k = (k * 5 + j) % 11",
}


@pytest.mark.parametrize("loop", ENDLESS_IF_X_IS_ZERO.values(), ids=ENDLESS_IF_X_IS_ZERO)
def test_inner_lanes_give_up_on_a_lane_that_keeps_them_waiting(loop, monkeypatch, compiles_here):
    monkeypatch.setattr(machine, "PATIENCE", 2)
    inner = loop.replace("\n", "\n" + " " * 16)
    loops = same_as_python(
        f"""
        starts = [[j + 1 for j in range(32)] for _ in range(40)]
        divisors, out = [[1] * 32 for _ in range(40)], [0] * 32
        starts[30][9] = divisors[30][8] = 0
        for step in range(40):
            for j in range(32):
                x, k = starts[step][j] * (out[j] + 1), 0
                {inner}
                out[j] = k // divisors[step][j] % 7
        """,
        lanes=8,
    )
    assert loops[6]["rounds"]["batched"] > 800
