"""Amicable numbers, by adding each divisor to its multiples."""

import numpy as np


def inputs(scale):
    return (int(4_000_000 * scale),)


def job(n):
    s = np.zeros(n + 1, dtype=np.int64)
    for d in range(1, n // 2 + 1):
        for m in range(2 * d, n + 1, d):
            s[m] += d
    found = 0
    for a in range(2, n + 1):
        if s[a] <= n and s[a] != a and s[s[a]] == a:
            found += a
    return found
