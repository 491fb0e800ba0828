"""All shortest paths: a serial nest that stores in place."""

import numpy as np


def inputs(scale):
    n = int(700 * scale ** (1 / 3))
    return (np.random.default_rng(1).random((n, n)),)


def job(w):
    d = w.copy()
    n = len(d)
    for k in range(n):
        for i in range(n):
            for j in range(n):
                via = d[i, k] + d[k, j]
                if via < d[i, j]:
                    d[i, j] = via
    return d
