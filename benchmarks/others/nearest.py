"""Each point's nearest neighbour."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).random((int(16000 * scale**0.5), 2)),)


def job(p):
    n = len(p)
    near = np.zeros(n, dtype=np.int64)
    for i in range(n):  # prange
        best = 1e30
        at = -1
        for j in range(n):
            if j == i:
                continue
            dx = p[i, 0] - p[j, 0]
            dy = p[i, 1] - p[j, 1]
            d = dx * dx + dy * dy
            if d < best:
                best = d
                at = j
        near[i] = at
    return near
