"""Stores through a permutation, again and again."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(20)
    n = int(500_000 * scale)
    return rng.permutation(n), rng.random(n), rng.random(n)


def job(order, start, c):
    a = start.copy()
    b = start.copy()
    for _ in range(100):
        for i in range(len(order)):  # prange
            a[order[i]] = 0.5 * b[i] + c[i]
        a, b = b, a
    return b
