"""Sweeps of a sparse matrix over a vector."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(200_000 * scale)
    s = np.concatenate(([0], np.cumsum(r.integers(1, 20, n))))
    return s, r.integers(0, n, s[-1]), r.random(s[-1]) / 10


def job(starts, cols, vals):
    n = len(starts) - 1
    x = np.ones(n)
    for sweep in range(30):
        y = np.zeros(n)
        for i in range(n):  # prange
            s = 0.0
            for e in range(starts[i], starts[i + 1]):
                s += vals[e] * x[cols[e]]
            y[i] = s + 0.5
        x = y
    return x
