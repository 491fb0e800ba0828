"""Cholesky's factor, row by row: each cell is a dot product of cells already made."""

import math

import numpy as np


def inputs(scale):
    n = int(1000 * scale ** (1 / 3))
    m = np.random.default_rng(12).random((n, n))
    return (m + m.T + 2 * n * np.eye(n),)


def job(a):
    n = len(a)
    low = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            s = a[i, j]
            for k in range(j):
                s -= low[i, k] * low[j, k]
            if i == j:
                low[i, j] = math.sqrt(s)
            else:
                low[i, j] = s / low[j, j]
    return low
