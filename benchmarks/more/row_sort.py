"""Each row's median, by insertion sort."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).random((int(200_000 * scale), 31)),)


def job(t):
    a = t.copy()
    n, m = a.shape
    med = np.zeros(n)
    for r in range(n):  # prange
        for i in range(1, m):
            v = a[r, i]
            j = i - 1
            while j >= 0 and a[r, j] > v:
                a[r, j + 1] = a[r, j]
                j -= 1
            a[r, j + 1] = v
        med[r] = a[r, m // 2]
    return med
