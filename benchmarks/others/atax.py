"""Power iteration with a matrix and its transpose: a dot product, then an update, for each row."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(14).random((1000, 1200)) / 600, max(1, int(100 * scale))


def job(a, steps):
    rows, cols = a.shape
    x = np.ones(cols)
    for _ in range(steps):
        y = np.zeros(cols)
        for i in range(rows):
            t = 0.0
            for j in range(cols):
                t += a[i, j] * x[j]
            for j in range(cols):
                y[j] += a[i, j] * t
        x = y
    return x
