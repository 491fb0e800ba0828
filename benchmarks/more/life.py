"""Conway's Life on a grid of 64-bit cells."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(1).random((500, 500)) < 0.3).astype(np.int64), max(
        1, int(300 * scale)
    )


def job(start, steps):
    a = start.copy()
    b = start.copy()
    n = len(a)
    for _ in range(steps):
        for i in range(1, n - 1):  # prange
            for j in range(1, n - 1):
                c = (
                    a[i - 1, j - 1]
                    + a[i - 1, j]
                    + a[i - 1, j + 1]
                    + a[i, j - 1]
                    + a[i, j + 1]
                    + a[i + 1, j - 1]
                    + a[i + 1, j]
                    + a[i + 1, j + 1]
                )
                b[i, j] = 1 if c == 3 or (c == 2 and a[i, j] == 1) else 0
        a, b = b, a
    return a
