"""Many passes over short vectors, with a branch that chooses which of them is stored."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(24)
    return rng.normal(0, 1, 32_000), rng.normal(0, 1, 32_000), int(4000 * scale)


def job(c, d, passes):
    a = np.zeros(len(c))
    b = np.zeros(len(c))
    for _ in range(passes):
        for i in range(len(c)):
            if a[i] > b[i]:
                b[i] += c[i] * c[i]
            else:
                a[i] += abs(d[i])
    return a, b
