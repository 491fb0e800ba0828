"""The mean and the peak of a sliding window."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(1).random(int(5_000_000 * scale)), 50


def job(x, w):
    out = np.zeros(len(x) - w)
    for i in range(len(x) - w):  # prange
        s = 0.0
        top = x[i]
        for k in range(w):
            s += x[i + k]
            if x[i + k] > top:
                top = x[i + k]
        out[i] = top - s / w
    return out
