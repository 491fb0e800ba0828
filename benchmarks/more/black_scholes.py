"""Option prices, with `log`, `exp` and `erf`."""

import math

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = int(6_000_000 * scale)
    return r.uniform(50, 150, n), r.uniform(50, 150, n), r.uniform(0.1, 3, n)


def job(s, k, t):
    out = np.zeros(len(s))
    for i in range(len(s)):  # prange
        v = 0.3 * math.sqrt(t[i])
        d1 = (math.log(s[i] / k[i]) + 0.065 * t[i]) / v
        d2 = d1 - v
        out[i] = s[i] * 0.5 * (1 + math.erf(d1 / 1.4142135623730951)) - k[i] * math.exp(
            -0.02 * t[i]
        ) * 0.5 * (1 + math.erf(d2 / 1.4142135623730951))
    return out
