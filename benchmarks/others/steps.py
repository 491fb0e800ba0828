"""Time steps around a parallel loop of forces."""

import math

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(2500 * scale**0.5)
    return r.random(n), r.random(n)


def job(x0, y0):
    x = x0.copy()
    y = y0.copy()
    n = len(x)
    ax = np.zeros(n)
    ay = np.zeros(n)
    for step in range(20):
        for i in range(n):  # prange
            fx = 0.0
            fy = 0.0
            for j in range(n):
                dx = x[j] - x[i]
                dy = y[j] - y[i]
                r2 = dx * dx + dy * dy + 1e-4
                f = 1.0 / (r2 * math.sqrt(r2))
                fx += f * dx
                fy += f * dy
            ax[i] = fx
            ay[i] = fy
        for i in range(n):
            x[i] += 1e-9 * ax[i]
            y[i] += 1e-9 * ay[i]
    return x, y
