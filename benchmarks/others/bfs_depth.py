"""Breadth-first search with an array of depths."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(11)
    nodes = int(1_500_000 * scale)
    starts = np.concatenate(([0], np.cumsum(rng.integers(1, 16, nodes))))
    return starts, rng.integers(0, nodes, starts[-1])


def job(starts, targets):
    depth = np.full(len(starts) - 1, -1)
    depth[0] = 0
    queue = [0]
    head = 0
    while head < len(queue):
        node = queue[head]
        head += 1
        for e in range(starts[node], starts[node + 1]):
            t = int(targets[e])
            if depth[t] < 0:
                depth[t] = depth[node] + 1
                queue.append(t)
    return depth
