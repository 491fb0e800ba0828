"""A binary search for each query."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    return np.sort(r.random(1_000_000)), r.random(int(3_000_000 * scale))


def job(table, qs):
    total = 0
    for q in range(len(qs)):  # prange
        lo = 0
        hi = len(table)
        while lo < hi:
            mid = (lo + hi) // 2
            if table[mid] < qs[q]:
                lo = mid + 1
            else:
                hi = mid
        total += lo
    return total
