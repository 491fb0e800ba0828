"""A weighted histogram with two axes."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = int(25_000_000 * scale)
    return r.random(n), r.random(n), r.random(n)


def job(x, y, w):
    h = np.zeros((64, 64))
    for i in range(len(x)):
        h[int(x[i] * 64), int(y[i] * 64)] += w[i]
    return h
