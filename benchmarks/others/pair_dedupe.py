"""The first row of every pair of keys."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(15_000_000 * scale)
    return r.integers(0, 500, n), r.integers(0, 300, n)


def job(a, b):
    seen = set()
    rows = []
    for i in range(len(a)):
        key = (int(a[i]), int(b[i]))
        if key not in seen:
            seen.add(key)
            rows.append(i)
    return rows
