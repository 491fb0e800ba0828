"""A potential over all pairs, written with `**`."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).random((int(9000 * scale**0.5), 3)),)


def job(p):
    total = 0.0
    for i in range(len(p)):  # prange
        for j in range(i):
            total += (
                1.0
                / ((p[i, 0] - p[j, 0]) ** 2 + (p[i, 1] - p[j, 1]) ** 2 + (p[i, 2] - p[j, 2]) ** 2)
                ** 0.5
            )
    return total
