"""Gaussian elimination in place, without pivoting."""

import numpy as np


def inputs(scale):
    n = int(900 * scale ** (1 / 3))
    return (np.random.default_rng(10).random((n, n)) + n * np.eye(n),)


def job(matrix):
    a = matrix.copy()
    n = len(a)
    for k in range(n):
        for i in range(k + 1, n):  # prange
            factor = a[i, k] / a[k, k]
            a[i, k] = factor
            for j in range(k + 1, n):
                a[i, j] -= factor * a[k, j]
    return a
