"""A knapsack that keeps its whole table."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(3000 * scale)
    return r.integers(1, 100, n), r.integers(1, 1000, n), 20000


def job(w, v, cap):
    t = np.zeros((len(w) + 1, cap + 1), dtype=np.int64)
    for i in range(1, len(w) + 1):
        for c in range(cap + 1):
            t[i, c] = t[i - 1, c]
            if w[i - 1] <= c:
                t[i, c] = max(t[i, c], t[i - 1, c - w[i - 1]] + v[i - 1])
    return t[len(w), cap]
