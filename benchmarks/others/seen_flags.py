"""The first row of every key, kept in an array."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(1).integers(0, 3_000_000, int(40_000_000 * scale)), 3_000_000


def job(keys, m):
    first = np.full(m, -1)
    distinct = 0
    for i in range(len(keys)):
        k = keys[i]
        if first[k] < 0:
            first[k] = i
            distinct += 1
    return distinct, first
