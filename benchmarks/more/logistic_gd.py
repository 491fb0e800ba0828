"""Gradient descent for a logistic regression."""

import math

import numpy as np


def inputs(scale):
    r = np.random.default_rng(1)
    n = int(100_000 * scale)
    return r.normal(size=(n, 20)), (r.random(n) < 0.5) * 1.0


def job(x, y):
    n, m = x.shape
    w = np.zeros(m)
    for _ in range(60):
        g = np.zeros(m)
        for i in range(n):
            z = 0.0
            for j in range(m):
                z += w[j] * x[i, j]
            e = 1.0 / (1.0 + math.exp(-z)) - y[i]
            for j in range(m):
                g[j] += e * x[i, j]
        for j in range(m):
            w[j] -= 0.5 * g[j] / n
    return w
