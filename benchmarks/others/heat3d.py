"""A seven-point stencil in three dimensions, back and forth between two grids."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(2).random((80, 80, 80)), max(1, int(100 * scale))


def job(start, steps):
    a = start.copy()
    b = start.copy()
    n = len(a)
    for _ in range(steps):
        for i in range(1, n - 1):  # prange
            for j in range(1, n - 1):
                for k in range(1, n - 1):
                    b[i, j, k] = (
                        0.125 * (a[i + 1, j, k] - 2.0 * a[i, j, k] + a[i - 1, j, k])
                        + 0.125 * (a[i, j + 1, k] - 2.0 * a[i, j, k] + a[i, j - 1, k])
                        + 0.125 * (a[i, j, k + 1] - 2.0 * a[i, j, k] + a[i, j, k - 1])
                        + a[i, j, k]
                    )
        a, b = b, a
    return a
