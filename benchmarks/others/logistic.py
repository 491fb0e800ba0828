"""The logistic map for many rates."""

import numpy as np


def inputs(scale):
    return (int(100_000 * scale),)


def job(n):
    out = np.zeros(n)
    for k in range(n):  # prange
        r = 2.5 + 1.5 * k / n
        x = 0.5
        top = 0.0
        for t in range(2000):
            x = r * x * (1.0 - x)
            top = max(top, x)
        out[k] = x + top
    return out
