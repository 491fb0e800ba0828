"""The nearest of a hundred centres."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    return r.random((int(1_000_000 * scale), 3)), r.random((100, 3))


def job(p, c):
    label = np.zeros(len(p), dtype=np.int64)
    for i in range(len(p)):  # prange
        best = 1e300
        at = 0
        for k in range(len(c)):
            d = 0.0
            for a in range(3):
                e = p[i, a] - c[k, a]
                d += e * e
            if d < best:
                best = d
                at = k
        label[i] = at
    return label
