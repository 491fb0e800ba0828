"""A Gaussian kernel density on a grid."""

import math

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    return r.normal(size=20000), np.linspace(-4, 4, int(3000 * scale))


def job(xs, grid):
    out = np.zeros(len(grid))
    for g in range(len(grid)):  # prange
        s = 0.0
        for i in range(len(xs)):
            u = (grid[g] - xs[i]) / 0.3
            s += math.exp(-0.5 * u * u)
        out[g] = s / len(xs)
    return out
