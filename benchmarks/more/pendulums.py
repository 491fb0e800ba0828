"""A damped pendulum from many angles."""

import math

import numpy as np


def inputs(scale):
    return int(4000 * scale), 5000


def job(n, steps):
    out = np.zeros(n)
    for k in range(n):  # prange
        th = 0.1 + 3.0 * k / n
        om = 0.0
        for s in range(steps):
            om += (-math.sin(th) - 0.05 * om) * 0.01
            th += om * 0.01
        out[k] = th
    return out
