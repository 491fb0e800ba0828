"""PageRank over a graph in which most nodes have few links, and some have very many."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(22)
    n = int(300_000 * scale)
    starts = np.concatenate(([0], np.cumsum(np.minimum(rng.zipf(1.8, n), 2000))))
    sources = rng.integers(0, n, starts[-1])
    return starts, sources, np.bincount(sources, minlength=n) + 1


def job(starts, sources, degree):
    n = len(degree)
    rank = np.full(n, 1.0 / n)
    share = np.zeros(n)
    change = 0.0
    for _ in range(25):
        for v in range(n):  # prange
            share[v] = rank[v] / degree[v]
        change = 0.0
        for v in range(n):  # prange
            s = 0.0
            for e in range(starts[v], starts[v + 1]):
                s += share[sources[e]]
            new = 0.15 / n + 0.85 * s
            change += abs(new - rank[v])
            rank[v] = new
    return rank, change
