"""Longest common subsequence: each cell needs the one before."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = int(14000 * scale**0.5)
    return r.integers(0, 4, n), r.integers(0, 4, n)


def job(a, b):
    prev = np.zeros(len(b) + 1, dtype=np.int64)
    cur = np.zeros(len(b) + 1, dtype=np.int64)
    for i in range(len(a)):
        for j in range(len(b)):
            if a[i] == b[j]:
                cur[j + 1] = prev[j] + 1
            else:
                cur[j + 1] = max(prev[j + 1], cur[j])
        prev, cur = cur, prev
    return prev
