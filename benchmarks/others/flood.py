"""A flood fill whose queue of tuples outlives the loop."""

import numpy as np


def inputs(scale):
    n = int(3000 * scale**0.5)
    g = np.random.default_rng(1).random((n, n)) < 0.8
    g[:3, :3] = True
    return (g,)


def job(free):
    n = len(free)
    seen = np.zeros((n, n), dtype=np.bool_)
    seen[0, 0] = True
    queue = [(0, 0)]
    head = 0
    while head < len(queue):
        r, c = queue[head]
        head += 1
        for dr, dc in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            y = r + dr
            x = c + dc
            if 0 <= y < n and 0 <= x < n and free[y, x] and not seen[y, x]:
                seen[y, x] = True
                queue.append((y, x))
    return len(queue), seen
