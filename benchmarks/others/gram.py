"""Products of rows with rows, so that lanes read with a stride."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(3).random((int(900 * scale**0.5), 500)),)


def job(a):
    n = len(a)
    g = np.zeros((n, n))
    for i in range(n):  # prange
        for j in range(n):
            s = 0.0
            for k in range(a.shape[1]):
                s += a[i, k] * a[j, k]
            g[i, j] = s
    return g
