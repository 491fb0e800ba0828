"""Levenshtein's distance in two rows."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = int(10000 * scale**0.5)
    return r.integers(0, 20, n), r.integers(0, 20, n)


def job(a, b):
    prev = np.arange(len(b) + 1)
    cur = np.zeros(len(b) + 1, dtype=np.int64)
    for i in range(1, len(a) + 1):
        cur[0] = i
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            cur[j] = min(prev[j] + 1, cur[j - 1] + 1, prev[j - 1] + cost)
        prev, cur = cur, prev
    return prev[len(b)]
