"""The worst fall of a running sum: one chain through every round."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).normal(0, 0.001, int(60_000_000 * scale)),)


def job(r):
    level = 0.0
    peak = 0.0
    worst = 0.0
    for i in range(len(r)):
        level += r[i]
        if level > peak:
            peak = level
        if peak - level > worst:
            worst = peak - level
    return worst
