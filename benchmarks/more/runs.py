"""The longest run of equal values."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).integers(0, 3, int(50_000_000 * scale)),)


def job(a):
    best = 1
    run = 1
    for i in range(1, len(a)):
        if a[i] == a[i - 1]:
            run += 1
            if run > best:
                best = run
        else:
            run = 1
    return best
