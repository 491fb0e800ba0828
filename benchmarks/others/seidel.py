"""Gauss-Seidel sweeps: each cell needs the new values above it and to its left."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(6).random((500, 500)), max(1, int(100 * scale))


def job(start, sweeps):
    a = start.copy()
    n = len(a)
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, n - 1):
                a[i, j] = (a[i - 1, j] + a[i, j - 1] + a[i, j] + a[i, j + 1] + a[i + 1, j]) / 5.0
    return a
