"""Counting 50,000 keys in a dict."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(15_000_000 * scale)
    return (r.integers(0, 50000, n) * 104729,)


def job(keys):
    counts = {0: 0}
    for i in range(len(keys)):
        k = int(keys[i])
        counts[k] = counts.get(k, 0) + 1
    return list(counts.values())
