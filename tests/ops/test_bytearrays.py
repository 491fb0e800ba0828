"""A bytearray's items are compiled, and whatever treats it as bytes is left to Python."""

import pytest

from tests.harness import same_as_python


def test_a_sieve():
    loops = same_as_python("""
        flags, count, odd = bytearray([1]) * 5000, 0, 0
        for p in range(2, 5000):
            if flags[p]:
                count += 1
                for m in range(p * p, 5000, p):
                    flags[m] = False
        for flag in flags:
            odd ^= flag
    """)
    assert loops.native_share == 1


@pytest.mark.parametrize(
    "statement",
    [
        "cells[i] = i",
        "cells[i] = 99 - i",
        "cells[i] = 0.5 if i == 70 else 1",
        "if i == 70: cells[i] = truth\n            else: cells[i] = one",
        "total += i in cells",
        "total += np.array(cells)[i] * 200",
        "total += np.sum(cells)",
        "total += cells[i : i + 2] == [9, 9]",
        "total += cells == [9] * 300",
        "cells += [i % 7]",
    ],
)
def test_what_only_bytes_do(statement):
    same_as_python(
        f"""
        import numpy as np
        cells, total, truth, one = bytearray([9]) * 300, 0, np.True_, np.int8(1)
        for i in range(300):
            {statement}
    """,
        native="cells[i] = " in statement,
    )


def test_a_view_of_it_sees_every_store():
    loops = same_as_python("""
        import numpy as np
        def spread(cells, source):
            for i in range(1, 200):
                cells[i] = source[i - 1] + 1
        cells = bytearray(200)
        spread(cells, np.ones(200, np.uint8))
        spread(cells, np.frombuffer(cells, np.uint8))
    """)
    assert "whose memory another object shares" in loops.reasons
