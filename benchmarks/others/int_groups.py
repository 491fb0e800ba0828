"""A filtered group-by of integers."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(30_000_000 * scale)
    return r.integers(0, 3000, n), r.integers(1, 100, n)


def job(shop, q):
    units = np.zeros(3000, dtype=np.int64)
    for i in range(len(q)):
        if q[i] % 3 != 0:
            units[shop[i]] += q[i]
    return units
