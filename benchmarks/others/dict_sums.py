"""Float sums by key in a dict."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(3)
    n = int(15_000_000 * scale)
    return r.integers(0, 5000, n) * 7919, r.random(n)


def job(keys, xs):
    sums = {}
    for i in range(len(keys)):
        k = int(keys[i])
        if k in sums:
            sums[k] += float(xs[i])
        else:
            sums[k] = float(xs[i])
    out = []
    for k in sums:
        out.append(sums[k])
    return out
