"""Thomas's algorithm along every row of a grid: a recurrence forward, and another back."""

import numpy as np


def inputs(scale):
    return np.random.default_rng(26).random((500, 500)), max(1, int(50 * scale))


def job(start, steps):
    u = start.copy()
    n = len(u)
    p = np.zeros((n, n))
    q = np.zeros((n, n))
    for _ in range(steps):
        for i in range(n):  # prange
            for j in range(1, n - 1):
                pivot = 2.5 - 0.75 * p[i, j - 1]
                p[i, j] = 0.75 / pivot
                q[i, j] = (u[i, j] + 0.75 * q[i, j - 1]) / pivot
            for j in range(n - 2, 0, -1):
                u[i, j] = p[i, j] * u[i, j + 1] + q[i, j]
    return u
