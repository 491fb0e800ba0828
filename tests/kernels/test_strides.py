"""Fetching ahead down a column changes no result, and may point past the table's end."""

from runner.kernels.memory import MemoryWriter
from tests.harness import same_as_python


def test_lanes_fetch_ahead_down_a_long_column(monkeypatch, compiles_here):
    fetches, fetch_ahead = [], MemoryWriter.fetch_ahead
    monkeypatch.setattr(MemoryWriter, "fetch_ahead", lambda *a: fetches.append(fetch_ahead(*a)))
    loops = same_as_python(
        """
        import numpy as np
        table, out = (np.arange(200 * 50) % 13 / 7).reshape(200, 50)[::-1], []
        for j in range(50):
            s = 0.0
            for k in range(len(table)):
                s = s / 2 + table[k, j]
            out.append(s)
        """,
        lanes=8,
    )
    assert loops.rounds("python") == 0
    assert fetches
