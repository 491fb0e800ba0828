"""A product that adds into its cells."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(5)
    size = int(600 * scale ** (1 / 3))
    return rng.random((size, size)), rng.random((size, size))


def job(a, b):
    size = len(a)
    c = np.zeros((size, size))
    for i in range(size):  # prange
        for j in range(size):
            for k in range(size):
                c[i, j] += a[i, k] * b[k, j]
    return c
