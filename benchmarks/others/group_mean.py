"""A sum, a count and a maximum for each group."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(30_000_000 * scale)
    return r.integers(0, 500, n), r.normal(20, 8, n)


def job(station, t):
    total = np.zeros(500)
    count = np.zeros(500, dtype=np.int64)
    high = np.full(500, -1e9)
    for i in range(len(t)):
        if t[i] > 20.0:
            s = station[i]
            total[s] += t[i]
            count[s] += 1
            high[s] = max(high[s], t[i])
    return total, count, high
