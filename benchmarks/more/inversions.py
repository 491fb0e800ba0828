"""Pairs that are out of order."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).integers(0, 10**6, int(60000 * scale**0.5)),)


def job(a):
    count = 0
    for i in range(len(a)):  # prange
        for j in range(i + 1, len(a)):
            if a[i] > a[j]:
                count += 1
    return count
