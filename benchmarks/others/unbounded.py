"""An unbounded knapsack of floats."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(15000 * scale)
    return r.integers(1, 300, n), r.random(n), 20000


def job(w, v, cap):
    best = np.zeros(cap + 1)
    for i in range(len(w)):
        for c in range(w[i], cap + 1):
            if best[c - w[i]] + v[i] > best[c]:
                best[c] = best[c - w[i]] + v[i]
    return best
