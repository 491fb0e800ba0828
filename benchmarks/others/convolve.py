"""A sliding weighted sum."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    return r.random(int(2_000_000 * scale)), r.random(200)


def job(x, h):
    n = len(x) - len(h)
    y = np.zeros(n)
    for i in range(n):  # prange
        s = 0.0
        for k in range(len(h)):
            s += x[i + k] * h[k]
        y[i] = s
    return y
