"""Forward substitution, for many right-hand sides."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(8)
    n = 400
    return np.tril(rng.random((n, n))) + n * np.eye(n), rng.random((int(2000 * scale), n))


def job(lower, sides):
    count, n = sides.shape
    x = np.zeros((count, n))
    for r in range(count):  # prange
        for i in range(n):
            s = sides[r, i]
            for j in range(i):
                s -= lower[i, j] * x[r, j]
            x[r, i] = s / lower[i, i]
    return x
