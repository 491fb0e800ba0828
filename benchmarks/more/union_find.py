"""Components, by union and find with path halving."""

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = int(2_000_000 * scale)
    return n, r.integers(0, n, 3 * n), r.integers(0, n, 3 * n)


def job(n, us, vs):
    parent = np.arange(n)
    parts = n
    for e in range(len(us)):
        a = us[e]
        while parent[a] != a:
            parent[a] = parent[parent[a]]
            a = parent[a]
        b = vs[e]
        while parent[b] != b:
            parent[b] = parent[parent[b]]
            b = parent[b]
        if a != b:
            parent[max(a, b)] = min(a, b)
            parts -= 1
    return parts
