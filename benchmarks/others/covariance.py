"""The covariance of a table's columns: a triangular nest that stores each cell twice."""

import numpy as np


def inputs(scale):
    return (np.random.default_rng(16).random((int(2000 * scale), 400)),)


def job(data):
    rows, cols = data.shape
    mean = np.zeros(cols)
    for j in range(cols):
        for i in range(rows):
            mean[j] += data[i, j]
        mean[j] /= rows
    cov = np.zeros((cols, cols))
    for i in range(cols):  # prange
        for j in range(i, cols):
            s = 0.0
            for k in range(rows):
                s += (data[k, i] - mean[i]) * (data[k, j] - mean[j])
            cov[i, j] = s / (rows - 1)
            cov[j, i] = cov[i, j]
    return cov
