"""Relaxing every edge in turn, where each may depend on the last."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = 50_000
    m = int(1_000_000 * scale)
    return n, r.integers(0, n, m), r.integers(0, n, m), r.random(m)


def job(n, us, vs, ws):
    d = np.full(n, 1e18)
    d[0] = 0.0
    for _ in range(100):
        for e in range(len(us)):
            if d[us[e]] + ws[e] < d[vs[e]]:
                d[vs[e]] = d[us[e]] + ws[e]
    return d
