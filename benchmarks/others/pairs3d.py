"""Close pairs among the rows of one array."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(1).random((int(20000 * scale**0.5), 3)), 0.02


def job(p, r):
    out = []
    for i in range(len(p)):
        for j in range(i + 1, len(p)):
            dx = p[i, 0] - p[j, 0]
            dy = p[i, 1] - p[j, 1]
            dz = p[i, 2] - p[j, 2]
            if dx * dx + dy * dy + dz * dz < r * r:
                out.append((i, j))
    return out
