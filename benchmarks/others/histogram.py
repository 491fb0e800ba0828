"""Counts in 256 bins: next to no work for each number read."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(3).normal(0, 1, int(40_000_000 * scale)),)


def job(xs):
    bins = np.zeros(256, dtype=np.int64)
    for i in range(len(xs)):
        x = xs[i]
        if -2.0 <= x < 2.0:
            bins[int((x + 2.0) * 64.0)] += 1
    return bins
