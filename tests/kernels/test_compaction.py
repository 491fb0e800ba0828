"""A few lanes that run in one vector give what they would have given among the many."""

import pytest

from runner.kernels import compaction
from tests.harness import same_as_python

BODIES = {
    "an arm": """
            if i % 13 == 5:
                while x > 1:
                    x = x * 0.5 + 1 / (i - 4009) ** 2 / 9
    """,
    "an arm that appends": """
            if i % 13 == 5:
                while x > 1:
                    x, odd = x / 3, odd != (x > 400)
                rare.append((x, odd))
    """,
    "the end of a search": """
            d, step = 2, 0
            while d * d <= i:
                if i % d == 0:
                    break
                x += 1 / (i - 4003 + d // 60)
                d += 1
            else:
                step += 1
                x = -x + step
    """,
    "the end of a counted loop": """
            for k in range(70):
                if (k + 1) * i % 31 < 4:
                    break
                x = x / 2 + k
    """,
    "the end of an uneven loop": """
            for k in range(i % 50):
                if (k + 1) * i % 37 < 2:
                    break
                x = x / 2 + k
    """,
}


@pytest.mark.parametrize("lanes", [16, 32])
@pytest.mark.parametrize("name", BODIES)
def test_compacted_lanes(name, lanes, monkeypatch, compiles_here):
    copies, compacted = [], compaction.compacted
    monkeypatch.setattr(compaction, "compacted", lambda *a: copies.append(a) or compacted(*a))
    source = f"""
        out, rare = [], []
        for i in range(5000):
            x, odd = i * 0.25, i % 2 == 1{BODIES[name]}
            out.append(x)
    """
    assert same_as_python(source, lanes=lanes).native_share > 0.99
    assert copies
