"""A sum and a maximum for each group."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(30_000_000 * scale)
    return r.integers(0, 2000, n), r.random(n), r.integers(0, 4, n)


def job(g, x, kind):
    top = np.zeros(2000)
    total = np.zeros(2000)
    for i in range(len(g)):
        if kind[i] != 0:
            total[g[i]] += x[i]
            if x[i] > top[g[i]]:
                top[g[i]] = x[i]
    return top, total
