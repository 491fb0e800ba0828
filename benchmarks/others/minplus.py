"""A min-plus product."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).integers(1, 1000, (int(650 * scale ** (1 / 3)),) * 2),)


def job(d):
    n = len(d)
    out = np.zeros((n, n), dtype=np.int64)
    for i in range(n):  # prange
        for j in range(n):
            best = 10**9
            for k in range(n):
                if d[i, k] + d[k, j] < best:
                    best = d[i, k] + d[k, j]
            out[i, j] = best
    return out
