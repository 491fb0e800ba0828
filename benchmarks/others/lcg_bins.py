"""A recurrence summed into cells."""

import numpy as np


def inputs(scale):
    return (int(40_000_000 * scale),)


def job(n):
    bins = np.zeros(100, dtype=np.int64)
    s = 1
    for _ in range(n):
        s = (s * 1103515245 + 12345) % 2147483648
        if s % 7 < 3:
            bins[s % 100] += s % 13
    return bins
