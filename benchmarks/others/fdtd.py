"""An electromagnetic field in two dimensions: three stencils in each time step, all in place."""

import numpy as np


def inputs(scale):
    rng = np.random.default_rng(4)
    return rng.random((500, 600)), max(1, int(200 * scale))


def job(start, steps):
    rows, cols = start.shape
    hz = start.copy()
    ex = np.zeros((rows, cols))
    ey = np.zeros((rows, cols))
    for t in range(steps):
        for j in range(cols):
            ey[0, j] = t
        for i in range(1, rows):  # prange
            for j in range(cols):
                ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
        for i in range(rows):  # prange
            for j in range(1, cols):
                ex[i, j] -= 0.5 * (hz[i, j] - hz[i, j - 1])
        for i in range(rows - 1):  # prange
            for j in range(cols - 1):
                hz[i, j] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
    return hz
