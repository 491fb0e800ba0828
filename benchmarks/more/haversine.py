"""Pairs of places that are near on a sphere."""

import math

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = int(4000 * scale**0.5)
    return r.uniform(-1, 1, n), r.uniform(-3, 3, n)


def job(lat, lon):
    near = 0
    for i in range(len(lat)):  # prange
        for j in range(len(lat)):
            a = (
                math.sin((lat[j] - lat[i]) / 2) ** 2
                + math.cos(lat[i]) * math.cos(lat[j]) * math.sin((lon[j] - lon[i]) / 2) ** 2
            )
            if a < 0.01:
                near += 1
    return near
