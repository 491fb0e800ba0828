"""Reductions under conditions: a sum, a count and the place of the largest."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(18)
    n = int(30_000_000 * scale)
    return rng.normal(0, 1, n), rng.random(n)


def job(a, b):
    total = 0.0
    count = 0
    top = 0.0
    at = -1
    for i in range(len(a)):
        if a[i] > 0.0:
            total += a[i] * b[i]
            count += 1
        if abs(a[i]) > top:
            top = abs(a[i])
            at = i
    return total, count, top, at
