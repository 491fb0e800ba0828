"""A five-point stencil, which numba vectorises too."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(3).random((400, 400)), int(1000 * scale)


def job(start, steps):
    a = start.copy()
    b = start.copy()
    n = len(a)
    for _ in range(steps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                b[i, j] = 0.25 * (a[i - 1, j] + a[i + 1, j] + a[i, j - 1] + a[i, j + 1])
        a, b = b, a
    return a
