"""The force on each body."""

import math

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(12000 * scale**0.5)
    return r.random(n), r.random(n), r.random(n)


def job(x, y, m):
    n = len(x)
    ax = np.zeros(n)
    ay = np.zeros(n)
    for i in range(n):  # prange
        fx = 0.0
        fy = 0.0
        for j in range(n):
            if j != i:
                dx = x[j] - x[i]
                dy = y[j] - y[i]
                r2 = dx * dx + dy * dy + 1e-4
                f = m[j] / (r2 * math.sqrt(r2))
                fx += f * dx
                fy += f * dy
        ax[i] = fx
        ay[i] = fy
    return ax, ay
